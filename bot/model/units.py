"""Every spelling of a time, a size or a rate of operations, brought to one unit each."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from bot.model.run import Better


class Unit(NamedTuple):
    name: str  # "s", "B", "ops/s", or any other unit as it was written
    scale: float  # multiply a value by this to have it in `name`

    @property
    def better(self) -> Better | None:
        """The direction that the unit itself implies, if any."""
        return _direction(self.name)


def _spellings(scales: dict[str, float]) -> dict[str, float]:
    return {word: scale for words, scale in scales.items() for word in words.split()}


_SECONDS = _spellings(
    {
        "ps psec picosecond picoseconds": 1e-12,
        "ns nsec nsecs nanos nanosecond nanoseconds": 1e-9,
        "us usec usecs μs μsec micros microsecond microseconds": 1e-6,  # NFKC turns the micro sign into μ
        "ms msec msecs millis millisecond milliseconds": 1e-3,
        "s sec secs second seconds": 1,
        "min mins minute minutes": 60,
        "h hr hour hours": 3600,
        "day days": 86400,
    }
)
_BYTES = _spellings(
    {
        "b byte bytes": 1,
        "kb kbyte kbytes kilobyte kilobytes": 1e3,
        "mb mbyte mbytes megabyte megabytes": 1e6,
        "gb gbyte gbytes gigabyte gigabytes": 1e9,
        "tb terabyte terabytes": 1e12,
        "kib kibibyte kibibytes": 2**10,
        "mib mebibyte mebibytes": 2**20,
        "gib gibibyte gibibytes": 2**30,
        "tib tebibyte tebibytes": 2**40,
    }
)
_OPERATIONS = _spellings(
    {"op ops operation operations it iter iters iteration iterations": 1, "kops": 1e3, "mops": 1e6}
)
_RATE = re.compile(
    r".*(/ ?|[ _]per[ _])([nuµμm]?s|secs?|seconds?|mins?|minutes?|h|hr|hours?|day)"
    r"|[km]?(iops|[rqtf]ps|[rqto]pm|[rqt]ph|[mg]ips)|ips|tpm[ -]?c|[kmgt]?bps|[kmgtp]?flops|[kmg]hz",
    re.IGNORECASE,
)
_MISHAPS = re.compile(r"(?<![a-z])(err(or)?|fail(ure)?|fault|timeout|drop|miss(e)?|retrie)s?(?![a-z])", re.IGNORECASE)
_COSTS = {"allocs", "allocations", "cycles", "ticks", "instructions", "gas", "queries", "syscalls", "joules"}


@lru_cache(maxsize=1024)
def _direction(unit: str) -> Better | None:
    spent = re.split(r"/|[ _]per[ _]", unit.casefold())[0].strip()
    if spent in _SECONDS or _MISHAPS.search(unit):
        return "lower"
    if _RATE.fullmatch(unit):
        return "higher"
    return "lower" if spent in _BYTES or spent in _COSTS else None


@lru_cache(maxsize=1024)
def normalise(unit: str) -> Unit:
    """`µs`, `ns/op` and `ms per iteration` are times; `KiB` and `B/op` are sizes; `ops/ms` and `Hz` are rates."""
    written = unit.strip()
    plain = unicodedata.normalize("NFKC", written).casefold().replace(" per ", "/")
    top, _, bottom = (part.strip(" .") for part in plain.partition("/"))
    if not bottom or _OPERATIONS.get(bottom) == 1:
        if top in _SECONDS:
            return Unit("s", _SECONDS[top])
        if top in _BYTES:
            return Unit("B", _BYTES[top])
    if top in _OPERATIONS and bottom in _SECONDS:
        return Unit("ops/s", _OPERATIONS[top] / _SECONDS[bottom])
    if top == "hz" and not bottom:
        return Unit("ops/s", 1)
    return Unit(written, 1)
