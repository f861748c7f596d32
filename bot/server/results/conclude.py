"""From a review's stored results to its report and conclusion. Pure; these run in a child process."""

import gzip
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from bot.analysis import Comparison, Policy, compare_suites
from bot.analysis.acceptance import size_of
from bot.analysis.decision import Decision
from bot.analysis.matching import named_like
from bot.model import Sides
from bot.model.diff import PullChanges
from bot.model.words import some
from bot.report import stored
from bot.report.context import AcceptanceNote, Baseline, Context, assess
from bot.report.markdown import comment
from bot.report.words import causes, overall
from bot.server.processes import give_back_memory
from bot.server.results.acceptances import covered
from bot.server.results.load import StoredSides
from bot.server.results.sides import sides_of
from bot.server.store.records import Acceptance, Finding


@dataclass(frozen=True)
class ReportInput:
    sides: Sequence[StoredSides]
    policy: Policy
    acceptances: Sequence[Acceptance]
    context: Context
    changes: PullChanges | None = None  # fetched only if there are profiles
    why_no_baseline: str = ""  # replaces the usual reason, that the workflow never ran on the base branch
    failed_suites: Collection[str] = ()  # plain results whose workflow failed or timed out

    def with_notes(self, *notes: str) -> Self:
        return replace(self, context=replace(self.context, notes=(*self.context.notes, *notes)))


@dataclass(frozen=True)
class Report:
    decision: Decision  # without its rows, which are too large to send back
    title: str
    summary: str
    findings: list[Finding]
    worse_suites: set[str]  # head's suites with a finding that nobody accepted
    verdicts: bytes
    annotations: Sequence[causes.Annotation]
    comparison: bytes  # for its page


def judge(given: ReportInput) -> Report:
    comparison, context = analyse(given)
    give_back_memory()
    own_name = {theirs: ours for each in given.sides for ours, theirs in each.names.items()}
    verdicts = ((own_name.get(row.suite, row.suite), row.name, row.metric, row.verdict) for row in comparison.rows)
    decision = assess(comparison, context)
    return Report(
        replace(decision, worse=(), leads=()),
        overall.headline(comparison, context),
        comment.comment(comparison, context),
        _findings(comparison),
        {own_name.get(row.suite, row.suite) for row in decision.worse},
        gzip.compress(json.dumps(list(verdicts)).encode(), 1),
        causes.annotations(comparison, context),
        stored.encode(comparison, context),
    )


def read_verdicts(blob: bytes | None) -> list[tuple[str, str, str, str]]:
    """Suite, name, metric and verdict of each row."""
    return [tuple(each) for each in json.loads(gzip.decompress(blob))] if blob else []


def _findings(comparison: Comparison) -> list[Finding]:
    return [
        Finding(suite=row.suite, name=row.name, metric=row.metric, better=row.better, **size_of(row)._asdict())
        for row in comparison.rows
        if row.counts_against
    ]


def _with_lost_as_failed(sides: Sides) -> Sides:
    """For a workflow that failed. Most tools leave a benchmark that fails out of their results, and say nothing."""
    if not sides.head:
        return sides
    base = named_like(sides.head[-1], sides.base)
    lost = {each.name for run in base for each in run.benchmarks}
    lost -= {each.name for run in sides.head for each in run.benchmarks}
    failures = dict.fromkeys(sorted(lost), "it has no result, and its workflow failed")
    return replace(sides, head=[replace(run, failures={**failures, **run.failures}) for run in sides.head])


def analyse(given: ReportInput) -> tuple[Comparison, Context]:
    """Empties the results in `given`, to free memory."""
    suites: dict[str, Sides] = {}
    baselines: list[Baseline] = []
    problems = list(given.context.problems)
    notes: list[str] = []
    for loaded in given.sides:
        found = sides_of(loaded)
        suites |= {suite: each.sides for suite, each in found.items() if each.sides.head or suite not in suites}
        for suite in given.failed_suites:
            if suite in loaded.head and (name := loaded.names.get(suite, suite)) in suites:
                suites[name] = _with_lost_as_failed(suites[name])
        baselines += [each.baseline for each in found.values() if each.baseline]
        notes += [each.note for each in found.values() if each.note]
        if lacking := [suite for suite, each in found.items() if not each.sides.base]:
            usual = f"The workflow must also run, and succeed, on pushes to `{loaded.branch}`."
            listed = some((f"`{suite}`" for suite in lacking), 5)
            problems.append(f"No baseline was found for {listed}. {given.why_no_baseline or usual}")
        loaded.head.clear()
        found.clear()
    give_back_memory()  # in a large matrix, the encoded results take a quarter of the memory
    if given.changes:
        suites = {suite: given.changes.applied(sides) for suite, sides in suites.items()}
    comparison = compare_suites(suites, given.policy, consume=True)

    covering = covered(given.acceptances, _findings(comparison), given.policy.min_change)
    acceptances = [
        AcceptanceNote(acceptance.user, acceptance.reason, rows)
        for acceptance in given.acceptances
        if (rows := frozenset(row for row, by in covering.items() if by is acceptance))
    ]
    ever_accepted = {finding.identity for acceptance in given.acceptances for finding in acceptance.findings}
    outgrown = any(each.identity in ever_accepted and each.identity not in covering for each in _findings(comparison))
    if outgrown:
        notes.insert(0, "A benchmark has got worse, clearly beyond what was accepted, so it counts again.")
    return comparison, replace(
        given.context,
        baselines=tuple(dict.fromkeys(baselines)),
        problems=tuple(problems),
        notes=tuple(dict.fromkeys([*notes, *given.context.notes])),
        acceptances=tuple(acceptances),
    )
