"""A repository with its pull requests, issues, workflow runs and checks, and the `World` of all repositories."""

from __future__ import annotations

import re
import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bot.demo.github.actions import Artifact, Check, Uploads, Workflow, WorkflowRun
from bot.demo.github.git import BareRepository
from bot.demo.github.issues import Comment, Issue, Pull
from bot.demo.github.site import Installation, Site, Token, new_id, now


@dataclass(eq=False, repr=False)
class Repository(BareRepository):
    pulls: list[Pull] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    workflows: dict[str, Workflow] = field(default_factory=dict)
    runs: list[WorkflowRun] = field(default_factory=list)
    reruns: list[WorkflowRun] = field(default_factory=list)  # one entry each time the App asked for one
    checks: list[Check] = field(default_factory=list)
    check_suites: dict[str, int] = field(default_factory=dict)  # the App's suite on each commit

    @property
    def threads(self) -> list[Issue]:
        """Issues and pull requests, which share their numbers."""
        return sorted([*self.issues, *self.pulls], key=lambda thread: thread.number)

    @property
    def comments(self) -> list[Comment]:
        return [comment for thread in self.threads for comment in thread.comments]

    @property
    def artifacts(self) -> list[Artifact]:
        return [artifact for run in self.runs for artifact in run.artifacts]

    def checks_on(self, sha: str) -> list[Check]:
        return [check for check in self.checks if check.sha == sha]

    def resolve(self, ref: str) -> str | None:
        """The commit that a branch, tag or (short) SHA names."""
        ref = ref.removeprefix("refs/")
        if ref == "HEAD":
            return self.branches[self.default_branch]
        if sha := self.branches.get(ref.removeprefix("heads/")) or self.tags.get(ref.removeprefix("tags/")):
            return sha
        if re.fullmatch("[0-9a-f]{7,40}", ref):
            return next((sha for sha in self.commits if sha.startswith(ref)), None)
        return None

    def fork(self, owner: str = "contributor") -> Repository:
        fork = Repository(self.site, owner, self.name, self.private, self.default_branch, is_fork=True)
        fork.commits, fork.branches = self.commits, dict(self.branches)
        return fork

    def open_pull(
        self,
        branch: str,
        base: str | None = None,
        *,
        head_repo: BareRepository | None = None,
        author: str | None = None,
        title: str = "Change something",
    ) -> Pull:
        """Open a pull request from `branch`, which is made with one commit if it does not exist."""
        base = base or self.default_branch
        head_repo = head_repo or self
        author = author or ("author" if head_repo is self else head_repo.owner)
        if branch not in head_repo.branches:
            head_repo.commit(branch, parents=[self.branches[base]], author=author)
        pull = Pull(
            repo=self,
            number=len(self.threads) + 1,
            author=author,
            title=title,
            head_repo=head_repo,
            branch=branch,
            base=base,
            base_sha=self.branches[base],
            repo_checks=self.checks,
        )
        self.pulls.append(pull)
        return pull

    def open_issue(self, title: str, body: str | None = None, *, author: str = "author") -> Issue:
        issue = Issue(repo=self, number=len(self.threads) + 1, author=author, title=title, body=body)
        self.issues.append(issue)
        return issue

    def run(
        self,
        target: str | Pull | None = None,
        *,
        workflow: str = "Benchmarks",
        event: str | None = None,
        sha: str | None = None,
        status: str = "completed",
        conclusion: str = "success",
        artifacts: Uploads | None = None,
        created_at: datetime | None = None,
    ) -> WorkflowRun:
        """Run a workflow on a pull request or a branch: at its tip, or for a branch at `sha`.

        For a merge group, pass `pull.enqueue()`.
        """
        if isinstance(target, Pull):
            head_repo, branch, sha, actor = target.head_repo, target.branch, target.head_sha, target.author
            event = event or "pull_request"
            checkout = self.branches[self.default_branch] if event == "pull_request_target" else target.merge_sha
        else:
            head_repo, branch, actor = self, target or self.default_branch, "maintainer"
            event = event or ("merge_group" if branch.startswith("gh-readonly-queue/") else "push")
            checkout = sha = sha or self.tags.get(branch) or self.branches[branch]

        definition = self.workflows.setdefault(workflow, Workflow(workflow))
        number = 1 + sum(run.workflow is definition for run in self.runs)
        run = WorkflowRun(self, head_repo, definition, number, event, branch, sha, checkout, actor, created_at or now())
        self.runs.append(run)
        for name, content in (artifacts or {}).items():
            run.upload(name, content)
        run.status = status
        run.conclusion = conclusion if status == "completed" else None
        run.updated_at = run.created_at
        return run

    def rename_default_branch(self, name: str) -> None:
        """Pull requests follow the branch; earlier runs keep its old name."""
        for pull in self.pulls:
            if pull.base == self.default_branch:
                pull.base = name
        self.branches[name] = self.branches.pop(self.default_branch)
        self.default_branch = name


class World(Site):
    def __init__(self) -> None:
        super().__init__()
        self.webhook_url = ""
        self.webhook_secret = secrets.token_hex(20)
        self.token_lifetime = timedelta(hours=1)
        self.token_warm_up = 0.0  # seconds for which a new token is refused
        self.repositories: dict[int, Repository] = {}
        self.installations: dict[int, Installation] = {}
        self.tokens: dict[str, Token] = {}

    def create_repository(
        self, name: str | None = None, *, owner: str = "example", private: bool = False, installed: bool = True
    ) -> Repository:
        """Make a repository with one commit and, unless told otherwise, an installation of its own."""
        repo = Repository(self, owner, name or f"project-{new_id()}", private)
        repo.commit(parents=[], message="Start the project")
        if any(each.full_name.lower() == repo.full_name.lower() for each in self.repositories.values()):
            raise ValueError(f"{repo.full_name} already exists")
        self.repositories[repo.id] = repo
        if installed:
            repo.installation = self.create_installation(owner)
        return repo

    def create_installation(self, account: str) -> Installation:
        installation = Installation(account, dict(self.app.permissions))
        self.installations[installation.id] = installation
        return installation

    def named(self, full_name: str) -> Repository | None:
        """The repository that has this name, or else one that used to have it."""
        former = {name.lower(): repo for repo in self.repositories.values() for name in repo.former_names}
        current = {repo.full_name.lower(): repo for repo in self.repositories.values()}
        return (former | current).get(full_name.lower())

    def repositories_of(self, installation: Installation) -> list[Repository]:
        return [repo for repo in self.repositories.values() if repo.installation is installation]
