"""A judged comparison as bytes, from which its page and its JSON are drawn later.

A version byte, then zlib of a JSON line, the rows' figures as float64, and their samples and histories. The figures are
exact. Samples and histories are only ever drawn, so there are no more samples than a chart has dots, and timings keep
only six digits where their noise is far larger than that.
"""

import io
import json
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from bot.analysis import Comparison, Policy, Row, Side, reasons
from bot.analysis.causes.result import Attribution
from bot.analysis.decision import State
from bot.analysis.reasons import Reason
from bot.analysis.result import Limit, Modes
from bot.analysis.rows import numbers, ranges, welch_tests
from bot.model import InputError, Samples
from bot.model.profile import Function
from bot.model.survey import Trace
from bot.report.context import Context, assess
from bot.report.words import overall

VERSION = 2  # 1 had a sentence for each reason, and no code
MOST_DOTS = 200  # the samples that are kept of one side, and that its chart draws
_PLAIN = ("name", "metric", "unit", "better", "verdict", "suite", "gates", "error")
_RARE = {"modes": Modes, "limit": Limit, "attribution": Attribution, "trace": Trace}
_FIGURES = 21  # of one row, as `_figures` lists them
_NOTHING = (math.nan,) * 3
_EMPTY = np.empty(0)
_LOWER, _UPPER = 0, 1  # the halves of a float64


@dataclass(frozen=True)
class StoredComparison:
    comparison: Comparison
    context: Context
    # As they were posted. A later version might word them differently, and its page would contradict the comment.
    state: State
    headline: str
    time: datetime


@dataclass(frozen=True)
class Encoded:
    """A stored comparison that is not decoded yet. The child process that draws it does that."""

    blob: bytes
    time: datetime

    def decode(self) -> StoredComparison:
        if self.blob[0] > VERSION:
            raise InputError(f"A newer Benchwarden stored this report, in format {self.blob[0]}. Upgrade this one.")
        line, _, data = zlib.decompress(self.blob[1:]).partition(b"\n")
        header = json.loads(line)
        whole = header["comparison"]
        whole |= {"warnings": tuple(whole["warnings"]), "policy": _restored(Policy, whole["policy"])}
        whole["gaps"] = tuple(whole.get("gaps", ()))
        if (unused := whole.get("not_benchmarked")) is not None:
            whole["not_benchmarked"] = tuple(_restored(Function, each) for each in unused)
        comparison = Comparison(**whole | {"rows": tuple(_rows(header, data))})
        context = _restored(Context, header["context"])
        return StoredComparison(comparison, context, header["state"], header["headline"], self.time)


def encode(comparison: Comparison, context: Context) -> bytes:
    blob, compressor = io.BytesIO(), zlib.compressobj(1)
    blob.write(bytes([VERSION]))
    blob.writelines(map(compressor.compress, _pieces(comparison, context)))
    blob.write(compressor.flush())
    return blob.getvalue()


def _pieces(comparison: Comparison, context: Context) -> Iterator[bytes]:
    """Each is made only when the one before has been freed, since a large matrix has hundreds of megabytes."""
    rows = comparison.rows
    series = [each for row in rows for each in _series(row)]
    exact = [index for index, row in enumerate(rows) if not _is_noisy(row, series[3 * index : 3 * index + 3])]
    yield _header(comparison, context, list(map(len, series)), exact)
    yield from map(np.ndarray.tobytes, np.fromiter(map(_figures, rows), ("<f8", _FIGURES), len(rows)).T)
    yield from _packed(series, _UPPER)
    yield from _packed(_of_rows(series, exact), _LOWER)


def _header(comparison: Comparison, context: Context, sizes: Sequence[int], exact: Sequence[int]) -> bytes:
    rows = comparison.rows
    whys = {(row.why.code, row.reason): row.why for row in rows}
    places = {key: place for place, key in enumerate(whys)}
    header = {
        "state": assess(comparison, context).state,
        "headline": overall.headline(comparison, context),
        "comparison": asdict(replace(comparison, rows=())),
        "context": asdict(replace(context, page_url=None)),  # which may be a secret
        "rows": {field: [getattr(row, field) for row in rows] for field in _PLAIN},
        "reasons": [asdict(why) for why in whys.values()],
        "why": [places[row.why.code, row.reason] for row in rows],
        "rare": [
            (index, field, asdict(part))
            for index, row in enumerate(rows)
            for field in _RARE
            if (part := getattr(row, field))
        ],
        "sizes": sizes,
        "exact": exact,
    }
    return json.dumps(header, default=sorted).encode() + b"\n"  # an acceptance's rows are a set


def _is_noisy(row: Row, series: Sequence[Samples]) -> bool:
    """Whether its samples and its history vary so much that their charts look the same after rounding."""
    charts = series[1] if len(series[1]) else series[0], series[2]
    return row.unit == "s" and all(np.ptp(each / 2) > 1e-3 * abs(each[0]) for each in charts if len(each))


def _of_rows(series: Sequence[Samples], rows: Sequence[int]) -> list[Samples]:
    return [each for row in rows for each in series[3 * row : 3 * row + 3]]


