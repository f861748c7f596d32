"""Receives `/bench` commands and the check's buttons: checks permissions and rate limits, and replies."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from bot.github import GitHubError, tolerating
from bot.model import InputError
from bot.report.markdown.markup import LIMIT, name, prose, size
from bot.server.jobs.branch import update
from bot.server.jobs.commands import handlers, parse
from bot.server.jobs.commands.handlers import HANDLERS, Invocation, Origin
from bot.server.jobs.commands.parse import SlashCommand
from bot.server.jobs.pull_request import review
from bot.server.jobs.work import Work
from bot.server.store.records import BRANCH, number_of, pull_key, queue_key

WINDOW, HOUR = timedelta(minutes=10), timedelta(hours=1)
PER_USER = 20  # comments with commands, in each window and repository
FROM_OUTSIDERS = 60  # per hour, from all people without write access; GitHub allows the App 500 posts an hour

# Takes the number of the pull request or issue, and whether the sender has write access. Returns the reply.
Answer = Callable[[Work, int, Origin, bool], Awaitable[str]]

HELP = """\
| Command | Does |
|---|---|
| `/bench rerun` | Fetches and analyses again, with no CI minutes. Takes `base=<ref>` and `min-change=5%`. |
| `/bench confirm` | Re-runs the workflow, and adds the new measurement to the evidence. |
| `/bench accept [pattern] <reason>` | Records a regression as intended, and turns the check green. |
| `/bench revoke` | Undoes that. |
| `/bench explain <benchmark>` | Shows the samples, history, test and floor behind a verdict. |
| `/bench help` | Shows this list. |

These need write access. The pull request's author may also use plain `rerun`, `explain` and `help`.
"""


async def commented(work: Work, number: int, comment: int, user: str, body: str, written: datetime | None) -> None:
    if commands := await work.compute(parse.parse, body):
        origin = Origin(f"comment-{comment}", user, comment=comment, written=written)
        await _handle(work, number, origin, partial(_on_pull, commands))


async def commented_on_issue(work: Work, number: int, comment: int, user: str, body: str) -> None:
    if commands := await work.compute(parse.parse, body):
        origin = Origin(f"comment-{comment}", user, comment=comment)
        await _handle(work, number, origin, partial(handlers.answer_on_issue, commands))


async def pressed(work: Work, commit: str, owner: str | None, button: str, user: str) -> None:
    """Without `owner`, the whole check suite was re-run."""
    for each in [owner] if owner else list(await work.store.checks(commit)):
        if number := number_of(each):
            origin = Origin(f"press-{work.job.id}-{number}", user, commit=commit)
            await _handle(work, number, origin, partial(_on_pull, [SlashCommand(button)]))
        elif not await work.github.can_write(user):
            return
        elif each == BRANCH:
            await update.update(work, commit)
        elif each == queue_key(commit):
            work.rereads_runs = True
            await review.report(work, each)
        else:
            for run in await work.github.runs(head_sha=commit, status="completed"):
                await work.enqueue("workflow_finished", run=run)


async def _handle(work: Work, number: int, origin: Origin, answer: Answer) -> None:
    request_id, user, comment = origin.id, origin.user, origin.comment
    if await work.store.is_answered(request_id):
        return
    place = await work.store.count_command(f"user:{user}", request_id, WINDOW)
    if place > PER_USER + 1:
        return
    can_write = await work.github.can_write(user)
    if not can_write and await work.store.count_command("outsiders", request_id, HOUR) > FROM_OUTSIDERS:
        return
    await _react(work, comment, "eyes")

    async with work.store.lock(pull_key(number)):
        if await work.store.is_answered(request_id):
            return
        await work.remember()
        if place > PER_USER:
            reply = f"That is over {PER_USER} commands in ten minutes, so {name(user)} is ignored for a while."
        else:
            reply = await answer(work, number, origin, can_write)
        marker = f"<!-- benchwarden: {request_id} -->"
        if not reply:
            await _react(work, comment, "+1")
        elif not await work.github.own_comments(number, marker):  # from an earlier try, or from before a restore
            with tolerating(403):  # a locked conversation
                await work.github.add_comment(number, f"{marker}\n{reply}")
        await work.store.mark_answered(request_id)


def _joined(replies: Sequence[str]) -> str:
    kept: list[str] = []
    for reply in filter(None, dict.fromkeys(replies)):
        fits = size("\n\n".join([*kept, reply])) <= LIMIT
        kept.append(reply if fits else "A further answer didn't fit. Ask for it in a comment of its own.")
    return "\n\n".join(kept)


async def _react(work: Work, comment: int | None, reaction: str) -> None:
    if comment:
        with suppress(GitHubError):  # the comment may be deleted already, and a reaction is not essential
            await work.github.react(comment, reaction)


async def _on_pull(commands: Sequence[SlashCommand], work: Work, number: int, origin: Origin, can_write: bool) -> str:
    invocation = Invocation(origin, await work.github.pull(number), can_write)
    return _joined([await _answer(work, invocation, command) for command in commands])


async def _answer(work: Work, invocation: Invocation, command: SlashCommand) -> str:
    harmless = command.name not in ("confirm", "accept", "revoke") and not (
        command.name == "rerun" and command.argument
    )
    if not invocation.can_write and not (harmless and invocation.origin.user == invocation.pull.author):
        who = "write access to this repository" + (", or to be this pull request's author" if harmless else "")
        what = f"`/bench {command.name}`" if command.name in (*HANDLERS, "help") else "`/bench`"
        options = " with options" if command.name == "rerun" and command.argument else ""
        return f"{name(invocation.origin.user)} can't use {what}{options}: that takes {who}. Ask a maintainer."
    if command.name not in HANDLERS:
        return HELP if command.name == "help" else f"{name(command.name, 40)} is not a command.\n\n{HELP}"
    try:
        if invocation.pull.state != "open":
            raise InputError("This pull request is closed, so its report no longer changes.")
        if invocation.origin.commit not in (None, invocation.pull.head_sha):
            raise InputError("That check belongs to an earlier push. Use the one on the latest commit.")
        return await HANDLERS[command.name](work, invocation, command.argument)
    except InputError as error:
        return prose(str(error))
