"""A repository's commits, branches and settings. `Repository` adds the runs and issues."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bot.demo.github.site import Installation, Site, new_id, now

Files = Mapping[str, bytes | str]


def as_bytes(content: bytes | str) -> bytes:
    return content.encode() if isinstance(content, str) else content


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    files: Files
    message: str
    author: str
    date: datetime


class Graph(dict[str, Commit]):
    """Commits by SHA, in the order they were made, so that parents come before their children."""

    def add(self, parents: Sequence[str], files: Files, message: str, author: str, date: datetime | None = None) -> str:
        sha = hashlib.sha1(str(new_id()).encode()).hexdigest()
        self[sha] = Commit(sha, tuple(parents), files, message, author, date or now())
        return sha

    def ancestry(self, sha: str) -> list[str]:
        """The commit and all that it descends from, oldest first."""
        reached = {sha}
        for commit in reversed(self.values()):
            if commit.sha in reached:
                reached.update(commit.parents)
        return [known for known in self if known in reached]

    def between(self, base: str, head: str) -> list[str]:
        """What `git rev-list --reverse base..head` lists."""
        old = set(self.ancestry(base))
        return [sha for sha in self.ancestry(head) if sha not in old]

    def merge_base(self, one: str, other: str) -> str | None:
        shared = set(self.ancestry(one))
        return next((sha for sha in reversed(self.ancestry(other)) if sha in shared), None)

    def merged_files(self, base: str, head: str) -> Files:
        """The files of `base` with what `head` changed laid over them; `head` wins a conflict."""
        fork_point = self.merge_base(base, head)
        before = self[fork_point].files if fork_point else {}
        changed = {path: content for path, content in self[head].files.items() if before.get(path) != content}
        return {**self[base].files, **changed}

    def merge(self, base: str, head: str, message: str, author: str) -> str:
        return self.add([base, head], self.merged_files(base, head), message, author)


@dataclass(eq=False, repr=False)
class BareRepository:
    site: Site
    owner: str
    name: str
    private: bool = False
    default_branch: str = "main"
    has_issues: bool = True
    is_fork: bool = False
    deleted: bool = False
    former_names: list[str] = field(default_factory=list)  # full names, which redirect
    installation: Installation | None = None
    roles: dict[str, str] = field(default_factory=lambda: {"maintainer": "maintain"})  # or admin, write, triage, read
    commits: Graph = field(default_factory=Graph)
    branches: dict[str, str] = field(default_factory=dict)  # assign an older SHA to force-push
    tags: dict[str, str] = field(default_factory=dict)
    id: int = field(default_factory=new_id)
    created_at: datetime = field(default_factory=now)

    def __repr__(self) -> str:
        return f"<Repository {self.full_name}>"

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    def commit(
        self,
        branch: str | None = None,
        files: Files | None = None,
        *,
        parents: Sequence[str] | None = None,
        message: str = "Change something",
        author: str = "author",
        date: datetime | None = None,
    ) -> str:
        """Commit and return the SHA. A new branch starts from the default one; other `parents` make a force push."""
        branch = branch or self.default_branch
        if parents is None:
            parents = [self.branches.get(branch) or self.branches[self.default_branch]]
        inherited = self.commits[parents[0]].files if parents else {}
        self.branches[branch] = self.commits.add(parents, {**inherited, **(files or {})}, message, author, date)
        return self.branches[branch]

    def rename(self, name: str) -> None:
        self.former_names.append(self.full_name)
        self.name = name


def installation_of(repo: BareRepository) -> Installation:
    if repo.installation is None:
        raise ValueError(f"The App is not installed on {repo.full_name}")
    return repo.installation
