"""A job's view of a repository in which nothing is written, so that the App's own code can be run and watched."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bot.github import RepositoryAPI
from bot.github.client import Client
from bot.jobs.runtime.work import Work
from bot.store.dry_run import DryRunStore


@dataclass(frozen=True)
class Write:
    method: str
    path: str  # within the repository
    data: Any


class DryRunAPI(RepositoryAPI):
    """Reads from GitHub, and lists the writes that it was asked for."""

    def __init__(self, client: Client, full_name: str) -> None:
        super().__init__(client, full_name)
        self.writes: list[Write] = []

    async def _call(self, method: str, path: str, data: Any = None) -> Any:
        if method == "GET":
            return await super()._call(method, path, data)
        self.writes.append(Write(method, path, data))
        return {"id": 0}


class DryRun(Work):
    github: DryRunAPI

    def __init__(self, real: Work) -> None:
        super().__init__(real.services, real.job, real.repository)
        self.github = DryRunAPI(real.services.app.installation(real.repository.installation), real.repository.full_name)
        self.store = DryRunStore(real.store)
        self.afresh = True  # no webhook says which run has results, so look at all of them

    async def enqueue(self, kind: str, *, at: datetime | None = None, **arguments: Any) -> None:
        pass

    async def remember(self) -> None:
        pass

    async def notice_changes(self) -> None:
        pass
