"""Workflow runs, their artifacts, and check runs."""

from __future__ import annotations

import hashlib
import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from bot.demo.github.git import BareRepository, Files
from bot.demo.github.site import new_id, now

# By name: the files to be zipped, or the bytes to be served as if they were the zip.
Uploads = Mapping[str, Files | bytes]


@dataclass(frozen=True)
class Workflow:
    name: str
    id: int = field(default_factory=new_id)

    @property
    def file(self) -> str:
        return "-".join(self.name.lower().split()) + ".yml"


@dataclass(eq=False)
class Artifact:
    run: WorkflowRun = field(repr=False)
    name: str
    data: bytes = field(repr=False)
    size: int  # as listed; a test may make it differ from the data
    archive: bool = True
    expired: bool = False
    id: int = field(default_factory=new_id)
    created_at: datetime = field(default_factory=now)

    @cached_property
    def digest(self) -> str:
        return f"sha256:{hashlib.sha256(self.data).hexdigest()}"

    def expire(self, *, listed: bool = True) -> None:
        """Stay in the run's list as expired and answer 410, or vanish and answer 404."""
        self.expired = True
        if not listed:
            self.run.artifacts.remove(self)


@dataclass(eq=False)
class WorkflowRun:
    repo: BareRepository = field(repr=False)
    head_repo: BareRepository = field(repr=False)
    workflow: Workflow
    number: int
    event: str
    branch: str
    sha: str  # what GitHub calls head_sha
    checkout_sha: str  # the commit that the jobs checked out; no payload has it
    actor: str
    created_at: datetime
    status: str = "queued"
    conclusion: str | None = None
    attempt: int = 1
    artifacts: list[Artifact] = field(default_factory=list)
    jobs: dict[str, str] = field(default_factory=dict)  # the running jobs, each with its runner's name
    id: int = field(default_factory=new_id)
    suite_id: int = field(default_factory=new_id)
    updated_at: datetime = field(default_factory=now)

    def upload(self, name: str, content: Files | bytes, *, archive: bool = True) -> Artifact:
        """Add an artifact. With `archive=False`, `name` and `content` are those of one bare file."""
        data = content if isinstance(content, bytes) else _zip(content)
        artifact = Artifact(self, name, data, len(data), archive)
        # Ids don't rise with time, so a later attempt's are lower here. Its upload is at least a second later.
        artifact.id -= (self.attempt - 1) * 10**7
        if self.attempt > 1:
            artifact.created_at = max([now(), *(each.created_at + timedelta(seconds=1) for each in self.artifacts)])
        self.artifacts.append(artifact)
        return artifact

    def finish(self, conclusion: str = "success", *, artifacts: Uploads | None = None) -> WorkflowRun:
        for name, content in (artifacts or {}).items():
            self.upload(name, content)
        self.status, self.conclusion, self.updated_at = "completed", conclusion, now()
        return self

    def rerun(self, *, partial: bool = False) -> WorkflowRun:
        """Queue another attempt. Only a partial one keeps the earlier artifacts, so that names may then repeat."""
        self.attempt += 1
        self.status, self.conclusion, self.updated_at = "queued", None, now()
        if not partial:
            self.artifacts.clear()
        return self

    def approve(self) -> WorkflowRun:
        """A run that awaits approval is `completed` as `action_required`. Approving it starts attempt 2."""
        if self.conclusion != "action_required":
            raise ValueError("The run awaits no approval")
        return self.rerun()


@dataclass(eq=False)
class Check:
    repo: BareRepository = field(repr=False)
    app_id: int
    sha: str
    name: str
    status: str = "queued"
    conclusion: str | None = None
    title: str | None = None
    summary: str | None = None
    external_id: str = ""
    details_url: str | None = None
    actions: list[dict[str, str]] = field(default_factory=list)
    annotations: list[dict[str, object]] = field(default_factory=list)
    id: int = field(default_factory=new_id)
    started_at: datetime = field(default_factory=now)
    completed_at: datetime | None = None

    @property
    def buttons(self) -> list[str]:
        """The identifiers of the visible buttons."""
        return [action["identifier"] for action in self.actions] if self.status == "completed" else []


def _zip(files: Files) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return buffer.getvalue()
