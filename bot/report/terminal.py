"""A comparison as text for a terminal or a pipe.

The columns are laid out here: rich's Table cuts long names, and takes about a millisecond a row.
"""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from bot.analysis import Comparison, Row, Verdict
from bot.report import wording
from bot.report.context import Context

_BOLD, _DIM = Style(bold=True), Style(dim=True)
_COLOURS = {"regressed": Style(color="red"), "suspect": Style(color="yellow"), "improved": Style(color="green")}
_ASCII = str.maketrans({"µ": "u", "×": "x", "–": "-"})
_HEADINGS = {"suspect": "Suspect: measure again", "inconclusive": "Too noisy to judge"}
_COLUMNS = "Base", "Head", "Change (95% range)"
_PIPE_WIDTH = 200  # a log scrolls sideways, and grep wants a benchmark on one line

Line = tuple[str, Style | None]


def show(comparison: Comparison, console: Console, *, everything: bool = False) -> None:
    """Print the verdict and what changed; with `everything`, each benchmark and the figures behind its verdict."""
    ascii_only, encoding = console.options.ascii_only, console.encoding
    segments = []
    for text, style in _lines(comparison, console.width if console.is_terminal else _PIPE_WIDTH, everything):
        if text.lstrip().startswith("::"):  # GitHub Actions would take it for a command
            text = text.replace("::", "\\::", 1)
        if ascii_only:
            text = text.translate(_ASCII).encode(encoding, "backslashreplace").decode(encoding)
        segments += [Segment(text, style), Segment("\n")]
    console.print(Segments(segments), end="", crop=False)


def _lines(comparison: Comparison, width: int, everything: bool) -> Iterator[Line]:
    rows = wording.worst_first(comparison.rows, Context())
    suites = wording.several_suites(rows)
    yield from _wrapped(wording.headline(comparison, Context()), width, _BOLD + _COLOURS.get(comparison.verdict))
    for row in rows:
        if row.error:
            yield from _wrapped(f"Failed: {_label(row, suites)}: {row.error}", width, _COLOURS["regressed"])
    measured = [row for row in rows if not row.error]
    if everything:
        yield from _table(measured, suites, width, comparison.policy.alpha)
    else:
        yield from _table(_worth_seeing(measured), suites, width, None)
    if sentences := wording.remainder(comparison, Context()):
        yield "", None
        yield from _wrapped(". ".join(sentences) + ".", width)
    for warning in comparison.warnings:
        yield from _wrapped(f"Warning: {warning}", width, _COLOURS["suspect"])
    if everything:
        yield from _wrapped(wording.method(comparison), width, _DIM)


def _worth_seeing(rows: Sequence[Row]) -> list[Row]:
    """What changed, and the rows of any other verdict that has few enough to take in at a glance."""
    counts = Counter(row.verdict for row in rows)
    return [row for row in rows if wording.has_changed(row) or counts[row.verdict] <= 5]


def _wrapped(text: str, width: int, style: Style | None = None, indent: str = "") -> Iterator[Line]:
    room = max(min(width, 120) - len(indent), 20)
    lines = textwrap.wrap(wording.visible(text), room, break_long_words=False, break_on_hyphens=False)
    return ((indent + line, style) for line in lines)


def _label(row: Row, suites: bool) -> str:
    suite = f"{row.suite}: " if suites and row.suite else ""
    metric = "" if row.metric == "time" else f" {row.metric}"
    return f"{suite}{row.name}{metric}{'' if row.gates else ' (report only)'}"


def _cells(row: Row, suites: bool) -> list[str]:
    change, span = wording.change(row), wording.span(row)
    cells = _label(row, suites), *wording.levels(row), f"{change} ({span})" if span else change
    return [wording.visible(cell) for cell in cells]


def _heading(verdict: Verdict) -> list[str]:
    return [_HEADINGS.get(verdict, verdict.capitalize()), *_COLUMNS]


def _table(rows: Sequence[Row], suites: bool, width: int, alpha: float | None) -> Iterator[Line]:
    """One block a verdict, all in the same columns. With `alpha`, each row is followed by its figures."""
    if not rows:
        return
    body = {row: _cells(row, suites) for row in rows}
    headings = map(_heading, {row.verdict for row in rows})
    names, bases, heads, changes = ([*map(cell_len, column)] for column in zip(*headings, *body.values(), strict=True))
    room = max(width - max(bases) - max(heads) - max(changes) - 6, 22)
    widths = max(length for length in names if length <= room), max(bases), max(heads)
    for verdict, group in groupby(rows, key=lambda row: row.verdict):
        yield "", None
        yield _aligned(_heading(verdict), widths), _BOLD
        for row in group:
            yield _aligned(body[row], widths), _COLOURS.get(verdict)
            if alpha is not None:
                for figures in _figures(row, alpha):
                    yield from _wrapped(figures, width, _DIM, "  ")


def _aligned(cells: Sequence[str], widths: tuple[int, int, int]) -> str:
    name, base, head, change = cells
    room = widths[0] - cell_len(name)
    padding = " " * room if room >= 0 else "\n" + " " * widths[0]  # a long name gets a line to itself
    return f"{name}{padding}  {base:>{widths[1]}}  {head:>{widths[2]}}  {change}".rstrip()


def _figures(row: Row, alpha: float) -> list[str]:
    reason = row.reason if row.floor is None else f"{row.reason} Floor: {wording.percent(row.floor)}."
    return [reason, *wording.statistics(row, alpha)]
