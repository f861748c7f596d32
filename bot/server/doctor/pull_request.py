"""`benchwarden doctor OWNER/REPO#12`: what the App finds for a pull request, and what it would post."""

from collections.abc import AsyncIterator, Iterator

from bot import config
from bot.github import Artifact, NotFound, Pull, WorkflowRun, newest_of_each_name
from bot.model import InputError
from bot.report.words.figures import plural
from bot.server.doctor.diagnosis import Diagnosis
from bot.server.jobs import collect
from bot.server.jobs.pull_request import gather, head_runs, review
from bot.server.jobs.pull_request.gather import CurrentReview
from bot.server.jobs.pull_request.plan import APPROVE, Plan, decide
from bot.server.jobs.work import DryRun, Work
from bot.server.results.load import StoredSides
from bot.server.store.records import Batch, Upload, pull_key


async def examine(real: Work, number: int) -> AsyncIterator[Diagnosis]:
    """Yields each diagnosis at once, so that it is still shown if a later request to GitHub fails."""
    work = DryRun(real)
    work.rereads_runs = True  # no webhook says which run has results, so check all of them
    try:
        pull = await work.github.pull(number)
    except NotFound:
        raise InputError(f"{work.repository.full_name} has no pull request #{number}.") from None
    fork = ", from a fork" if pull.source != work.repository.id else ""
    yield Diagnosis("ok", "Pull request", f"{pull.head_sha[:7]} of {pull.head_branch}{fork}, into {pull.base_branch}.")
    if pull.state != "open":
        yield Diagnosis("note", "Pull request", "It is closed, so the App leaves it alone. Below, it counts as open.")
        pull = pull.model_copy(update={"state": "open"})
    await work.config()
    for mistake in work.config_mistakes:
        yield Diagnosis("note", "Config", mistake)

    stored = await work.store.review(pull_key(number))
    current = await gather.current(work, stored, pull)
    async for diagnosis in _runs(work, pull, current):
        yield diagnosis
    plan = None
    if current.review.batches:
        if stored.head != pull.head_sha:
            remedy = "See whether its webhook arrived: run `benchwarden doctor` alone, and `benchwarden jobs list`."
            yield Diagnosis("note", "Server", "It has not reported on this commit.", remedy)
        given = await gather.linked_input_of(work, current)
        for sides in given.sides:
            for diagnosis in _bases(sides):
                yield diagnosis
        plan = await decide(work, current, given)
    if not any(batch.results for batch in current.review.batches.values()):
        yield Diagnosis("fault", "Results", "None were read for this commit.")
    has_comment = bool(plan and plan.comments and await work.github.own_comments(number, review.MARKER))
    setting = (await work.config()).comment
    for diagnosis in _posts(plan, setting, has_comment=has_comment) if plan else _no_report(current):
        yield diagnosis


async def _runs(work: Work, pull: Pull, current: CurrentReview) -> AsyncIterator[Diagnosis]:
    runs = await work.github.runs(head_sha=pull.head_sha, pages=head_runs.PAGES)
    if not runs:
        remedy = "Check the workflow's `on:` and `paths`. A pull request with a merge conflict starts no workflow."
        yield Diagnosis("note", "Run", "GitHub lists none for this commit.", remedy)
    batches = current.review.batches
    counted = {batch.run for batch in head_runs.counted(current.review)}
    for run in reversed(runs):
        what = f"{run.workflow} (run {run.id}, attempt {run.run_attempt}, {run.event}): {run.conclusion or run.status}."
        if reason := await _why_skipped(work, run, pull):
            yield Diagnosis("note", "Run", what, reason)
            continue
        if run.id in counted:
            yield Diagnosis("ok" if run.conclusion == "success" else "note", "Run", what)
        elif run.id in batches:
            yield Diagnosis("note", "Run", what, "Passed over: another run of this workflow counts for this commit.")
        elif await collect.is_benchmark_workflow(work, run):
            yield Diagnosis("note", "Run", what, "Passed over: some of this commit's results have expired.")
        else:
            yield Diagnosis("note", "Run", what, "Passed over: it has no results, and is no known benchmark workflow.")
        async for diagnosis in _artifacts(work, run, batches.get(run.id)):
            yield diagnosis


async def _why_skipped(work: Work, run: WorkflowRun, pull: Pull) -> str | None:
    if not head_runs.belongs_to(run, pull):
        return f"Passed over: it is not this pull request's run (it ran for {run.source_name}:{run.head_branch})."
    if not await collect.is_allowed(work, run):
        return f"Passed over: `workflows` in {config.PATH} doesn't list it."
    if run.awaits_approval:
        return "Someone with write access must approve it."
    return None if run.finished else "It has not finished."


