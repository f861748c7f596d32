"""A comparison as text for a terminal or a pipe.

The columns are laid out here: rich's Table cuts long names, and takes about a millisecond a row.
"""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from bot.analysis import Comparison, Row
from bot.report import wording
from bot.report.context import Context

_BOLD, _DIM = Style(bold=True), Style(dim=True)
_COLOURS = {"regressed": Style(color="red"), "suspect": Style(color="yellow"), "improved": Style(color="green")}
_ASCII = str.maketrans({"µ": "u", "×": "x", "–": "-"})
_HEADINGS = {"suspect": "Suspect: measure again", "inconclusive": "Too noisy to judge"}

Line = tuple[str, Style | None]


def show(comparison: Comparison, console: Console, *, everything: bool = False) -> None:
    """Print the verdict and what changed; with `everything`, each benchmark and the figures behind its verdict."""
    ascii_only, encoding = console.options.ascii_only, console.encoding
    segments = []
    for text, style in _lines(comparison, console.width, everything):
        if ascii_only:
            text = text.translate(_ASCII).encode(encoding, "backslashreplace").decode(encoding)
        segments += [Segment(text, style), Segment("\n")]
    console.print(Segments(segments), end="", crop=False)


def _lines(comparison: Comparison, width: int, everything: bool) -> Iterator[Line]:
    def wrapped(text: str, style: Style | None = None, indent: str = "") -> Iterator[Line]:
        lines = textwrap.wrap(
            wording.visible(text),
            min(width, 100),
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return ((line, style) for line in lines)

    rows = wording.worst_first(comparison.rows, Context())
    suites = wording.several_suites(rows)
    headline = wording.headline(comparison, Context())
    yield from wrapped(headline, _BOLD + _COLOURS.get(comparison.verdict))
    for row in rows:
        if row.error:
            yield from wrapped(f"Failed: {_label(row, suites)}: {row.error}", _COLOURS["regressed"], "  ")
    # A short list of noisy benchmarks is worth seeing unasked: their ranges are all that there is to learn.
    noisy = [row for row in rows if row.verdict == "inconclusive"]
    shown = rows if everything else [*filter(wording.has_changed, rows), *(noisy if len(noisy) <= 5 else ())]
    yield from _table(shown, suites, width, comparison.policy.alpha if everything else None)
    yield "", None
    blind_spot = wording.blind_spot([row for row in rows if row.gates] or rows)
    sentences = [
        wording.tally(row for row in rows if not row.error),
        "" if blind_spot in headline else blind_spot.capitalize(),
    ]
    yield from wrapped(" ".join(f"{sentence}." for sentence in sentences if sentence))
    for warning in comparison.warnings:
        yield from wrapped(f"Warning: {warning}", _COLOURS["suspect"], "  ")
    if everything:
        yield from wrapped(wording.method(comparison), _DIM)


def _label(row: Row, suites: bool) -> str:
    suite = f"{row.suite}: " if suites and row.suite else ""
    metric = "" if row.metric == "time" else f" {row.metric}"
    return f"{suite}{row.name}{metric}{'' if row.gates else ' (report only)'}"


def _cells(row: Row, suites: bool) -> list[str]:
    change, span = wording.change(row), wording.span(row)
    cells = _label(row, suites), *wording.levels(row), f"{change} ({span})" if span else change
    return [wording.visible(cell) for cell in cells]


def _table(rows: Sequence[Row], suites: bool, width: int, alpha: float | None) -> Iterator[Line]:
    """One block a verdict. With `alpha`, each row is followed by its figures."""
    for verdict, group in groupby(rows, key=lambda row: row.verdict):
        members = list(group)
        heading = [_HEADINGS.get(verdict, verdict.capitalize()), "Base", "Head", "Change (95% range)"]
        body = [_cells(row, suites) for row in members]
        names, bases, heads, changes = (max(map(cell_len, column)) for column in zip(heading, *body, strict=True))
        widths = min(names, max(width - bases - heads - changes - 6, 10)), bases, heads
        yield "", None
        yield _aligned(heading, widths), _BOLD
        for row, cells in zip(members, body, strict=True):
            yield _aligned(cells, widths), _COLOURS.get(verdict)
            if alpha is not None:
                yield from ((f"  {wording.visible(line)}", _DIM) for line in _figures(row, alpha, width - 2))


def _aligned(cells: Sequence[str], widths: tuple[int, int, int]) -> str:
    name, base, head, change = cells
    room = widths[0] - cell_len(name)
    padding = " " * room if room >= 0 else "\n" + " " * widths[0]  # a long name gets a line to itself
    return f"{name}{padding}  {base:>{widths[1]}}  {head:>{widths[2]}}  {change}".rstrip()


def _figures(row: Row, alpha: float, width: int) -> list[str]:
    reason = row.reason if row.floor is None else f"{row.reason} Floor: {wording.percent(row.floor)}."
    return [*textwrap.wrap(reason, max(width, 20), break_long_words=False), *wording.statistics(row, alpha)]
