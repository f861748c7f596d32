"""What each `/bench` command does. Each returns its reply, which is empty if the updated report is enough."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.github import Pull
from bot.model import InputError
from bot.report.markdown import explanation
from bot.report.markdown.markup import name, prose
from bot.server.jobs.branch import issue_states
from bot.server.jobs.commands import parse
from bot.server.jobs.commands.parse import SlashCommand
from bot.server.jobs.pull_request import gather, head_runs, remeasure, review
from bot.server.jobs.pull_request.gather import CurrentReview
from bot.server.jobs.work import Work
from bot.server.results import conclude
from bot.server.results.revisions import name_in
from bot.server.store.records import Acceptance, Finding, Options, pull_key

MAX_ACCEPTANCES = 20
BUTTON_REASON = "accepted with the check's button"
_REF = re.compile(r"(?!\.|.*\.\.)[^\s`]{1,200}")
HELP_ON_ISSUES = (
    "This issue closes by itself once the benchmarks have recovered. If the change is intended, someone with write "
    "access can close it, or comment `/bench accept <reason>`, and the new level stands for all its benchmarks. "
    "The other commands work only on pull requests."
)


@dataclass(frozen=True)
class Origin:
    """A comment, or the press of a button."""

    id: str
    user: str
    comment: int | None = None
    written: datetime | None = None
    commit: str | None = None  # of the check whose button was pressed


@dataclass(frozen=True)
class Invocation:
    origin: Origin
    pull: Pull
    can_write: bool

    @property
    def key(self) -> str:
        return pull_key(self.pull.number)


async def _current(work: Work, invocation: Invocation) -> CurrentReview:
    current = await review.catch_up(work, await work.store.review(invocation.key), invocation.pull)
    if current is None:
        raise InputError(
            "The latest commit has no benchmark results, or they have expired. "
            "The report will follow when its workflow finishes, or after another push."
        )
    return current


async def _rerun(work: Work, invocation: Invocation, argument: str) -> str:
    base, min_change = parse.rerun_options(argument)
    base = base and name_in(base)
    commit = await work.github.commit(base) if base and _REF.fullmatch(base) else None
    if base and not commit:
        raise InputError("That base is no branch, tag or commit of this repository.")
    work.rereads_runs = True
    current = await _current(work, invocation)
    if argument:
        base_sha = commit.sha if commit else None
        current.review.options = Options(
            user=invocation.origin.user, base=base, base_sha=base_sha, min_change=min_change
        )
    elif invocation.can_write:
        current.review.options = None
    await review.publish(work, current)
    return ""


async def _confirm(work: Work, invocation: Invocation, argument: str) -> str:
    current = await _current(work, invocation)
    if remeasure.awaited(current.review):
        return "It is being measured again already. The report will be updated when that ends."
    pending = {run.id for run in current.unfinished}
    batches = [batch for batch in head_runs.counted(current.review) if batch.run not in pending]
    refusals = await remeasure.measure_again(work, current.review, [b for b in batches if b.results] or batches)
    await review.publish(work, current)
    return "\n\n".join(map(prose, refusals))


async def _accept(work: Work, invocation: Invocation, argument: str) -> str:
    stored, origin = await work.store.review(invocation.key), invocation.origin
    # A restored Redis may have lost the report, and an attempt to make it again may have failed half-way.
    if stored.head is None or not (stored.findings or await work.store.reports.get(invocation.key)):
        await _republish(work, invocation, "")
        stored = await work.store.review(invocation.key)
    # Webhooks can come late. What is accepted must be the report that the person saw.
    if origin.comment and origin.comment < stored.revoked:
        return ""
    if origin.written and stored.since and origin.written < stored.since:
        raise InputError("A newer push was measured after that comment was written. Read its report, and accept again.")
    acceptance_id = f"{origin.id} {argument[:100]}"
    if not any(acceptance.id == acceptance_id for acceptance in stored.acceptances):
        if not stored.findings:
            raise InputError("The report has no regression to accept.")
        if origin.comment:
            verdicts = await work.store.verdicts(invocation.key)
            findings, reason = await work.compute(_chosen, argument[:1000], stored.findings, verdicts)
        else:
            findings, reason = stored.findings, BUTTON_REASON
        acceptance = Acceptance(
            id=acceptance_id, comment=origin.comment, user=origin.user, reason=reason, findings=findings
        )
        stored.acceptances = [*stored.acceptances, acceptance][-MAX_ACCEPTANCES:]
        await work.store.save_review(stored)
    return await _republish(work, invocation, "Accepted. It will apply once the latest commit has been measured.")


def _chosen(argument: str, findings: Sequence[Finding], verdicts: bytes | None) -> tuple[list[Finding], str]:
    """The findings that a written `accept` is about, and its reason."""
    benchmarks = [*(row[:3] for row in conclude.read_verdicts(verdicts)), *(each.identity for each in findings)]
    pattern, reason = parse.accept_arguments(argument, benchmarks)
    chosen = [each for each in findings if pattern is None or parse.pattern_fits(pattern, each.identity)]
    if not chosen:
        raise InputError(
            f"No regression matches `{pattern}`. If that word begins the reason, write `/bench accept * <reason>`."
        )
    if not reason:
        raise InputError("Give a reason, for whoever reads this later: `/bench accept [pattern] <reason>`.")
    return chosen, reason


async def _revoke(work: Work, invocation: Invocation, argument: str) -> str:
    stored, comment = await work.store.review(invocation.key), invocation.origin.comment or 0
    had_some = bool(stored.acceptances)
    stored.acceptances = [acceptance for acceptance in stored.acceptances if (acceptance.comment or 0) > comment]
    stored.revoked = max(stored.revoked, comment)
    await work.store.save_review(stored)
    reply = await _republish(work, invocation, "Revoked. It will apply once the latest commit has been measured.")
    return reply if had_some else "Nothing is accepted on this pull request."


async def _republish(work: Work, invocation: Invocation, if_unmeasured: str) -> str:
    current = await review.catch_up(work, await work.store.review(invocation.key), invocation.pull)
    if current is None:
        return if_unmeasured
    await review.publish(work, current)
    return ""


async def _explain(work: Work, invocation: Invocation, argument: str) -> str:
    given = await gather.input_of(work, await _current(work, invocation))
    return await work.compute(_explanation, given, parse.unquoted(argument[:1000]) or "*")


HANDLERS: dict[str, Callable[[Work, Invocation, str], Awaitable[str]]] = {
    "rerun": _rerun,
    "confirm": _confirm,
    "accept": _accept,
    "revoke": _revoke,
    "explain": _explain,
}


def _explanation(given: conclude.ReportInput, pattern: str) -> str:
    """Runs in a child process."""
    comparison, context = conclude.analyse(given)
    rows = [row for row in comparison.rows if parse.pattern_fits(pattern, row.identity)]
    rows = rows or [row for row in comparison.rows if pattern.casefold() in row.name.casefold()]
    return explanation.explain(rows, comparison, context)


async def answer_on_issue(
    commands: Sequence[SlashCommand], work: Work, number: int, origin: Origin, can_write: bool
) -> str:
    reason = next((command.argument for command in commands if command.name == "accept"), None)
    if reason is None:
        return HELP_ON_ISSUES
    if not can_write:
        return f"{name(origin.user)} can't use `/bench accept`: that takes write access. Ask a maintainer."
    if not reason:
        return "Give a reason, for whoever reads this later: `/bench accept <reason>`."
    if await work.github.issue_is_open(number):
        await work.github.edit_issue(number, state="closed", state_reason="not_planned")
    await issue_states.changed(work, number)
    return f"Accepted by {name(origin.user)}. The new level stands for all of this issue's benchmarks."
