"""Runs one job, and decides whether to retry it if it fails."""

import logging
import random
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from pydantic import validate_call
from redis.exceptions import OutOfMemoryError, RedisError

from bot.github import GitHubError, RateLimited, Unavailable, Uninstalled
from bot.model import InputError
from bot.server import telemetry
from bot.server.jobs import (
    backfill,
    failure_notice,
    installation,
    redelivery,
    repository_state,
    upgrade,
    workflow_finished,
)
from bot.server.jobs.branch import issue_states, issues, tracking
from bot.server.jobs.commands import receive
from bot.server.jobs.pull_request import review
from bot.server.jobs.work import Services, Work
from bot.server.queue import Job, NotQueued
from bot.server.store import Busy, Outage
from bot.server.store.errors import redis_trouble
from bot.server.store.records import FailedJob

log = logging.getLogger(__name__)

Handler = Callable[..., Awaitable[None]]
TEMPORARY = (Unavailable, RedisError, TimeoutError)
OTHER_ATTEMPTS = 3  # for an error that is not temporary
OUTAGE_PAUSE = 4  # seconds


def _checked(handlers: dict[str, Handler]) -> dict[str, Handler]:
    """Arguments are queued as JSON, and turned back into what each handler's annotations ask for."""
    return {kind: validate_call(config={"arbitrary_types_allowed": True})(each) for kind, each in handlers.items()}


async def _sweep(services: Services, job: Job) -> None:
    if deleted := await services.store.blobs.sweep():
        log.info("Deleted %d objects that were no longer in use", deleted)


async def _nothing(services: Services, job: Job) -> None:
    pass


# Jobs stay in the queue during an upgrade, so these names and their arguments must not change.
FOR_A_REPOSITORY = _checked(
    {
        "workflow_finished": workflow_finished.finished,
        "report": review.report,
        "stop_waiting": review.stop_waiting,
        "commented": receive.commented,
        "commented_on_issue": receive.commented_on_issue,
        "pressed": receive.pressed,
        "backfill": backfill.backfill,
        "backfill_now": backfill.backfill,
        "repository_changed": installation.changed,
        "pushed": installation.pushed,
        "refs": repository_state.refresh_tags,
        "timelines": tracking.refresh,
        "remake_report": upgrade.remake_report,
        "issue_changed": issue_states.changed,
        "compare_issues": issue_states.compare,
        "apologise": failure_notice.post,
    }
)
FOR_THE_APP = _checked(
    {
        "added": installation.added,
        "removed": installation.removed,
        "uninstalled": installation.removed,
        "narrowed": installation.narrowed,
        "suspended": installation.suspended,
        "refresh_homes": repository_state.refresh_all,
        "check_issues": issue_states.compare_all,
        "missing_timelines": _nothing,  # format 2 queued it every few minutes
        "catch_up": redelivery.catch_up,
        "redeliver": redelivery.redeliver,
        "announce": issues.send_announcement,
        "sweep": _sweep,
    }
)
REGULAR = ("catch_up", "refresh_homes", "check_issues")  # the server queues these every few minutes
# These come again anyway, except for `remake_report`, whose failure must not change an old check.
NEVER_SET_ASIDE = (*REGULAR, "compare_issues", "sweep", "refs", "remake_report")


async def run_job(services: Services, attempts: int, body: str) -> float | None:
    """Returns the seconds until the next try, or None if there is to be none."""
    job = Job.model_validate_json(body)
    name = job.repository.full_name if job.repository else None
    telemetry.labels.set({"delivery": job.delivery or None, "job": job.kind, "repository": name})
    began = time.monotonic()
    try:
        result, delay = await _attempt(services, attempts, job)
        if delay is None:
            await services.store.clear_starts(job.id)
    except RedisError as error:
        log.error("%s", _reason(error))
        result, delay = "put off", OUTAGE_PAUSE
    seconds = time.monotonic() - began
    telemetry.JOBS.labels(job.kind, result).inc()
    telemetry.JOB_SECONDS.labels(job.kind).observe(seconds)
    log.info("Job %s", result, extra={"seconds": round(seconds, 3), "next_try": delay})
    return delay


async def _attempt(services: Services, attempts: int, job: Job) -> tuple[str, float | None]:
    # Counted here, as the queue doesn't count a start that ended with the worker's death.
    starts = await services.store.count_start(job.id)
    if job.id == job.delivery:
        await services.store.note_delivery(job.delivery)
    if starts > attempts:
        await _set_aside(services, job, "The worker died each time", "The server stopped each time it tried.")
        return "set aside", None
    try:
        if job.repository:
            await FOR_A_REPOSITORY[job.kind](Work(services, job, job.repository), **job.arguments)
        else:
            await FOR_THE_APP[job.kind](services, job, **job.arguments)
    except (Busy, RateLimited) as pause:
        await services.store.count_start(job.id, -1)
        return "put off", (pause.wait if isinstance(pause, RateLimited) else 0) + random.uniform(0.1, 1)
    except (Outage, NotQueued, OutOfMemoryError) as outage:
        # This is not the job's fault, so it doesn't count as an attempt: giving up could hide a regression.
        log.error("%s", _reason(outage))
        await services.store.clear_starts(job.id)  # a full Redis can delete a counter, but not lower it
        return "put off", OUTAGE_PAUSE * random.uniform(0.5, 1.5)
    except Uninstalled as error:
        if error.status == 403 and job.kind == "stop_waiting":  # only suspended, and a check is still running
            await services.store.count_start(job.id, -1)
            return "put off", 600
        return "dropped", None
    except Exception as error:
        reason = _reason(error)
        log.warning("Job failed: %s", reason, exc_info=not isinstance(error, (*TEMPORARY, GitHubError, InputError)))
        if starts < (attempts if isinstance(error, TEMPORARY) else min(attempts, OTHER_ATTEMPTS)):
            return "failed", min(2 ** (starts - 1), 600) * random.uniform(0.8, 1.2)
        public = str(error) if isinstance(error, GitHubError | InputError) else "The server met an internal error."
        await _set_aside(services, job, f"{type(error).__name__}: {reason}", public)
        return "set aside", None
    return "done", None


def _reason(error: Exception) -> str:
    """For the operator."""
    return redis_trouble(error) if isinstance(error, RedisError) else str(error)


async def _set_aside(services: Services, job: Job, error: str, public: str) -> None:
    """`error` is for the operator, and `public` for the check on GitHub."""
    if job.kind in NEVER_SET_ASIDE:
        return
    failed = FailedJob(id=job.id, job=job.model_dump_json(), error=error[:1000], time=datetime.now(UTC))
    await services.store.set_aside(failed)
    log.error("Job set aside as %s", job.id)
    if job.repository and job.kind != "apologise":
        await Work(services, job, job.repository).enqueue("apologise", failed=job, reason=public)
