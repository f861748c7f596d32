"""Everything that GitHub knows: the App, its installations and the repositories."""

import secrets
from datetime import datetime, timedelta
from typing import Any

from bot.demo.github.app import App, Installation, Token
from bot.demo.github.repository import Repository
from bot.demo.github.stamps import new_id

API_PREFIX = "/api/v3"


class World:
    def __init__(self) -> None:
        self.app = App()
        self.web_url = ""
        self.storage_url = ""
        self.webhook_url = ""
        self.webhook_secret = secrets.token_hex(20)
        self.token_lifetime = timedelta(hours=1)
        self.repositories: dict[int, Repository] = {}
        self.installations: dict[int, Installation] = {}
        self.tokens: dict[str, Token] = {}
        self.manifests: dict[str, tuple[dict[str, Any], datetime]] = {}  # by code, with when the code expires
        self._names: dict[str, int] = {}

    @property
    def api_url(self) -> str:
        return self.web_url + API_PREFIX

    @property
    def app_id(self) -> int:
        return self.app.id

    @property
    def private_key(self) -> str:
        return self.app.pem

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
        self.register(repo)
        if installed:
            repo.installation = self.create_installation(owner)
        return repo

    def create_installation(self, account: str) -> Installation:
        installation = Installation(account, dict(self.app.permissions))
        self.installations[installation.id] = installation
        return installation

    def register(self, repo: Repository) -> None:
        holder = self.named(repo.full_name)
        if holder and holder is not repo and holder.full_name.lower() == repo.full_name.lower():
            raise ValueError(f"{repo.full_name} already exists")
        self.repositories[repo.id] = repo
        self._names[repo.full_name.lower()] = repo.id

    def named(self, full_name: str) -> Repository | None:
        """The repository that has this name, or was the last to have it."""
        return self.repositories.get(self._names.get(full_name.lower(), 0))

    def reach(self, installation: Installation) -> list[Repository]:
        return [repo for repo in self.repositories.values() if repo.installation is installation]

    def revoke_tokens(self, repo: Repository) -> None:
        self.tokens = {
            text: token for text, token in self.tokens.items() if token.installation is not repo.installation
        }


def installation_of(repo: Repository) -> Installation:
    if repo.installation is None:
        raise ValueError(f"The App is not installed on {repo.full_name}")
    return repo.installation
