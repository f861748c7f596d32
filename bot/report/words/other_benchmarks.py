"""The benchmarks that neither changed nor failed: which the change reaches, and what could have been missed in them.

Each benchmark is in one group, and each group has one figure, so no two figures of a report conflict.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from bot.analysis import Row, doubts
from bot.report.context import Context
from bot.report.words import memory, wording
from bot.report.words.figures import plural
from bot.report.words.wording import count_benchmarks, is_speed

_REACH = {True: "reaches", None: "may reach"}


def missed(rows: Sequence[Row]) -> str:
    """For a headline: the figure of the group that is nearest to the change."""
    rows = memory.without_quiet(rows)
    groups = _by_reach(_others(rows))
    if len(groups) < 2:
        return _could_be_missed(_others(rows) or rows)
    reached, group = next(iter(groups.items()))
    clause = _could_be_missed(group)
    return clause and f"{clause} in the {_benchmarks(group)} that the change {_REACH[reached]}"


def summary(rows: Sequence[Row], *, in_headline: bool) -> str:
    """With `in_headline`, the headline has said what could have been missed, so that is not repeated."""
    rows = memory.without_quiet(rows)
    if not (others := _others(rows)):
        return ""
    noun = "benchmark" if len(others) == len(rows) else "other benchmark"
    groups = _by_reach(others)
    noisy = sum(map(_noisier, groups.values() or [others]))
    where = plural(noisy, "noisy benchmark")
    if groups:
        counted = " ".join(_reach_sentences(groups, others, noun))
    elif in_headline:
        counted = f"{tally(others, noun)}."
    else:
        counted = "; ".join(filter(None, [tally(others, noun), _could_be_missed(others)]))
        return f"{counted}, and larger ones in {where}." if noisy else f"{counted}."
    return f"{counted} Larger changes could have been missed in {where}." if noisy else counted


def _reach_sentences(groups: dict[bool | None, list[Row]], others: Sequence[Row], noun: str) -> Iterator[str]:
    for place, (reached, group) in enumerate(groups.items()):
        count, result = count_benchmarks(group), _result(group)
        if reached is not False:
            which = f"{count:,} more" if place else plural(count, noun)
            yield f"{'It' if place else 'The change'} {_REACH[reached]} {which}{result}."
        elif place:
            yield f"It was not seen to reach the other {f'{count:,}' if count > 1 else 'one'}{result}."
        else:
            which = f"any of the {plural(count, noun)}" if count > 1 else f"the {noun}"
            yield f"The change was not seen to reach {which}{result}."
    for verdict, count in _verdicts(row for row in others if not _is_judged(row)):
        yield f"{plural(count, 'benchmark')} {'is' if count == 1 else 'are'} {verdict}."


def _result(group: Sequence[Row]) -> str:
    verdicts, typical = _verdicts(group), _typical_floor(group)
    if [verdict for verdict, _ in verdicts] == ["unchanged"] and 0 < typical < wording.TENFOLD:
        sharp = f"{'is' if verdicts[0][1] == 1 else 'are'} unchanged to within"
        return f", which {sharp if group[0].reached else 'showed no change over'} about {wording.floor_size(typical)}"
    return "; ".join(filter(None, [f": {_counted(verdicts)}", _could_be_missed(group)]))


def _by_reach(others: Sequence[Row]) -> dict[bool | None, list[Row]]:
    """Nearest to the change first. Empty where nothing is known about its reach."""
    judged = list(filter(_is_judged, others))
    if all(row.reached is None for row in judged):
        return {}
    groups = {reached: [row for row in judged if row.reached is reached] for reached in (True, None, False)}
    return {reached: group for reached, group in groups.items() if group}


def _is_judged(row: Row) -> bool:
    return row.was_compared or row.why.unmeasured


def _others(rows: Sequence[Row]) -> list[Row]:
    """The rows of the benchmarks that a report has not named already."""
    named = [*doubts.unmeasured(rows), *(row for row in rows if row.has_changed or row.error)]
    listed = {(row.suite, row.name) for row in named}
    return [row for row in rows if (row.suite, row.name) not in listed]


def _benchmarks(rows: Sequence[Row]) -> str:
    return plural(count_benchmarks(rows), "benchmark")


def tally(rows: Sequence[Row], noun: str = "benchmark") -> str:
    """Such as "17 benchmarks: 16 unchanged, 1 new"."""
    verdicts, total = _verdicts(rows), plural(count_benchmarks(rows), noun)
    return f"{total} {verdicts[0][0]}" if len(verdicts) == 1 else f"{total}: {_counted(verdicts)}"


def _verdicts(rows: Iterable[Row]) -> list[tuple[str, int]]:
    """A benchmark counts once, under its metrics' worst verdict."""
    worst: dict[tuple[str, str], str] = {}
    for row in wording.worst_first(rows, Context()):
        verdict = wording.verdict(row)
        worst.setdefault((row.suite, row.name), f"with {verdict}" if verdict.startswith("no ") else verdict)
    return Counter(worst.values()).most_common()


def _counted(verdicts: Sequence[tuple[str, int]]) -> str:
    return ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts)


def _could_be_missed(group: Sequence[Row]) -> str:
    typical = _typical_floor(group)
    if typical >= wording.TENFOLD:
        return "even a tenfold change could have been missed"
    return f"changes under about {wording.floor_size(typical)} could have been missed" if typical else ""


def _floors(rows: Sequence[Row]) -> list[tuple[Row, float]]:
    """Those that are known, of the benchmarks that can fail a check."""
    measured = [row for row in rows if not row.why.obstacle]
    counted = [row for row in measured if row.gates] or measured
    return [(row, floor) for row in counted if (floor := wording.floor(row)) is not None]


def _typical_floor(rows: Sequence[Row]) -> float:
    known = _floors(rows)
    # Exact counts have tiny floors, and would hide how noisy the timings are.
    floors = [floor for row, floor in known if is_speed(row)] or [floor for _, floor in known]
    return sorted(floors)[len(floors) // 2] if floors else 0.0


def _noisier(rows: Sequence[Row]) -> int:
    """How many benchmarks are much noisier than their group's figure suggests."""
    typical = _typical_floor(rows)
    return count_benchmarks(row for row, floor in _floors(rows) if 0 < typical < min(floor / 1.5, wording.TENFOLD))
