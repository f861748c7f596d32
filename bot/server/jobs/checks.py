"""Keeps one check run for each commit and owner. The owner is a review's key, `BRANCH`, or "branch/NAME".

Of the checks with one name on a commit, GitHub shows and counts only the one that was created last.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from bot.github import NotFound
from bot.server.jobs.work import Work
from bot.server.store.records import BRANCH, Check, Conclusion, Outcome

NAME = "Benchwarden"
UNCLAIMED = "unclaimed"  # the owner of a check whose job failed before it knew the real owner
BUTTONS = {
    "rerun": {"label": "Analyse again", "description": "Uses no CI minutes"},
    "confirm": {"label": "Measure again", "description": "Re-runs the workflow for more evidence"},
    "accept": {"label": "Accept", "description": "Records the regression as intended"},
}
_Annotation: TypeAlias = Mapping[str, str | int]
_BEST_FIRST: tuple[Conclusion | None, ...] = ("success", "neutral", None, "failure")  # None is still running


def name_of(owner: str) -> str:
    """A branch's commit can also be a pull request's head. So its check needs another name than the required one."""
    kind, _, branch = owner.partition("/")
    return f"{NAME} ({branch or 'default branch'})" if kind == BRANCH else NAME


async def publish(work: Work, commit: str, owner: str, outcome: Outcome, *, waiting: str | None = None) -> None:
    """The caller holds the owner's lock. With `waiting` as its title, a check that has not ended stays running."""
    check = await _check_of(work, commit, owner)
    url = outcome.url or _on_github(work, commit, owner)
    if waiting and check.conclusion is None:
        # Stored first: whatever happens next, `release` can end the check.
        check.held = outcome
        await work.store.save_check(commit, owner, check)
        fields = _fields(owner, waiting, outcome.summary, url) | {"status": "in_progress"}
    else:
        check.conclusion, check.held = outcome.conclusion, None
        fields = _fields(owner, outcome.title, outcome.summary, url)
        actions = [{"identifier": each, **BUTTONS[each]} for each in outcome.buttons]
        fields |= {"status": "completed", "conclusion": outcome.conclusion, "actions": actions}
    await _write(work, commit, owner, check, fields, () if check.held else outcome.annotations)


async def keep_pending(work: Work, commit: str, owner: str, title: str, summary: str) -> None:
    """Keep the check pending with no deadline, since even a `neutral` conclusion would satisfy a required check."""
    check = await _check_of(work, commit, owner)
    if check.conclusion == "failure":
        return
    if check.conclusion:
        check = Check()  # GitHub doesn't promise that an ended check can be started again
    check.held = None
    fields = _fields(owner, title, summary, _on_github(work, commit, owner))
    await _write(work, commit, owner, check, fields | {"status": "queued"})


async def release(work: Work, commit: str, owner: str) -> None:
    """End the check if it is still running, with what was known when it began to wait."""
    check = (await work.store.checks(commit)).get(owner)
    if check and check.held:
        await publish(work, commit, owner, check.held)


async def _check_of(work: Work, commit: str, owner: str) -> Check:
    checks = await work.store.checks(commit)
    check = checks.get(owner) or checks.get(UNCLAIMED)
    if check and check.id is None:  # we asked GitHub to create one, and the reply was lost
        check.id = await work.github.own_check(commit, name_of(owner), owner)
    check = check or Check()
    if owner not in checks:
        await work.store.save_check(commit, owner, check)
        if UNCLAIMED in checks:
            await work.store.drop_check(commit, UNCLAIMED)
    return check


async def _write(
    work: Work,
    commit: str,
    owner: str,
    check: Check,
    fields: Mapping[str, Any],
    annotations: Sequence[_Annotation] = (),
) -> None:
    rivals = await _checks_of_other_pulls(work, commit, owner)
    if check.id and any((other.id or 0) > check.id for other in rivals.values()):
        check.id = None  # GitHub would go on showing the other, newer check
    if check.id:
        try:
            await work.github.edit_check(check.id, {"name": name_of(owner), **_annotated(fields, annotations, check)})
        except NotFound:  # checks expire
            check.id = None
    if check.id is None:
        check.annotated = []
        check.id = await work.github.add_check(commit, name_of(owner), _annotated(fields, annotations, check))
    await work.store.save_check(commit, owner, check)
    # Read again, since the other pull request's job holds another lock. The worse check is recreated, so it is shown.
    for key, other in (await _checks_of_other_pulls(work, commit, owner)).items():
        (hidden_key, hidden), (_, shown) = sorted([(owner, check), (key, other)], key=lambda each: each[1].id or 0)
        if _BEST_FIRST.index(hidden.conclusion) > _BEST_FIRST.index(shown.conclusion):
            await work.enqueue("report", key=hidden_key)


async def _checks_of_other_pulls(work: Work, commit: str, owner: str) -> dict[str, Check]:
    """The checks of other pull requests with the same head. They share the name that branches require."""
    pulls = {key: check for key, check in (await work.store.checks(commit)).items() if key.startswith("pull/")}
    return {key: check for key, check in pulls.items() if key != owner and owner in pulls and check.id}


def _on_github(work: Work, commit: str, owner: str) -> str | None:
    """For a check that has no page of ours. Without any address, its link would lead to the App's home page."""
    site = work.repository.html_url
    return (f"{site}/{owner}" if owner.startswith("pull/") else f"{site}/commit/{commit}") if site else None


def _fields(owner: str, title: str, summary: str, url: str | None) -> dict[str, Any]:
    # For a fork, GitHub's events name neither the pull request nor the branch, so `external_id` has to.
    fields: dict[str, Any] = {"external_id": owner, "output": {"title": title, "summary": summary}}
    return fields | {"details_url": url} if url else fields


def _annotated(fields: Mapping[str, Any], annotations: Sequence[_Annotation], check: Check) -> Mapping[str, Any]:
    """The fields, with the annotations that the check doesn't have yet. Adds those to `check.annotated`."""
    by_place = {f"{each['path']}:{each['start_line']}": each for each in annotations}
    new = {place: each for place, each in by_place.items() if place not in check.annotated}
    check.annotated += new
    return {**fields, "output": {**fields["output"], "annotations": [*new.values()]}} if new else fields
