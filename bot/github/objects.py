"""The parts of GitHub's objects that we use. Each validates from GitHub's JSON, and from its own dump."""

import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import PurePosixPath
from typing import Any, Self

from pydantic import AliasPath, BaseModel, ConfigDict, Field


def _at(*path: Any, **options: Any) -> Any:
    """A field that is nested in GitHub's JSON."""
    return Field(validation_alias=AliasPath(*path), **options)


class Object(BaseModel):
    model_config = ConfigDict(frozen=True, populate_by_name=True)


class Repository(Object):
    id: int
    full_name: str
    installation: int
    default_branch: str = ""  # installation events leave it out
    private: bool = True
    html_url: str = ""
    pushed_at: datetime | None = None


class PullLink(Object):
    number: int
    repository: int | None = _at("base", "repo", "id", default=None)


class WorkflowRun(Object):
    id: int
    workflow_id: int
    name: str | None = None
    path: str = ""
    event: str
    status: str | None = None
    conclusion: str | None = None
    run_number: int
    run_attempt: int = 1
    head_sha: str
    head_branch: str | None = None
    created_at: datetime
    updated_at: datetime | None = None
    source: int | None = _at("head_repository", "id", default=None)  # the fork's id, for a fork
    source_name: str | None = _at("head_repository", "full_name", default=None)
    pull_requests: list[PullLink | None] | None = None

    @property
    def workflow(self) -> str:
        """The workflow file's stem, which unlike `name` is the same in every run."""
        return PurePosixPath(self.path.partition("@")[0]).stem or str(self.workflow_id)

    @property
    def awaits_approval(self) -> bool:
        """GitHub calls such a run completed, though none of its jobs has started."""
        return "action_required" in (self.status, self.conclusion)

    @property
    def finished(self) -> bool:
        return self.status == "completed" and not self.awaits_approval


class Artifact(Object):
    id: int
    name: str
    size_in_bytes: int = 0
    expired: bool = False
    digest: str | None = None
    created_at: datetime | None = None


def newest_of_each_name(artifacts: Iterable[Artifact]) -> list[Artifact]:
    """Oldest first. A partial re-run repeats names, and its artifacts can have lower ids than the ones they replace."""
    by_age = sorted(artifacts, key=lambda each: (each.created_at.timestamp() if each.created_at else 0, each.id))
    return list({each.name: each for each in by_age}.values())


class Label(Object):
    name: str


class Labelling(Object):
    """The event that added a label."""

    id: int
    created_at: datetime


class Pull(Object):
    number: int
    state: str
    title: str = ""
    author: str | None = _at("user", "login", default=None)
    author_association: str | None = None
    head_sha: str = _at("head", "sha")
    head_branch: str = _at("head", "ref")
    source: int | None = _at("head", "repo", "id", default=None)
    base_sha: str = _at("base", "sha")
    base_branch: str = _at("base", "ref")
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None
    labels: list[Label] = []


class Comment(Object):
    id: int
    body: str


class QueueEntry(Object):
    """A pull request in a merge queue. Only the name of the queue's branch tells which."""

    target: str
    number: int

    @classmethod
    def of(cls, branch: str) -> Self | None:
        match = re.fullmatch(r"gh-readonly-queue/(?P<target>.+)/pr-(?P<number>\d+)-[0-9a-f]+", branch)
        return cls.model_validate(match.groupdict()) if match else None


class Parent(Object):
    sha: str


class Commit(Object):
    sha: str
    parents: list[Parent]
