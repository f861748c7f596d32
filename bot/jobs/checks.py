"""Keeps one check run for each commit and owner. The owner is a review's key, or `BRANCH`."""

from collections.abc import Iterable
from typing import Any

from bot.github import NotFound
from bot.jobs.runtime.work import Work
from bot.store.records import Check, Outcome

NAME = "Benchwarden"
BRANCH = "branch"
UNCLAIMED = "unclaimed"  # made by a job that failed before it knew whose it was
BUTTONS = {
    "rerun": ("Analyse again", "Uses no CI minutes"),
    "confirm": ("Measure again", "Re-runs the workflow for more evidence"),
    "accept": ("Accept", "Records the regression as intended"),
}


async def publish(work: Work, commit: str, owner: str, outcome: Outcome, *, waiting: str | None = None) -> None:
    """The caller holds the owner's lock. With `waiting` as its title, a check that has not ended stays running."""
    checks = await work.store.checks(commit)
    check = checks.get(owner) or checks.get(UNCLAIMED)
    if check is None:
        check = Check()
        await work.store.save_check(commit, owner, check)
    elif check.id is None:  # we asked GitHub to create one, and the reply was lost
        check.id = await work.github.own_check(commit, NAME, owner)

    if waiting and check.conclusion is None:
        # Stored first: whatever happens next, `release` can end the check.
        check.held = outcome
        await work.store.save_check(commit, owner, check)
        await _write(work, commit, check, _fields(owner, outcome, waiting))
    else:
        await _write(work, commit, check, _fields(owner, outcome, None))
        check.conclusion, check.held = outcome.conclusion, None
    await work.store.save_check(commit, owner, check)
    if owner not in checks and UNCLAIMED in checks:
        await work.store.drop_check(commit, UNCLAIMED)


async def release(work: Work, commit: str, owner: str) -> None:
    """End the check if it is still running, with what was known when it began to wait."""
    check = (await work.store.checks(commit)).get(owner)
    if check and check.held:
        await publish(work, commit, owner, check.held)


async def _write(work: Work, commit: str, check: Check, fields: dict[str, Any]) -> None:
    if check.id:
        try:
            await work.github.edit_check(check.id, fields)
            return
        except NotFound:
            pass  # checks expire
    check.id = await work.github.add_check(commit, NAME, fields)


def _fields(owner: str, outcome: Outcome, waiting: str | None) -> dict[str, Any]:
    # For a fork, GitHub's events name neither the pull request nor the branch, so `external_id` has to.
    fields: dict[str, Any] = {"external_id": owner, "output": {"title": waiting or outcome.title}}
    fields["output"]["summary"] = outcome.summary
    if outcome.url:
        fields["details_url"] = outcome.url
    if waiting:
        return fields | {"status": "in_progress"}
    return fields | {"status": "completed", "conclusion": outcome.conclusion, "actions": _actions(outcome.buttons)}


def _actions(buttons: Iterable[str]) -> list[dict[str, str]]:
    return [{"identifier": each, "label": BUTTONS[each][0], "description": BUTTONS[each][1]} for each in buttons]
