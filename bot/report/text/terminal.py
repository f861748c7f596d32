"""A comparison as text for a terminal or a pipe.

The columns are laid out here: rich's Table cuts long names, and its Console is slow to import.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

from rich.cells import cell_len

from bot.analysis import Comparison, Row, doubts
from bot.report.context import Context, assess
from bot.report.words import causes, figures, findings, limits, memory, overall, wording

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _RESET = (f"\x1b[{code}m" for code in (1, 2, 31, 32, 33, 0))
_COLOURS = {"regressed": _RED, "suspect": _YELLOW, "undecided": _YELLOW, "improved": _GREEN}
_ASCII = str.maketrans({"µ": "u", "×": "x", "–": "-", "…": "..."})
_COLUMNS = "Base", "Head", "Change (95% range)"
_NAMED = 10  # different failures, and findings
_LONGEST_NAME, _LONGEST_PARAGRAPH = 160, 1000
_LONG_WORD = re.compile(rf"\S{{{_LONGEST_NAME + 20},}}")
_PIPE_WIDTH = 200  # a log scrolls sideways, and grep wants a benchmark on one line

Line = tuple[str, str]  # text and style


def text(
    comparison: Comparison, *, width: int | None, colour: bool, encoding: str = "utf-8", everything: bool = False
) -> str:
    """The verdict and what changed; with `everything`, each benchmark and the figures behind its verdict.

    `width` is None for a file or a pipe.
    """
    lines = []
    for line, style in _lines(comparison, width or _PIPE_WIDTH, everything):
        line = figures.log_line(line)
        lines.append(f"{style}{line}{_RESET}\n" if colour and style else f"{line}\n")
    if encoding.lower().startswith("utf"):
        return "".join(lines)
    return "".join(lines).translate(_ASCII).encode(encoding, "backslashreplace").decode(encoding)


def _lines(comparison: Comparison, width: int, everything: bool) -> Iterator[Line]:
    rows = wording.worst_first(comparison.rows, Context())
    suites = wording.several_suites(rows)
    decision = assess(comparison)
    yield from _wrapped(overall.headline(comparison, Context()), width, _BOLD + _COLOURS.get(decision.state, ""))
    name = partial(_label, suites=suites)
    yield from _failures(rows, name, width, None if everything else _NAMED)
    for names, why in wording.unmeasured(rows, name):
        yield from _wrapped(f"Could not tell for {names}: {why}", width, _YELLOW)
    for row in rows:
        if limits.is_broken(row) or limits.is_tolerated(row):
            style = _RED if limits.is_broken(row) else _YELLOW
            yield from _wrapped(f"Limit: {_label(row, suites)} is {limits.standing(row)}.", width, style)
    measured = [row for row in rows if not row.error]
    if everything:
        yield from _table([[row] for row in measured], suites, width, comparison.policy.alpha)
    else:
        lines = findings.folded(_worth_seeing(measured, set(decision.leads)), Context())
        yield from _table(lines, suites, width, None)
    for finding in findings.findings(rows)[: None if everything else _NAMED]:
        yield "", ""
        yield from _wrapped(f"{causes.subject(finding, name)}: {causes.plain(finding)}", width)
        for line in causes.plain_list(finding.lead) if len(finding.lead.causes) > 1 else ():
            yield from _wrapped(line, width, indent="  ")
    if closing := list(_closing(comparison, width, advise=everything or decision.state != "clear", explain=everything)):
        yield "", ""
        yield from closing


def _failures(rows: Sequence[Row], name: Callable[[Row], str], width: int, most: int | None) -> Iterator[Line]:
    """Benchmarks that failed alike share a line, unless all are asked for."""
    groups: dict[object, list[Row]] = {}
    for row in filter(lambda row: row.error, rows):
        groups.setdefault((row.fails_anew, row.error) if most else (row.suite, row.name), []).append(row)
    listed = list(groups.values())[:most]
    for row, *others in listed:
        line = f"{figures.capital(wording.failure(row))}: {wording.benchmarks([row, *others], name)}: {row.error}"
        yield from _wrapped(line, width, _RED if row.fails_anew else _YELLOW)
    if rest := [row for group in list(groups.values())[len(listed) :] for row in group]:
        yield from _wrapped(f"Also failed: {wording.benchmarks(rest, name)}.", width, _YELLOW)


def _closing(comparison: Comparison, width: int, *, advise: bool, explain: bool) -> Iterator[Line]:
    yield from _wrapped(overall.remainder(comparison, Context()), width)
    yield from _wrapped(causes.not_benchmarked(comparison, Context(), causes.located), width)
    for warning in comparison.warnings:
        yield from _wrapped(f"Warning: {warning}", width, _YELLOW)
    if advise:
        for advice in overall.advice(comparison, Context()):
            yield from _wrapped(f"What would help: {advice}", width)
    if explain:
        yield from _wrapped(overall.method(comparison), width, _DIM)


def _worth_seeing(rows: Sequence[Row], leads: set[Row]) -> list[Row]:
    """What changed, and the rows of any other verdict that has few enough to take in at a glance."""
    named = set(doubts.unmeasured(rows))  # their figures would mislead
    rows = [row for row in memory.without_quiet(rows) if row not in named]
    counts = Counter(map(wording.verdict, rows))
    return [row for row in rows if row.has_changed or row in leads or counts[wording.verdict(row)] <= 5]


def _wrapped(prose: str, width: int, style: str = "", indent: str = "") -> Iterator[Line]:
    room = max(min(width, 120) - len(indent), 20)
    prose = _LONG_WORD.sub(lambda word: figures.clip(word[0], _LONGEST_NAME), prose)
    lines = textwrap.wrap(
        figures.visible(figures.clip(prose, _LONGEST_PARAGRAPH)), room, break_long_words=False, break_on_hyphens=False
    )
    return ((indent + line, style) for line in lines)


def _label(row: Row, suites: bool) -> str:
    suite = f"{row.suite}: " if suites and row.suite else ""
    metric = wording.metric_suffix(row.metric)
    return f"{suite}{figures.clip(row.name, _LONGEST_NAME)}{metric}{'' if row.gates else ' (report only)'}"


def _cells(row: Row, suites: bool) -> list[str]:
    cells = _label(row, suites), *wording.levels(row), wording.change_with_span(row)
    return [figures.visible(cell) for cell in cells]


def _heading(verdict: str) -> list[str]:
    return ["Suspect: measure again" if verdict == "suspect" else verdict.capitalize(), *_COLUMNS]


def _table(lines: Sequence[Sequence[Row]], suites: bool, width: int, alpha: float | None) -> Iterator[Line]:
    """One block a verdict, all in the same columns. With `alpha`, each row is followed by its figures."""
    if not lines:
        return
    rows = {line[0]: findings.others(line) for line in lines}
    body = {row: _cells(row, suites) for row in rows}
    headings = map(_heading, set(map(wording.verdict, rows)))
    names, bases, heads, changes = ([*map(cell_len, column)] for column in zip(*headings, *body.values(), strict=True))
    room = max(width - max(bases) - max(heads) - max(changes) - 6, 22)
    widths = max(length for length in names if length <= room), max(bases), max(heads)
    for verdict, group in groupby(rows, key=wording.verdict):
        yield "", ""
        yield _aligned(_heading(verdict), widths), _BOLD
        for row in group:
            yield _aligned(body[row], widths), _COLOURS.get(verdict, "")
            yield from _wrapped(rows[row], width, _COLOURS.get(verdict, ""), "  ")
            if alpha is not None:
                for line in _figures(row, alpha):
                    yield from _wrapped(line, width, _DIM, "  ")


def _aligned(cells: Sequence[str], widths: tuple[int, int, int]) -> str:
    name, base, head, change = cells
    room = widths[0] - cell_len(name)
    padding = " " * room if room >= 0 else "\n" + " " * widths[0]  # a long name gets a line to itself
    return f"{name}{padding}  {base:>{widths[1]}}  {head:>{widths[2]}}  {change}".rstrip()


def _figures(row: Row, alpha: float) -> list[str]:
    reason = row.reason if row.floor is None else f"{row.reason} Floor: {wording.floor_size(wording.floor(row))}."
    return [f"{reason} {wording.reach(row)}", *wording.statistics(row, alpha)]
