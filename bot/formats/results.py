"""What every reader fills in. Units, names and values are converted and checked here, once."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bot.formats import limits, repeats
from bot.formats.input.file_names import moment_of
from bot.formats.input.files import File
from bot.formats.input.text import encodable, timestamp, uncoloured
from bot.formats.names import Name, labels, portable, without_secrets
from bot.formats.repeats import Measurement
from bot.model import Benchmark, Better, InputError, NoResults, Run, Samples
from bot.model.units import normalise

_LARGEST = 1e100  # beyond this a square overflows, and it is no measurement anyway
_COARSE = 0.04  # a last digit that is worth more than this share of the value could hide or fake a change
_SOME_FAILED, _ALL_FAILED = 0.01, 0.99  # shares of a load test's requests
_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_COUNTED = re.compile(r"B/op|\ballocs\b|\ballocated\b|\binstructions\b|\bgas\b")
_SIZED = re.compile(r"size|bundle|binary", re.IGNORECASE)
_VARYING = re.compile(r"mem|rss|heap|peak|resident", re.IGNORECASE)


class Unread(NoResults):
    """A file that was probably meant to hold results, so skipping it needs a warning."""


class Place(NamedTuple):
    """Where a table puts a set of its rows."""

    branch: str = ""
    age: int = 0  # how many commits before the branch's newest
    attempt: int = 0  # which of the commit's jobs
    job: str = ""


class Results:
    """What one tool wrote into one file."""

    def __init__(self, file: File, tool: str) -> None:
        self.file = file
        self.tool = tool
        self.cpu: object = None
        self.commit: object = None
        self.setting = ""  # the interpreter or platform, where recorded; results of two settings are never pooled
        self.one_sample = False  # the tool writes a file for each sample, under any name
        self.place = Place()
        self.stream = ""  # the label before each of its lines in a log
        self.rank = 0  # the formats of one tool are ranked: the lower the number, the more detail
        self.measured: float | None = None  # when, in seconds since 1970
        self.keeps_old_files = False  # the tool never empties its folder, so a file that was written long ago is stale
        self._measurements: list[Measurement] = []
        self._failures: dict[Name, str] = {}
        self._warnings: dict[str, None] = {}

    def add(
        self,
        name: str | Name,
        values: ArrayLike,
        unit: str,
        *,
        metric: str | None = None,
        better: Better | None = None,
        processes: Sequence[int] = (),
        spread: Any = None,
        count: Any = None,
        exact: bool | None = None,
        gates: bool = True,
        repeat: bool | None = False,
        identity: Sequence[str] = (),
        work: Any = None,
        failed: float = 0.0,
        last_digit: float = 0.0,
    ) -> None:
        """Add one metric of one benchmark. `values`, `spread` and `last_digit` are in `unit`, in any spelling.

        `last_digit` is the step to which the tool rounded a summary, such as 0.001.

        With `repeat`, an earlier result of this name is another process of the same benchmark. Otherwise it is a
        different benchmark, and this one is numbered. With None, the order of the file's names decides.
        """
        full = _name(name)
        name = full.shown or full.plain
        if failed >= _ALL_FAILED:
            self.fail(full, "all of its requests failed" if failed == 1 else "nearly all of its requests failed")
            return
        if failed >= _SOME_FAILED and gates:
            self.warn(f"{failed:.0%} of the requests of {name} failed, which may distort its times.")
        processes = [*map(int, processes)]
        known = normalise(_text(unit))
        metric = _text(metric or known.metric)
        if (guessed := not better and not known.better) and gates:
            self.warn(
                f"The results don't say which way is better for {metric!r}, "
                "so it can't fail a check unless the config sets `better`."
            )
        samples = np.array(values, dtype=np.float64, ndmin=1)
        if samples.ndim != 1:
            raise TypeError(f"the samples of {name!r} are not a flat list")
        self.file.tally.add_result(name, metric, len(samples))

        least = 0 if known.name in ("s", "ops/s") else -_LARGEST
        if not _all_within(samples, least):
            usable = (samples >= least) & (samples <= _LARGEST)
            if not (kept := np.count_nonzero(usable)):
                self.fail(full, f"its {metric} is {'missing' if not len(samples) else _flaw(samples[0])}")
                return
            flaw = _flaw(samples[~usable][0])
            self.warn(f"{name}: {len(samples) - kept} of {len(samples)} samples are {flaw}, and were left out.")
            owners = np.repeat(np.arange(len(processes)), processes)
            processes = np.bincount(owners[usable]).tolist() if processes else ()
            samples = samples[usable]

        sizes = tuple(filter(None, processes))
        summary = len(samples) == 1
        if summary and last_digit > _COARSE * samples[0]:
            self.warn(f"{name} was printed as {samples[0]:g} {unit}, which is too few digits to show a small change.")
            # Unlike noise, rounding doesn't average out over the samples.
            spread = max(spread if _is_amount(spread) else 0, last_digit / 2 * math.sqrt(count or 1))
        benchmark = Benchmark(
            name,
            samples if known.scale == 1 else samples * known.scale,
            metric,
            known.name,
            better or known.better or "lower",
            processes=sizes if len(sizes) > 1 else (),
            spread=spread * known.scale if summary and _is_amount(spread) else None,
            count=int(count) if summary and _is_amount(count) and 1 <= count < 2**53 else None,
            exact=_ought_to_repeat(name, metric, known.name) if exact is None else exact,
            gates=gates,
            identity=(*map(_text, identity),) or (full[:2] if full.qualifier or name != full.plain else ()),
            guessed=guessed,
            work=float(work) if _is_amount(work) and work else None,
            failed=float(failed) if failed > 0 else 0.0,
        )
        last = self._measurements[-1] if self._measurements else None
        if not last or (last.name, last.repeat) != (full, repeat) or metric in last.metrics:
            self._measurements.append(last := Measurement(full, repeat))
        last.metrics[metric] = benchmark

    def add_processes(self, name: str | Name, processes: Sequence[Sequence[float]], unit: str, **details: Any) -> None:
        """Add a benchmark whose samples come as one list for each independent process."""
        values = [value for process in processes for value in process]
        self.add(name, values, unit, processes=[len(process) for process in processes], **details)

    def fail(self, name: str | Name, reason: object = None) -> None:
        """`reason` may also be an error as JavaScript saves it, with a `message`."""
        reason = (reason.get("message") if isinstance(reason, dict) else reason) or "it has no timings"
        name = _name(name)
        self.file.tally.add_result(name.plain, "time", 0)
        self._failures.setdefault(name, _text(" ".join(str(reason)[:300].split())))

    def skip(self, name: str) -> None:
        """A benchmark that was left out on purpose is no failure. It only counts towards the limits."""
        self.file.tally.add_result(name, "time", 0)

    def warn(self, message: str) -> None:
        self._warnings[_text(message[:500])] = None

    def left_out(self, what: str) -> None:
        """Say that a line or entry seems to be a result, but can't be read. No reader may drop one silently."""
        self.file.tally.add_result("", "time", 0)
        shown = without_secrets(" ".join(what[:1000].split()))[:150]
        self.warn(f"A result of {self.tool} can't be read, and was left out: {shown!r}. Save the output unchanged.")

    def lacks_samples(self, remedy: str) -> None:
        self.warn(f"The {self.tool} results have only summaries. For samples, {remedy}")

    def measured_at(self, moment: object) -> None:
        """Note an ISO 8601 time. Anything else is ignored."""
        with suppress(ValueError):
            self.measured = timestamp(str(moment))

    def run(self) -> Run:
        shown = labels([*(each.name for each in self._measurements), *self._failures])
        benchmarks, numbered = repeats.benchmarks(self._measurements, shown)
        for name in numbered:
            self.warn(f"Several benchmarks are called {name!r}. They are numbered and matched in order: rename them.")
        failures = {shown[name]: reason for name, reason in self._failures.items()}
        cpu = _text(" ".join(self.cpu[:200].split())) if isinstance(self.cpu, str) else None
        return Run(tuple(benchmarks), failures, tuple(self._warnings), cpu or None, full_sha(self.commit))


