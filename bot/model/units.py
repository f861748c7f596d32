"""Every spelling of a time, a size or a rate of operations, brought to one unit each. Also percentages."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple, TypeAlias

from bot.model.errors import InputError

Better: TypeAlias = Literal["lower", "higher"]

_METRICS = {"s": "time", "B": "size", "ops/s": "throughput", "": "value"}


class Unit(NamedTuple):
    name: str  # "s", "B", "ops/s", or any other unit as it was written
    scale: float  # multiply a value by this to have it in `name`

    @property
    def better(self) -> Better | None:
        """The direction that the unit itself implies, if any."""
        return _direction(self.name)

    @property
    def metric(self) -> str:
        """What a measurement in this unit is called, unless it has a name of its own."""
        return _METRICS.get(self.name, self.name)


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
_PER_TIME = r".*(/ ?|[ _-]per[ _-]?|(?-i:Per))([nuµμm]?(s|secs?)|(milli|micro)?seconds?|mins?|minutes?|h|hr|hours?|day)"
_SHORT_RATE = r"(.*[ _-])?([km]?(iops|[rqtfp]ps|[rqto]pm|[rqt]ph|[mg]ips)|ips|tpm[ -]?c|[kmgt]?i?bps|[kmgtp]?flops)"
_RATE = re.compile(rf"({_PER_TIME}|{_SHORT_RATE}|[kmg]hz)\.?(/(core|cpu|gpu|thread|worker))?( ?\([^()]*\))?", re.I)
# These names don't say which direction is better. They count as a speed only where higher is better.
_NAMED_RATE = re.compile(
    r"throughput|bandwidth|speed(?!.?up)|(?<![a-z])rate\b|(?-i:Rate)\b|\b[a-z]{1,3}ps$", re.IGNORECASE
)
_SHARE = re.compile(r"hit|success|pass|win|compress|%|percent", re.IGNORECASE)  # as in `hit rate`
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
def is_rate(unit: str) -> bool:
    """Whether it counts something per unit of time, as `ops/s`, `req/sec`, `IOPS` and `fps` do."""
    return bool(_RATE.fullmatch(unit) or (_NAMED_RATE.search(unit) and not _SHARE.search(unit)))


@lru_cache(maxsize=1024)
def plain_rate(unit: str) -> str:
    """`req/sec` and `req per second` as `req/s`. Only for matching: stored results keep the unit as it was written."""
    return re.sub(r"(?i)( ?/ ?| per )(s|secs?|seconds?)$", "/s", unit)


def is_speed(unit: str) -> bool:
    return unit == "s" or is_rate(unit)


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


def share(written: object) -> float:
    """Read "5%", "5", "0.05" or "1 in 20", which are all the same."""
    text = str(written).strip().lower().replace(",", ".")
    if match := re.fullmatch(r"1 *(?:in|/) *([1-9]\d{0,9})", text):
        return 1 / int(match[1])
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        raise InputError("That is not a percentage. Write it like `5%`.") from None
    if not 0 <= number <= 10_000:
        raise InputError("A percentage must be zero or more, and at most 10,000. Write it like `5%`.")
    if text.endswith("%") or number >= 1:
        return number / 100
    if number >= 0.1:  # people ask for 0.5% as often as for 50%, but hardly ever for 0.05%
        raise AmbiguousShare(f"{number:g} could mean {number:g}% or {number * 100:g}%. Write the one you mean.")
    return number


class AmbiguousShare(InputError):
    """A bare number that could be a share or a percentage."""
