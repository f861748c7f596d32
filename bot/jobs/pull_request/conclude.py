"""From a review's stored results to its report and conclusion. Pure; these run in a child process."""

import gzip
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bot.analysis import Comparison, Policy, Row, compare_suites
from bot.jobs.acceptances import bounds, covered
from bot.jobs.commands.parse import names
from bot.jobs.results.load import StoredSides
from bot.jobs.results.read import one_run
from bot.jobs.results.suite_names import realigned, shard_homes
from bot.model import Run, Sides
from bot.report import explanation, markdown, overall, page, wording
from bot.report.context import AcceptanceNote, Baseline, Commands, Context
from bot.store import codec
from bot.store.records import Acceptance, Conclusion, Finding


@dataclass(frozen=True)
class ReportInput:
    sides: Sequence[StoredSides]
    policy: Policy
    acceptances: Sequence[Acceptance]
    context: Context


@dataclass(frozen=True)
class Report:
    conclusion: Conclusion
    title: str
    summary: str
    findings: list[Finding]
    worse_suites: set[str]  # head's suites with a regression or a suspect that nobody accepted
    changed: bool
    verdicts: bytes


def judge(given: ReportInput) -> Report:
    comparison, context = _analyse(given)
    accepted = wording.accepted(context)
    unaccepted = [row for row in comparison.rows if _is_worse(row) and wording.identity(row) not in accepted]
    compared = any(row.base and row.head for row in comparison.rows)
    conclusion: Conclusion = "success"
    if any(row.verdict == "regressed" for row in unaccepted):
        conclusion = "failure"
    elif unaccepted or context.problems or not compared or any(row.error for row in comparison.rows):
        conclusion = "neutral"
    own_name = {theirs: ours for each in given.sides for ours, theirs in each.names.items()}
    verdicts = [(own_name.get(row.suite, row.suite), row.name, row.metric, row.verdict) for row in comparison.rows]
    return Report(
        conclusion,
        overall.headline(comparison, context),
        markdown.comment(comparison, context),
        _findings(comparison),
        {own_name.get(row.suite, row.suite) for row in unaccepted},
        any(map(wording.has_changed, comparison.rows)),
        gzip.compress(json.dumps(verdicts).encode(), 1),
    )


def read_verdicts(blob: bytes | None) -> list[tuple[str, str, str, str]]:
    """Suite, name, metric and verdict of each row."""
    return [tuple(each) for each in json.loads(gzip.decompress(blob))] if blob else []


def draw(given: ReportInput, title: str) -> bytes:
    return gzip.compress(page.report_page(*_analyse(given), title=title).encode(), 6)


def explain(given: ReportInput, pattern: str) -> str:
    comparison, _ = _analyse(given)
    rows = [row for row in comparison.rows if names(pattern, wording.identity(row))]
    rows = rows or [row for row in comparison.rows if pattern.casefold() in row.name.casefold()]
    return explanation.explain(rows, comparison)


def _is_worse(row: Row) -> bool:
    return row.gates and row.verdict in ("regressed", "suspect")


def _findings(comparison: Comparison) -> list[Finding]:
    return [
        Finding(
            suite=row.suite,
            name=row.name,
            metric=row.metric,
            better=row.better,
            change=bounds(row.change),
            difference=bounds(row.difference),
        )
        for row in filter(_is_worse, comparison.rows)
    ]


def _analyse(given: ReportInput) -> tuple[Comparison, Context]:
    suites: dict[str, Sides] = {}
    baselines: list[Baseline] = []
    problems = list(given.context.problems)
    for stored in given.sides:
        found = _sides(stored)
        suites |= {suite: sides for suite, (sides, _) in found.items() if sides.head or suite not in suites}
        baselines += [baseline for _, baseline in found.values() if baseline]
        if lacking := [suite for suite, (sides, _) in found.items() if not sides.base]:
            problems.append(_no_baseline(lacking, stored.branch))
    comparison = compare_suites(suites, given.policy) if suites else Comparison("separate", (), policy=given.policy)

    covering = covered(given.acceptances, _findings(comparison), given.policy.min_change)
    acceptances = [
        AcceptanceNote(acceptance.user, acceptance.reason, rows)
        for acceptance in given.acceptances
        if (rows := frozenset(row for row, by in covering.items() if by is acceptance))
    ]
    ever_accepted = {finding.identity for acceptance in given.acceptances for finding in acceptance.findings}
    outgrown = any(each.identity in ever_accepted and each.identity not in covering for each in _findings(comparison))
    notes = ["A regression has grown clearly beyond what was accepted, so it counts again."] if outgrown else []
    return comparison, replace(
        given.context,
        baselines=tuple(dict.fromkeys(baselines)),
        problems=tuple(problems),
        notes=(*notes, *given.context.notes),
        acceptances=tuple(acceptances),
        offer=given.context.offer or Commands(),
    )


def _no_baseline(suites: Sequence[str], branch: str) -> str:
    listed = ", ".join(f"`{suite}`" for suite in suites[:5]) + (" and others" if len(suites) > 5 else "")
    return f"No baseline was found for {listed}. The workflow must also run, and succeed, on pushes to `{branch}`."


def _sides(stored: StoredSides) -> dict[str, tuple[Sides, Baseline | None]]:
    found: dict[str, tuple[Sides, Baseline | None]] = {}
    head: dict[str, Sequence[Run]] = {}
    for suite, blobs in stored.head.items():
        results = [codec.decode(blob) for blob in blobs]
        if attempts := [each for each in results if isinstance(each, Sides)]:
            commit = next((run.commit for run in attempts[-1].base if run.commit), None)
            found[suite] = _joined(attempts), Baseline(commit, stored.branch) if commit else None
        else:
            head[stored.names.get(suite, suite)] = [each for each in results if isinstance(each, Run)]

    past = {
        each.commit: {suite: list(map(one_run, blobs)) for suite, blobs in each.suites.items()} for each in stored.past
    }
    homes = shard_homes(head, *list(past.values())[:1])
    lined_up = {commit: realigned(suites, homes) for commit, suites in past.items()}
    nearest = next(iter(lined_up.values()), {})
    for suite in dict.fromkeys([*head, *nearest]):
        found.setdefault(suite, _against_past(suite, head.get(suite, []), lined_up, stored))
    return found


def _against_past(
    suite: str, head: Sequence[Run], past: Mapping[str, Mapping[str, Sequence[Run]]], stored: StoredSides
) -> tuple[Sides, Baseline | None]:
    commits = [commit for commit, suites in past.items() if suite in suites]
    if not commits:
        return Sides([], head, "separate"), None
    base, *earlier = commits
    history = [run for commit in reversed(earlier) for run in past[commit][suite]]
    baseline = Baseline(base, stored.branch, stored.approximate, stored.distances[base])
    return Sides(past[base][suite], head, "separate", history), baseline


def _joined(attempts: Sequence[Sides]) -> Sides:
    """The rounds of several attempts, as one series."""
    return replace(
        attempts[-1],
        base=[run for each in attempts for run in each.base],
        head=[run for each in attempts for run in each.head],
        sequential=any(each.sequential for each in attempts),
    )
