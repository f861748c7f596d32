"""What each `/bench` command does. Each returns its reply, which is empty where the updated report says it all."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.github import Pull
from bot.jobs import confirming, heads, judgement, review, syntax
from bot.jobs.review import Standing
from bot.jobs.work import Work
from bot.model import InputError
from bot.report.markup import prose
from bot.store.records import Consent, Options

MAX_CONSENTS = 20


@dataclass(frozen=True)
class Request:
    id: str
    user: str
    pull: Pull
    can_write: bool
    commit: str | None  # of the check whose button was pressed

    @property
    def key(self) -> str:
        return review.pull_key(self.pull.number)


async def _standing(work: Work, request: Request, *, afresh: bool = False) -> Standing:
    standing = await review.catch_up(work, await work.store.review(request.key), request.pull, afresh=afresh)
    if standing is None:
        raise InputError(
            "No finished workflow has benchmark results for the latest commit. The report will follow when one does."
        )
    return standing


async def _rerun(work: Work, request: Request, argument: str) -> str:
    base, min_change = syntax.rerun_options(argument)
    commit = (
        await work.github.commit(base) if base and re.fullmatch(r"[^\s`]{1,200}", base) and ".." not in base else None
    )
    if base and not commit:
        raise InputError("That base is no branch, tag or commit of this repository.")
    standing = await _standing(work, request, afresh=True)
    if argument:
        base_sha = commit.sha if commit else None
        standing.review.options = Options(user=request.user, base=base, base_sha=base_sha, min_change=min_change)
    elif request.can_write:
        standing.review.options = None
    await review.publish(work, standing)
    return ""


async def _confirm(work: Work, request: Request, argument: str) -> str:
    standing = await _standing(work, request)
    if confirming.awaited(standing.review):
        return "It is being measured again already. The report will be updated when that ends."
    batches = heads.counted(standing.review)
    refusals = await confirming.measure_again(work, standing.review, [b for b in batches if b.results] or batches)
    await review.publish(work, standing)
    return "\n\n".join(map(prose, refusals))


async def _accept(work: Work, request: Request, argument: str) -> str:
    # What is accepted is the report that the person saw, even if a newer push has been measured since.
    stored = await work.store.review(request.key)
    if not any(consent.id == f"{request.id} {argument}" for consent in stored.consents):
        rows = await work.compute(judgement.read_verdicts, await work.store.verdicts(request.key))
        benchmarks = [*(row[:3] for row in rows), *(finding.identity for finding in stored.findings)]
        pattern, reason = syntax.accept_arguments(argument[:1000], benchmarks)
        findings = [each for each in stored.findings if pattern is None or syntax.names(pattern, each.identity)]
        if not stored.findings:
            raise InputError("The report has no regression to accept.")
        if not findings:
            raise InputError(
                f"No regression matches `{pattern}`. If that word begins the reason, write `/bench accept * <reason>`."
            )
        if not reason:
            raise InputError("Give a reason, for whoever reads this later: `/bench accept [pattern] <reason>`.")
        consent = Consent(id=f"{request.id} {argument}", user=request.user, reason=reason, findings=findings)
        stored.consents = [*stored.consents, consent][-MAX_CONSENTS:]
        await work.store.save_review(stored)
    return await _republish(work, request, "Accepted. It will apply to the report on the latest commit.")


async def _revoke(work: Work, request: Request, argument: str) -> str:
    stored = await work.store.review(request.key)
    had_some, stored.consents = bool(stored.consents), []
    await work.store.save_review(stored)
    reply = await _republish(work, request, "Revoked. It will apply to the report on the latest commit.")
    return reply if had_some else "Nothing is accepted on this pull request."


async def _republish(work: Work, request: Request, if_unmeasured: str) -> str:
    standing = await review.catch_up(work, await work.store.review(request.key), request.pull)
    if standing is None:
        return if_unmeasured
    await review.publish(work, standing)
    return ""


async def _explain(work: Work, request: Request, argument: str) -> str:
    case = await review.case_of(work, await _standing(work, request))
    return await work.compute(judgement.explain, case, syntax.unquoted(argument[:1000]) or "*")


ACTIONS: dict[str, Callable[[Work, Request, str], Awaitable[str]]] = {
    "rerun": _rerun,
    "confirm": _confirm,
    "accept": _accept,
    "revoke": _revoke,
    "explain": _explain,
}
