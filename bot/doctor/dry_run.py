"""A job's view of a repository in which gathering for a report leaves no trace."""

from datetime import datetime
from typing import Any

from bot.github import RepositoryAPI
from bot.jobs.runtime.work import Work
from bot.store.dry_run import DryRunStore


class ReadOnlyAPI(RepositoryAPI):
    async def _call(self, method: str, path: str, data: Any = None) -> Any:
        if method != "GET":
            raise RuntimeError(f"A dry run must not send {method} to GitHub.")
        return await super()._call(method, path, data)


class DryRun(Work):
    def __init__(self, real: Work) -> None:
        super().__init__(real.services, real.job, real.repository)
        self.github = ReadOnlyAPI(
            real.services.app.installation(real.repository.installation), real.repository.full_name
        )
        self.store = DryRunStore(real.store)
        self.afresh = True  # no webhook says which run has results, so look at all of them

    async def enqueue(self, kind: str, *, at: datetime | None = None, **arguments: Any) -> None:
        pass

    async def remember(self) -> None:
        pass

    async def notice_changes(self) -> None:
        pass