@dataclass(frozen=True, eq=False)
class Part:
    """One part of an input: the finished `Results` of one tool in one file."""

    path: str
    tool: str
    run: Run
    setting: str = ""
    one_sample: bool = False
    place: Place = field(default_factory=Place)
    stream: str = ""
    rank: int = 0
    measured: float | None = None  # by the file's content or name
    modified: float | None = None  # by the file system, where that is a sign of age

    @classmethod
    def of(cls, results: Results, path: str) -> "Part":
        details = results.setting, results.one_sample, results.place, results.stream, results.rank
        run, named = results.run(), moment_of(path) if path else None
        if named and run.benchmarks and moment_of(run.benchmarks[0].name) == named:
            named = None  # the date is a parameter of the benchmark, which its folder is named after
        modified = results.file.modified if results.keeps_old_files else None
        return cls(path, results.tool, run, *details, results.measured or named, modified)


@contextmanager
def well_formed(tool: str) -> Iterator[None]:
    """Readers assume that a file has the expected layout. If it doesn't, this turns their error into a message."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else f"a field is malformed: {error}"
        raise InputError(
            f"it looks like {tool} results, but {cause[:200]}. Give the file as it was written, or write it again."
        ) from error


def full_sha(commit: object) -> str | None:
    text = commit.strip().lower() if isinstance(commit, str) else ""
    return text if _SHA.fullmatch(text) else None


@lru_cache(maxsize=1)  # a benchmark's metrics come one after another
def _name(name: str | Name) -> Name:
    full = Name(*map(_cleaned, name)) if isinstance(name, Name) else Name(_cleaned(name))
    if not full.plain:
        raise InputError("a benchmark in it has no name. Give each one a name.")
    return full


def _cleaned(text: str) -> str:
    return portable(uncoloured(_text(text)).strip()) if text != "" else ""


def _text(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{repr(text)[:40]} should be text")
    limits.check(len(text), limits.NAME_CHARACTERS, "characters in one name")
    return encodable(text)


def _all_within(samples: Samples, least: float) -> bool:
    """False if there are none, or any is NaN. For a few values, plain Python is several times quicker than NumPy."""
    if len(samples) > 100:
        return bool(samples.min() >= least and samples.max() <= _LARGEST)
    values = samples.tolist()
    return bool(values) and min(values) >= least and max(values) <= _LARGEST and not math.isnan(sum(values))


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= _LARGEST


def _flaw(value: float) -> str:
    if math.isnan(value):
        return "not a number (NaN)"
    return "negative" if value < 0 else "infinite"


def _ought_to_repeat(name: str, metric: str, unit: str) -> bool:
    if unit == "s" or normalise(unit).better == "higher":
        return False
    if _COUNTED.search(f"{metric} {unit}"):
        return True
    # "size" is our default metric for any number of bytes, so it is no sign of a file's size.
    label = name if metric == "size" else f"{name} {metric}"
    return unit == "B" and bool(_SIZED.search(label)) and not _VARYING.search(label)
