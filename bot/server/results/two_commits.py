"""Compares two commits, by the analysis that a pull request gets. The server asks for it on request."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from pydantic import TypeAdapter

from bot import config
from bot.analysis import Policy, Row
from bot.analysis.comparison import HISTORY
from bot.history.two_commits import has_gap, runs_between, summed
from bot.report import stored
from bot.report.context import Baseline, Context
from bot.report.words.figures import plural
from bot.server.results.conclude import ReportInput, analyse
from bot.server.results.load import StoredSides, load_head, load_past
from bot.server.results.missing import problems_and_notes
from bot.server.results.revisions import Revision, Revisions
from bot.server.results.suite_names import counterparts, workflow_of
from bot.server.store import history_codec

POLICY = TypeAdapter(Policy)
_SUMMED = "Paired results are compared by adding up the changes of the pushes in between."
_GAP = (
    "Some commits in between were measured by no paired run. Only the known changes are added up, so a change in "
    "those commits shows only if it is large."
)


async def prepared(revisions: Revisions, base: Revision, head: Revision) -> Callable[[], bytes]:
    """Loads what is needed. The function that it returns is for a child process, and gives the stored comparison."""
    store, policy = revisions.store, revisions.policy
    # Leave head out of the history that it is compared with, even if it is the older commit.
    measured = await store.batches([commit for commit in base.ancestors if commit != head.commit])
    results = await load_head(store, [upload for batch in head.batches for upload in batch.results], own_bases=False)
    known = {upload.suite for batches in measured.values() for batch in batches for upload in batch.results}
    names = counterparts(results, known)
    workflows = {workflow_of(name) for name in names.values()}
    past = await load_past(
        store, measured, wanted=lambda suite: workflow_of(suite) in workflows, runs=HISTORY, samples=True
    )
    distances = {commit: distance for distance, commit in enumerate(base.ancestors)}
    sides = StoredSides(results, base.branch, names, base.commit, past=past, distances=distances)

    problems = [problem for batch in head.batches for problem in problems_and_notes(batch)[0]]
    for workflow in sorted({batch.workflow for batch in base.batches if batch.results} - workflows):
        if head.batches:  # else it is only the base of a paired run
            problems.append(f"The workflow `{workflow}` did not measure `{head.name}`, so its benchmarks are left out.")
    notes = [] if policy else [f"`{config.PATH}` has not been read yet, so the default settings apply."]
    if head.commit in distances:
        back = plural(distances[head.commit], "commit")
        notes.append(f"This looks backwards: `{head.name}` is {back} before `{base.name}`.")
    given = ReportInput(
        [sides],
        POLICY.validate_json(policy or "{}"),
        (),
        Context(head.commit, problems=tuple(dict.fromkeys(problems)), notes=tuple(notes)),
        why_no_baseline=f"Neither `{base.name}` nor a commit before it has such results.",
    )
    branch = next((each for each in revisions.branches if each.has(base.commit) and each.has(head.commit)), None)
    paired = [each.name for each in branch.suites or () if each.paired] if branch else []
    timelines = await store.timelines(branch.slot, paired, "whole") if branch else []
    return partial(_compared, given, timelines, base.commit, head.commit)


def _compared(given: ReportInput, blobs: Sequence[bytes], base: str, head: str) -> bytes:
    """A suite whose paired runs lead from one commit to the other is judged by those. Others, as two separate jobs."""
    (sides,), policy = given.sides, given.policy
    share = replace(policy, false_alarms=policy.false_alarms / max(len(sides.head), 1))
    alone: list[Row] = []
    worse: list[Row] = []  # in a suite with a gap, which is compared in both ways
    notes, in_pairs = [], set()
    for timeline in map(history_codec.decode_timeline, blobs):
        for older, newer in (base, head), (head, base):
            if runs := runs_between(timeline, older, newer):
                rows = summed(timeline, older, runs, share, backwards=older == head)
                gap = has_gap(timeline, older, runs)
                notes += [_SUMMED, _GAP] if gap else [_SUMMED]
                if gap and older in timeline.commits:
                    worse += [row for row in rows if row.looks_worse]
                else:
                    alone += rows
                    in_pairs.add(timeline.suite)
    for suites in sides.head, *sides.past.values():
        for suite in in_pairs:
            suites.pop(suite, None)
    for commit in [commit for commit, suites in sides.past.items() if not suites]:
        del sides.past[commit]
    policy = replace(policy, false_alarms=share.false_alarms * max(len(sides.head), 1))
    comparison, context = analyse(replace(given, policy=policy))

    proven = {row.identity for row in comparison.rows if row.verdict == "regressed"}
    by_pairs = {row.identity: row for row in worse if row.verdict == "regressed" or row.identity not in proven}
    separate = (by_pairs.get(row.identity, row) for row in comparison.rows)
    design = comparison.design if comparison.rows or not alone else "paired"
    baselines = [Baseline(base, sides.branch)] if in_pairs else []
    context = replace(
        context,
        baselines=tuple(dict.fromkeys([*baselines, *context.baselines])),
        notes=(*context.notes, *dict.fromkeys(notes)),
    )
    return stored.encode(replace(comparison, design=design, rows=(*alone, *separate), policy=given.policy), context)
