"""A review's second step: what to write. `doctor` shows this, and the App carries it out."""

from dataclasses import dataclass
from datetime import UTC, datetime

from bot.report.words.causes import Annotation
from bot.server.jobs.pull_request import head_runs, remeasure
from bot.server.jobs.pull_request.gather import CurrentReview
from bot.server.jobs.work import Work
from bot.server.results import conclude
from bot.server.results.conclude import Report, ReportInput
from bot.server.store.records import Batch, Outcome

APPROVE = "Waiting for a maintainer to approve the workflow"


@dataclass(frozen=True)
class Plan:
    report: Report
    check: Outcome
    waiting: str | None  # the check's title while it must not end
    comments: bool  # whether an existing comment is updated
    creates_comment: bool
    reruns: list[Batch]  # to confirm a suspected regression


async def decide(work: Work, current: CurrentReview, given: ReportInput) -> Plan:
    review, config = current.review, await work.config()
    report = await work.compute(conclude.judge, given)
    reruns = remeasure.unconfirmed(review, head_runs.counted(review), report.worse_suites) if config.confirm else []
    measuring_again = bool(reruns or remeasure.awaited(review))
    buttons = ["rerun", "confirm", *(["accept"] if report.worse_suites else [])]
    check = Outcome(
        conclusion=report.decision.conclusion,
        title=report.title + ("; the config has a mistake" if work.config_mistakes else ""),
        summary=report.summary,
        url=given.context.page_url,
        buttons=buttons if current.pull else [],
        annotations=[*map(_for_check, report.annotations)],
    )
    waiting = _waiting(current, report, measuring_again=measuring_again)
    comments = bool(current.pull) and config.comment != "never"
    # A report is incomplete while results are still to come. That alone is no reason for a new comment.
    news = report.decision.news and not measuring_again and (not waiting or bool(report.findings))
    creates = any(batch.uploads for batch in review.batches.values()) and (config.comment == "always" or news)
    return Plan(report, check, waiting, comments, creates, reruns)


def _waiting(current: CurrentReview, report: Report, *, measuring_again: bool) -> str | None:
    proven, deadline = report.decision.state == "regressed", current.review.deadline
    if current.approval_notice:  # the config's `wait` doesn't apply while a maintainer has yet to approve
        return None if proven and report.decision.blocks else APPROVE
    if deadline and deadline <= datetime.now(UTC):
        return None
    if measuring_again:
        return "Measuring again, to be sure"
    return "Waiting for the other benchmark workflows" if current.unfinished and not proven else None


def _for_check(annotation: Annotation) -> dict[str, str | int]:
    return {
        "path": annotation.path,
        "start_line": annotation.line,
        "end_line": annotation.line,
        "annotation_level": "warning",
        "title": annotation.title,
        "message": annotation.message,
    }
