"""Issues, pull requests and their comments."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from bot.demo.github.actions import Check
from bot.demo.github.git import BareRepository
from bot.demo.github.site import new_id, now


@dataclass(eq=False)
class Comment:
    issue: Issue = field(repr=False)
    author: str
    body: str
    app_id: int | None = None
    reactions: list[str] = field(default_factory=list)  # the App's, such as "eyes"
    earlier_bodies: list[str] = field(default_factory=list, repr=False)
    id: int = field(default_factory=new_id)
    created_at: datetime = field(default_factory=now)
    updated_at: datetime = field(default_factory=now)

    def edit(self, body: str) -> None:
        self.earlier_bodies.append(self.body)
        self.body, self.updated_at = body, now()


@dataclass(eq=False)
class Labelling:
    issue: Issue = field(repr=False)
    label: str
    id: int = field(default_factory=new_id)
    created_at: datetime = field(default_factory=now)


@dataclass(eq=False, kw_only=True)
class Issue:
    repo: BareRepository = field(repr=False)
    number: int
    author: str
    title: str
    body: str | None = None
    app_id: int | None = None
    labels: list[str] = field(default_factory=list)
    labellings: list[Labelling] = field(default_factory=list)
    assignees: list[str] = field(default_factory=list)
    state: str = "open"
    state_reason: str | None = None
    closed_by: str | None = None
    comments: list[Comment] = field(default_factory=list)
    id: int = field(default_factory=new_id)
    created_at: datetime = field(default_factory=now)
    updated_at: datetime = field(default_factory=now)
    closed_at: datetime | None = None

    @property
    def bot_comments(self) -> list[Comment]:
        return [comment for comment in self.comments if comment.author == self.repo.site.app.login]

    def comment(self, author: str, body: str, *, app_id: int | None = None) -> Comment:
        """A login that ends in `[bot]` is a bot's. A person's with `app_id` is an App posting on their behalf."""
        comment = Comment(self, author, body, app_id)
        self.comments.append(comment)
        self.updated_at = now()
        return comment

    def add_label(self, label: str) -> Labelling:
        """One that is there already is removed and added again."""
        self.labels = [*(each for each in self.labels if each != label), label]
        self.labellings.append(Labelling(self, label))
        return self.labellings[-1]

    def close(self, by: str = "maintainer", *, reason: str = "completed") -> None:
        self.state, self.state_reason, self.closed_by = "closed", reason, by
        self.closed_at = self.updated_at = now()

    def reopen(self) -> None:
        self.state, self.state_reason, self.closed_by = "open", "reopened", None
        self.closed_at, self.updated_at = None, now()


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    head_repo: BareRepository = field(repr=False)
    branch: str
    base: str
    base_sha: str  # as GitHub reports it: the base branch's tip when this was opened, so it can be out of date
    repo_checks: list[Check] = field(repr=False)  # the repository's own list, on all commits
    merged_sha: str | None = None
    queue_sha: str | None = None
    _last_head: str = field(default="", repr=False)
    _trial_merges: dict[tuple[str, str], str] = field(default_factory=dict, repr=False)

    @property
    def head_sha(self) -> str:
        return self.head_repo.branches[self.branch] if self.state == "open" else self._last_head

    @property
    def merge_sha(self) -> str:
        """Where `refs/pull/N/merge` points. It moves whenever the head or the base branch does."""
        parents = (self.repo.branches[self.base], self.head_sha)
        if parents not in self._trial_merges:
            message = f"Merge {parents[1]} into {parents[0]}"
            self._trial_merges[parents] = self.repo.commits.merge(*parents, message, self.author)
        return self._trial_merges[parents]

    @property
    def checks(self) -> list[Check]:
        return [check for check in self.repo_checks if check.sha == self.head_sha]

    @property
    def shown_checks(self) -> dict[str, Check]:
        """By name. Of several with one name, only the one created last is shown, and counts if it is required."""
        return {check.name: check for check in self.checks}

    def push(self, *, force: bool = False) -> str:
        """Add a commit to the head branch, or with `force` replace its last one."""
        parents = self.repo.commits[self.head_sha].parents if force else None
        return self.head_repo.commit(self.branch, parents=parents, author=self.author)

    def close(self, by: str = "maintainer", *, reason: str = "completed") -> None:
        self._last_head = self.head_sha
        super().close(by, reason=reason)

    def enqueue(self, *, behind: Pull | None = None) -> str:
        """Join the merge queue, and return the branch that GitHub makes for the group."""
        parent = behind.queue_sha if behind and behind.queue_sha else self.repo.branches[self.base]
        self.queue_sha = self.repo.commits.merge(parent, self.head_sha, self._merge_message, self.author)
        branch = f"gh-readonly-queue/{self.base}/pr-{self.number}-{self.base_sha}"
        self.repo.branches[branch] = self.queue_sha
        return branch

    def merge(self, method: Literal["merge", "squash"] = "merge") -> str:
        """Land on the base branch, and return its new tip."""
        commits, tip = self.repo.commits, self.repo.branches[self.base]
        if method == "merge":
            sha = commits.merge(tip, self.head_sha, self._merge_message, "maintainer")
        else:
            files = commits.merged_files(tip, self.head_sha)
            sha = commits.add([tip], files, f"{self.title} (#{self.number})", self.author)
        self.close()
        self.base_sha = tip
        self.repo.branches[self.base] = self.merged_sha = sha
        return sha

    @property
    def _merge_message(self) -> str:
        return f"Merge pull request #{self.number} from {self.head_repo.owner}/{self.branch}\n\n{self.title}"