async def _artifacts(work: Work, run: WorkflowRun, batch: Batch | None) -> AsyncIterator[Diagnosis]:
    artifacts = await work.github.artifacts(run.id)
    wanted = await collect.wanted(work, artifacts)
    newest = newest_of_each_name(wanted)
    uploads = {upload.id: upload for upload in batch.uploads} if batch else {}
    if not artifacts and batch:
        yield Diagnosis("note", "  Artifact", "GitHub lists none.")
    for artifact in artifacts:
        if upload := uploads.pop(str(artifact.id), None):
            yield _upload(upload, "")
        elif artifact not in wanted:
            patterns = ", ".join((await work.config()).artifacts)
            yield _passed_over(artifact, f"its name doesn't fit `artifacts` in the config ({patterns})")
        elif artifact not in newest:
            yield _passed_over(artifact, "a later attempt replaced it")
        elif artifact.expired:
            yield _passed_over(artifact, "it has expired")
        else:
            yield _passed_over(artifact, "the run is past the limits" if uploads or batch else "it holds no results")
    for upload in uploads.values():
        yield _upload(upload, " (kept from before; GitHub no longer lists it)")


def _passed_over(artifact: Artifact, reason: str) -> Diagnosis:
    return Diagnosis("note", "  Artifact", f"{artifact.name}: passed over, since {reason}.")


def _upload(upload: Upload, aside: str) -> Diagnosis:
    if upload.problem:
        return Diagnosis("note" if upload.foreign else "fault", "  Artifact", upload.problem)
    sides = ", for base and head" if upload.both_sides else ""
    commit = f"They record the commit {upload.commit[:7]}." if upload.commit else "They record no commit."
    read = f"{plural(upload.benchmarks, 'result')}{sides}, as the suite {upload.suite}"
    return Diagnosis("ok", "  Artifact", f"{upload.artifact}{aside}: {read}. {commit}")


def _bases(sides: StoredSides) -> Iterator[Diagnosis]:
    if sides.base is None:
        yield Diagnosis("ok", "Base", f"In the results themselves, for {', '.join(sides.head)}.")
        return
    chosen = f"{sides.base[:7]} on {sides.branch}: {sides.chosen_as}."
    if sides.approximate:
        yield Diagnosis("note", "Base", chosen, "To make it exact, write `git rev-parse HEAD` to commit.txt.")
    else:
        yield Diagnosis("ok", "Base", chosen)
    for suite in sides.head:
        commits = [commit for commit, suites in sides.past.items() if sides.names.get(suite, suite) in suites]
        if not commits:
            remedy = f"The workflow must also run, and succeed, on pushes to {sides.branch}."
            yield Diagnosis("fault", "  Baseline", f"{suite} has no results there, nor at earlier commits.", remedy)
            continue
        distance = sides.distances[commits[0]]
        where = f"{commits[0][:7]}, {plural(distance, 'commit')} back" if distance else "that commit"
        history = plural(len(commits) - 1, "earlier commit")
        yield Diagnosis("ok", "  Baseline", f"{suite} has results at {where}, and at {history}.")


def _no_report(current: CurrentReview) -> Iterator[Diagnosis]:
    if current.approval_notice:
        yield Diagnosis("ok", "Check", f"pending: {APPROVE}", quotation=current.approval_notice)
    else:
        yield Diagnosis("note", "Check", "It would post none.")
    yield Diagnosis("note", "Comment", "It would post none.")


def _posts(plan: Plan, setting: str, *, has_comment: bool) -> Iterator[Diagnosis]:
    if plan.reruns:
        yield Diagnosis("ok", "Re-run", f"It would ask for {plural(len(plan.reruns), 're-run')}, as `confirm` is on.")
    comments = plan.comments and (has_comment or plan.creates_comment)
    title = f"pending: {plan.waiting}" if plan.waiting else f"{plan.check.conclusion}: {plan.check.title}"
    yield Diagnosis("ok", "Check", title, quotation="" if comments else plan.check.summary)
    if comments:
        verb = "change its comment to this" if has_comment else "post this"
        yield Diagnosis("ok", "Comment", f"It would {verb}:", quotation=review.comment_body(plan))
    else:
        why = f" The config has `comment: {setting}`." if setting != "always" else ""
        yield Diagnosis("note", "Comment", f"It would post none.{why}")
