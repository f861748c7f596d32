"""Keeps one comment on a pull request current. Its first line says whose it is, and which run wrote it."""

import hashlib
import re

from bot.action import runner
from bot.action.target import Target
from bot.github import GitHubError, NotFound, RateLimited, RepositoryAPI, Unavailable

_MARKER = "<!-- benchwarden "
_WRITTEN_BY = re.compile(r"run (\d{1,20}) attempt (\d{1,5}) -->")


async def keep_current(github: RepositoryAPI, target: Target, name: str, markdown: str, *, create: bool) -> None:
    """Jobs with another `name` have another comment. The job's status doesn't depend on whether this succeeds."""
    if target.pull is None:
        return
    if target.outdated:
        runner.annotate("notice", "The pull request has newer commits, so the comment is left to their run.")
        return
    try:
        try:
            await _write(github, target.pull, target, name, markdown, create=create)
        except (Unavailable, NotFound):  # it may have been posted despite the error, or deleted just now
            await _write(github, target.pull, target, name, markdown, create=create)
    except (GitHubError, RateLimited) as error:
        _report_failure(error, target)


async def bodies(github: RepositoryAPI, number: int, target: Target, name: str) -> list[str]:
    """The job's own comment, and then that of a job which reports for the whole run, as for a fork."""
    own = await github.own_comments(number, _MARKER)
    return [each.body for key in (name, "") for each in own if each.body.startswith(_marker(target, key))]


def _marker(target: Target, name: str) -> str:
    key = hashlib.sha256(f"{target.workflow}/{name}".encode(errors="replace")).hexdigest()[:12]
    return f"{_MARKER}{key} "


async def _write(github: RepositoryAPI, number: int, target: Target, name: str, markdown: str, *, create: bool) -> None:
    marker = _marker(target, name)
    own = await github.own_comments(number, marker)
    stamps = filter(None, (_WRITTEN_BY.match(comment.body, len(marker)) for comment in own))
    if any((int(stamp[1]), int(stamp[2])) > (target.run, target.attempt) for stamp in stamps):
        runner.annotate("notice", "A later run has written the comment, so it is left as it is.")
        return
    body = f"{marker}run {target.run} attempt {target.attempt} -->\n{markdown}"
    await github.keep_one_comment(number, own, body, create=create)


def _report_failure(error: GitHubError | RateLimited, target: Target) -> None:
    if not isinstance(error, GitHubError) or error.status != 403:
        runner.annotate("warning", f"The comment could not be written: {error}. The report is in the job summary.")
    elif target.from_fork:
        runner.annotate(
            "notice",
            "The token of a fork's pull request can't comment, so the report is in the job summary. "
            "`benchwarden init --forks` adds a workflow that can.",
        )
    else:
        runner.annotate(
            "warning",
            "GitHub refused the comment. Give the job `pull-requests: write`, or unlock the conversation. "
            "The report is in the job summary.",
        )
