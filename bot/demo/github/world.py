"""Everything that GitHub knows: the App, its installations and the repositories."""

import secrets
from datetime import timedelta

from bot.demo.github.app import Installation, Token
from bot.demo.github.repository import Repository
from bot.demo.github.site import Site
from bot.demo.github.stamps import new_id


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
        self,
        name: str | None = None,
        *,
        owner: str = "example",
        private: bool = False,
        default_branch: str = "main",
        installed: bool = True,
    ) -> Repository:
        """Make a repository with one commit and, unless told otherwise, an installation of its own."""
        repo = Repository(self, owner, name or f"project-{new_id()}", private, default_branch)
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
