"""Compares two measured commits, by the analysis that a pull request gets. The server asks for it on request."""

from pydantic import TypeAdapter

from bot import config
from bot.analysis import Policy
from bot.analysis.comparison import HISTORY
from bot.report.context import Context
from bot.report.figures import plural
from bot.results.conclude import ReportInput
from bot.results.load import StoredSides, load_head, load_past
from bot.results.revisions import Revision
from bot.results.suite_names import counterparts, workflow_of
from bot.results.troubles import troubles
from bot.store import RepositoryStore

POLICY = TypeAdapter(Policy)


async def input_of(store: RepositoryStore, base: Revision, head: Revision, policy: str | None) -> ReportInput:
    # Head is no part of the history that it is held against, even if it is the older of the two.
    commits = [commit for commit in base.ancestors if commit != head.commit]
    measured = await store.batches(commits)
    results = await load_head(store, [upload for batch in head.batches for upload in batch.results], own_bases=False)
    known = {upload.suite for batches in measured.values() for batch in batches for upload in batch.results}
    names = counterparts(results, known)
    workflows = {workflow_of(name) for name in names.values()}
    past = await load_past(
        store, measured, wanted=lambda suite: workflow_of(suite) in workflows, runs=HISTORY, samples=True
    )
    distances = {commit: distance for distance, commit in enumerate(base.ancestors)}
    sides = StoredSides(results, base.branch, names, base.commit, past=past, distances=distances)

    problems = [problem for batch in head.batches for problem in troubles(batch)[0]]
    for workflow in sorted({batch.workflow for batch in base.batches if batch.results} - workflows):
        problems.append(f"The workflow `{workflow}` did not measure `{head.name}`, so its benchmarks are left out.")
    notes = [] if policy else [f"`{config.PATH}` has not been read yet, so the default settings apply."]
    if head.commit in distances:
        back = plural(distances[head.commit], "commit")
        notes.append(f"This looks backwards: `{head.name}` is {back} before `{base.name}`.")
    return ReportInput(
        [sides],
        POLICY.validate_json(policy or "{}"),
        (),
        Context(head.commit, problems=tuple(dict.fromkeys(problems)), notes=tuple(notes)),
        why_no_baseline=f"Neither `{base.name}` nor a commit before it has such results.",
    )
