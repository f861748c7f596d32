"""Results as bytes: a version byte, then zlib of a JSON line and the samples as little-endian float64."""

import hashlib
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise, repeat
from typing import Any

import numpy as np

from bot.model import Benchmark, Run, Samples, Sides
from bot.model.past import NO_SAMPLES, PastRun
from bot.model.run import Arrays
from bot.model.survey import Survey
from bot.store import common_start, profile_codec
from bot.store.thinning import thinned

VERSION = 1
_FIELDS = ("name", "metric", "unit", "better", "processes", "spread", "count", "exact", "gates")
_OPTIONAL = {"identity": (), "guessed": False, "work": None, "failed": 0.0}  # stored only where a run has any
_ONE_RUN = b'{"runs": [{"benchmarks": {'
_AFTER_SIZES = b'], "failures": '
_VARYING = re.compile(rb'\], "(?:work|failed)": \[')  # the last fields, which differ from run to run


def encode(results: Run | Sides) -> bytes:
    header: dict[str, Any] = {}
    if isinstance(results, Sides):
        runs = [*results.base, *results.head]
        header["sides"] = [len(results.base), results.design, results.sequential, results.warnings]
        header |= {"layout_allowance": results.layout_allowance, "duet": results.duet}
        header["survey"] = results.survey and results.survey.to_dict()
    else:
        runs = [results]
    runs = [replace(run, benchmarks=tuple(map(thinned, run.benchmarks))) for run in runs]
    header["runs"] = [_describe(run) for run in runs]
    samples = b"".join(each.samples.astype("<f8").tobytes() for run in runs for each in run.benchmarks)
    line = json.dumps(header).encode()
    cut = varying.start() if (varying := _VARYING.search(line)) else max(line.find(_AFTER_SIZES), 0)
    return bytes([VERSION]) + common_start.compress(line[:cut], line[cut:] + b"\n" + samples)


def decode(blob: bytes) -> Run | Sides:
    return _decoded(*_unpacked(blob))


class HistoryDecoder:
    """Decodes the runs of a history. They mostly list the same benchmarks, so each list is read only once."""

    def __init__(self) -> None:
        self._lists: dict[bytes, tuple[Benchmark, ...]] = {}  # by digest
        self._text = self._digest = b""  # of the latest list
        self._benchmark = cache(_without_samples)  # lists that differ still share most benchmarks
        self._decompress = common_start.Decompressor().decompress

    def decode(self, blob: bytes) -> Run | Sides:
        """A PastRun, if each benchmark has a single value."""
        line, samples = _unpacked(blob, self._decompress)
        if not line.startswith(_ONE_RUN):
            return _decoded(line, samples)
        # Quotes within a string are escaped, so no name can pass for one of these.
        rest = line.rindex(_AFTER_SIZES)
        sizes = line.rindex(b'}, "sizes": [', 0, rest)
        run = json.loads(b"{" + line[rest + len(b"], ") : -len(b"]}")])
        if len(samples) > line.count(b",", sizes, rest) or run.get("profiles"):
            return _decoded(line, samples)
        varying = _VARYING.search(line, line.rindex(b'], "gates": [', 0, sizes), sizes)
        end = varying.start() + 1 if varying else sizes
        fields = json.loads(b"{" + line[end + len(b", ") : sizes] + b"}")
        others = (
            np.nan_to_num(np.array(fields[each], float)) if each in fields else None for each in ("work", "failed")
        )
        benchmarks, arrays = self._list(line[len(_ONE_RUN) : end]), Arrays(samples, *others)
        return PastRun(benchmarks, run["failures"], tuple(run["warnings"]), run["cpu"], run["commit"], arrays=arrays)

    def _list(self, text: bytes) -> tuple[Benchmark, ...]:
        if text != self._text:
            self._text, self._digest = text, hashlib.sha256(text).digest()
        if self._digest not in self._lists:
            self._lists[self._digest] = tuple(map(self._benchmark, *_columns(json.loads(b"{" + text + b"}"))))
        return self._lists[self._digest]


def _without_samples(name: str, *rest: Any) -> Benchmark:
    return Benchmark(name, NO_SAMPLES, *rest)


def _unpacked(blob: bytes, decompress: Callable[[bytes], bytes] = zlib.decompress) -> tuple[bytes, Samples]:
    if blob[0] != VERSION:
        raise ValueError(f"These results were stored in format {blob[0]}, by a newer Benchwarden.")
    line, _, samples = decompress(blob[1:]).partition(b"\n")
    return line, np.frombuffer(samples, "<f8")


def _decoded(line: bytes, samples: Samples) -> Run | Sides:
    header = json.loads(line)
    runs = list(_runs(header["runs"], samples))
    if "sides" not in header:
        return runs[0]
    bases, design, sequential, warnings = header["sides"]
    survey = Survey.from_dict(header["survey"]) if header.get("survey") else None
    how = header.get("layout_allowance", 0), survey, header.get("duet", False)
    return Sides(runs[:bases], runs[bases:], design, (), sequential, tuple(warnings), *how)


def _describe(run: Run) -> dict[str, Any]:
    fields = [*_FIELDS, *(field for field in _OPTIONAL if any(getattr(each, field) for each in run.benchmarks))]
    return {
        "benchmarks": {field: [getattr(each, field) for each in run.benchmarks] for field in fields},
        "sizes": [len(each.samples) for each in run.benchmarks],
        "failures": dict(run.failures),
        "warnings": run.warnings,
        "cpu": run.cpu,
        "commit": run.commit,
        "profiles": [*map(profile_codec.describe, run.profiles)],
    }


def _runs(described: Sequence[dict[str, Any]], samples: Samples) -> Iterator[Run]:
    start = 0
    for run in described:
        bounds = list(accumulate(run["sizes"], initial=start))
        start = bounds[-1]
        names, *rest = _columns(run["benchmarks"])
        benchmarks = map(Benchmark, names, (samples[low:high] for low, high in pairwise(bounds)), *rest)
        profiles = tuple(map(profile_codec.restore, run.get("profiles", ())))
        yield Run(
            tuple(benchmarks), run["failures"], tuple(run["warnings"]), run["cpu"], run["commit"], profiles=profiles
        )


def _columns(fields: dict[str, Any]) -> list[Iterable[Any]]:
    """Benchmark's arguments other than `samples`, each for all benchmarks."""
    names, metrics, units, better, processes, *rest = (fields[field] for field in _FIELDS)
    identities, *others = (fields.get(field) or repeat(usual) for field, usual in _OPTIONAL.items())
    words = (map(sys.intern, each) for each in (names, metrics, units, better))
    return [*words, map(tuple, processes), *rest, map(tuple, identities), *others]
