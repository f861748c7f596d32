"""Says on the check that a job failed too often and was set aside."""

from bot.github import WorkflowRun
from bot.report.markdown.markup import code, prose
from bot.server.jobs import checks
from bot.server.jobs.collect import artifacts_of, is_benchmark_workflow, is_branch_run, wanted
from bot.server.jobs.work import Work
from bot.server.queue import Job
from bot.server.store.records import BRANCH, Outcome


async def post(work: Work, failed: Job, reason: str) -> None:
    if "comment" in failed.arguments:  # only a command failed, and the report is correct
        await work.github.react(failed.arguments["comment"], "confused")
        return
    commit = await _commit_of(work, failed)
    if commit is None:
        return
    summary = (
        f"{prose(reason)}\n\nThe job was set aside as {code(failed.id)}, so this commit's results were not fully "
        "checked. Press **Analyse again**, or ask whoever operates Benchwarden to run `benchwarden jobs retry`.\n"
    )
    for owner in await work.store.checks(commit) or [_likely_owner(work, failed)]:
        async with work.store.lock(owner):
            check = (await work.store.checks(commit)).get(owner)
            awaits_approval = check and check.id and not (check.conclusion or check.held)
            if awaits_approval and "run" not in failed.arguments:  # else the approved run has finished
                continue
            # Our own failure must not turn a failing check into a passing one.
            failing = check and "failure" in (check.conclusion, check.held and check.held.conclusion)
            outcome = Outcome(
                conclusion="failure" if failing else "neutral",
                title="Benchwarden could not finish",
                summary=summary,
                buttons=["rerun"],
            )
            await checks.publish(work, commit, owner, outcome)


def _likely_owner(work: Work, failed: Job) -> str:
    run = WorkflowRun.model_validate(failed.arguments["run"]) if "run" in failed.arguments else None
    on_default = run and is_branch_run(work, run) and run.head_branch == work.repository.default_branch
    return BRANCH if on_default else checks.UNCLAIMED


async def _commit_of(work: Work, failed: Job) -> str | None:
    match failed.arguments:
        case {"run": data}:
            run = WorkflowRun.model_validate(data)
            ours = await is_benchmark_workflow(work, run) or await wanted(work, await artifacts_of(work, run))
            return run.head_sha if ours and not run.awaits_approval else None
        case {"commit": commit}:
            return str(commit)
        case {"key": key}:
            return (await work.store.review(key)).head
    return None
