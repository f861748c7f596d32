"""A repository's name, settings and commits. Runs and issues refer to this, and `Repository` adds the lists of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from bot.demo.github.app import Installation
from bot.demo.github.git import Files, Graph
from bot.demo.github.site import Site
from bot.demo.github.stamps import new_id, now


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
