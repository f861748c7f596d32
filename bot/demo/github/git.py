"""The commits that a repository shares with its forks."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from bot.demo.github.stamps import new_id, now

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
