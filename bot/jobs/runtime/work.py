"""What a job has to work with."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from bot import config
from bot.config import Config
from bot.github import App, Repository, RepositoryAPI
from bot.jobs.runtime.queue import Job, Queue
from bot.jobs.runtime.subprocesses import Processes
from bot.notifier import Notifier
from bot.report.page import CONTENT_SECURITY_POLICY
from bot.store import Store
from bot.store.records import Home

T = TypeVar("T")


@dataclass(frozen=True)
class Services:
    app: App
    store: Store
    queue: Queue
    processes: Processes
    public_url: str | None
    notifier: Notifier | None = None


class Work:
    """One job's view of one repository."""

    def __init__(self, services: Services, job: Job, repository: Repository) -> None:
        self.services = services
        self.job = job
        self.repository = repository
        self.github = RepositoryAPI(services.app.installation(repository.installation), repository.full_name)
        self.store = services.store.repository(repository.id)
        self.afresh = False  # a person asked: look again at runs that had no results, or unreadable ones
        self.config_mistakes: list[str] = []
        self._config: Config | None = None

    async def config(self) -> Config:
        """From the default branch: a pull request must not set its own thresholds."""
        if self._config is None:
            file = await self.github.file(config.PATH)
            self._config, mistakes = await self.compute(config.parse_config, *file) if file else (Config(), [])
            self.config_mistakes = config.notes_on(mistakes)
        return self._config

    async def compute(self, function: Callable[..., T], *arguments: Any) -> T:
        return await self.services.processes.run(self.job.lane, function, *arguments)

    async def enqueue(self, kind: str, *, at: datetime | None = None, **arguments: Any) -> None:
        job = Job(kind=kind, repository=self.repository, arguments=arguments, delivery=self.job.delivery)
        await self.services.queue.add(job, at=at)

    async def remember(self) -> None:
        await self.services.store.remember(Home.model_validate(self.repository.model_dump()))

    async def reserve_page(self, name: str, *, private: bool) -> str | None:
        """The page's token, if the repository has pages."""
        wanted = (await self.config()).pages
        if wanted is None:
            # A mistake may be in `pages: false` itself.
            wanted = not private and not self.config_mistakes
        if not wanted:
            await self.store.pages.erase()
        return await self.store.pages.reserve(name) if wanted and self.services.public_url else None

    async def save_page(self, token: str, draw: Callable[..., bytes], *arguments: Any) -> None:
        await self.store.pages.save(token, await self.compute(draw, *arguments), CONTENT_SECURITY_POLICY)

    def page_url(self, token: str | None) -> str | None:
        return f"{self.services.public_url}/pages/{token}" if token else None