def _figures(row: Row) -> list[float | None]:
    figures = [row.reference, row.floor, row.noise]
    for side in row.base, row.head:
        figures += (side.median, side.runs, side.count) if side else _NOTHING
    for part in row.change, row.difference, row.median_difference, row.welch:
        figures += part or _NOTHING
    return figures


def _series(row: Row) -> Iterator[Samples]:
    for side in row.base, row.head:
        yield evenly_ranked(side.values, MOST_DOTS) if side else _EMPTY
    yield _EMPTY if row.history is None else row.history


def evenly_ranked(values: Samples, most: int) -> Samples:
    ordered = np.sort(values)
    return ordered[np.arange(most) * (len(ordered) - 1) // (most - 1)] if len(ordered) > most else ordered


def _rows(header: dict[str, Any], data: bytes) -> Iterator[Row]:
    count = len(header["rows"]["name"])
    figures = np.frombuffer(data, "<f8", count * _FIGURES).reshape(_FIGURES, count)
    series = _unpacked(data[figures.nbytes :], header["sizes"], header.get("exact", ()))
    if "exact" not in header:
        _undo_rounding(series, figures[[3, 6]].T.copy())
    whys = _reasons(header)
    columns: dict[str, list[Any]] = header["rows"] | {
        "why": whys,
        "reference": numbers(figures[0]),
        "floor": numbers(figures[1]),
        "noise": numbers(figures[2]),
        "base": _sides(figures[3:6], series[0::3]),
        "head": _sides(figures[6:9], series[1::3]),
        "change": ranges(figures[9:12]),
        "difference": ranges(figures[12:15]),
        "median_difference": ranges(figures[15:18]),
        "welch": welch_tests(figures[18:21]),
        "history": [each if len(each) else None for each in series[2::3]],
    }
    for index, field, part in header["rare"]:
        columns.setdefault(field, [None] * count)[index] = _restored(_RARE[field], part)
    return (Row(**dict(zip(columns, values, strict=True))) for values in zip(*columns.values(), strict=True))


def _reasons(header: dict[str, Any]) -> list[Reason]:
    if "reasons" not in header:
        return [_from_sentence(sentence) for sentence in header["rows"].pop("reason")]
    whys = [_restored(Reason, each) for each in header["reasons"]]
    return [whys[place] for place in header["why"]]


def _from_sentence(sentence: str) -> Reason:
    """Of the sentences of format 1, these change how a report is shown."""
    known = {
        "Base and head have identical timings": reasons.COPIED,
        "The difference is one tick": reasons.ONE_TICK,
        "It failed to run.": reasons.FAILED,
    }
    why = next((why for start, why in known.items() if sentence.startswith(start)), reasons.UNKNOWN)
    return replace(why, sentence=sentence)


def _sides(figures: Samples, samples: Sequence[Samples]) -> list[Side | None]:
    return [
        None if math.isnan(median) else Side(median, values, int(runs), int(count))
        for (median, runs, count), values in zip(figures.T.tolist(), samples, strict=True)
    ]


def _packed(series: Sequence[Samples], half: int) -> Iterator[bytes]:
    """That half of each float64, as the step from the one before. The bytes are grouped by position, to compress."""
    for byte in range(4):
        previous = np.zeros(1, "<u4")
        for start in range(0, len(series), 3000):
            halves = np.concatenate(series[start : start + 3000], dtype="<f8").view("<u4")[half::2]
            yield np.diff(halves, prepend=previous).view(np.uint8)[byte::4].tobytes()
            previous = halves[-1:] if len(halves) else previous


def _unpacked(packed: bytes, sizes: Sequence[int], exact: Sequence[int]) -> list[Samples]:
    """`exact` are the rows whose lower halves follow the upper halves of all."""
    values = (_halves(packed[: 4 * sum(sizes)]).astype("<u8") << np.uint64(32)).view("<f8")
    series = [values[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]
    lower, start = _halves(packed[4 * len(values) :]), 0
    for each in _of_rows(series, exact):
        each.view("<u4")[_LOWER::2] = lower[start : (start := start + len(each))]
    return series


def _halves(packed: bytes) -> np.typing.NDArray[np.uint32]:
    return np.cumsum(np.frombuffer(packed, np.uint8).reshape(4, -1).T.copy().view("<u4").ravel(), dtype="<u4")


def _undo_rounding(series: Sequence[Samples], medians: Samples) -> None:
    """Format 1 rounded every series. Restore values that equal a rounded median, or the chart shows a false step."""
    rounded = (medians.view("<u8") >> np.uint64(32) << np.uint64(32)).view("<f8")
    for row in range(len(medians)):
        for values, side in zip(series[3 * row : 3 * row + 3], (0, 1, 0), strict=True):  # base, head, and the history
            values[values == rounded[row, side]] = medians[row, side]


def _restored(kind: type, fields: dict[str, Any]) -> Any:
    """A field that is new since it was stored gets its default."""
    return _adapter(kind).validate_python(fields)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
