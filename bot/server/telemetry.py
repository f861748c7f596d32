"""The server's logs and metrics."""

import logging
from collections.abc import Mapping
from contextvars import ContextVar

from aiohttp.http import HttpProcessingError
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from pythonjsonlogger.json import JsonFormatter

labels: ContextVar[Mapping[str, str | None]] = ContextVar("labels")  # added to each line logged for a webhook or job

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)
WEBHOOKS = Counter("benchwarden_webhooks", "Deliveries, by our answer", ["status"], registry=REGISTRY)
JOBS = Counter("benchwarden_jobs", "Tries of jobs, by how they ended", ["kind", "result"], registry=REGISTRY)
JOB_SECONDS = Histogram(
    "benchwarden_job_seconds", "Time of one try", ["kind"], buckets=(0.1, 0.3, 1, 3, 10, 30, 100), registry=REGISTRY
)
JOBS_DUE = Gauge("benchwarden_jobs_due", "Jobs running or waiting for a worker, in all", registry=REGISTRY)
JOBS_SET_ASIDE = Gauge("benchwarden_jobs_set_aside", "Jobs that were given up, in all", registry=REGISTRY)


def log_as_json(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        JsonFormatter(["levelname", "name", "message"], rename_fields={"levelname": "level"}, timestamp="time")
    )
    handler.addFilter(_add_labels)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(level.upper())
    # It logs every retry as an error, with the job's arguments. The runner has logged it already.
    logging.getLogger("docket.dependencies").setLevel(logging.CRITICAL)
    logging.getLogger("aiohttp.server").addFilter(_without_request)


def _without_request(record: logging.LogRecord) -> bool:
    """aiohttp quotes the line of a request that it can't parse, and that may hold a token or a cookie."""
    if record.exc_info and isinstance(record.exc_info[1], HttpProcessingError):
        record.msg, record.args, record.exc_info = "A request was not valid HTTP", (), None
    return True


def _add_labels(record: logging.LogRecord) -> bool:
    vars(record).update({name: value for name, value in labels.get({}).items() if value})
    return True
