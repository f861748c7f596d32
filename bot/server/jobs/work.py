"""What a job has to work with."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, TypeVar

from bot import config
from bot.config import Config
from bot.github import App, Repository, RepositoryAPI
from bot.report.html.frame import repository_path
from bot.server.notifier import Notifier
from bot.server.processes import Processes
from bot.server.queue import Job, Queue, repository_changed
from bot.server.queue.slots import computing
from bot.server.settings import Settings
from bot.server.store import Store
from bot.server.store.dry_run import DryRunStore
from bot.server.store.records import StoredRepo

T = TypeVar("T")


@dataclass(frozen=True)
class Services:
    app: App
    store: Store
    queue: Queue
    processes: Processes
    settings: Settings
    notifier: Notifier | None


class Work:
    """One job's view of one repository."""

    def __init__(self, services: Services, job: Job, repository: Repository) -> None:
        self.services = services
        self.job = job
        self.repository = repository
        self.github = RepositoryAPI(services.app.installation(repository.installation), repository.full_name)
        self.store = services.store.repository(repository.id)
        self.rereads_runs = False  # a person asked: also read runs that had no results, or unreadable ones
        self.config_mistakes: list[str] = []
        self._config: Config | None = None
        self._pages_may_be_mistyped = False
        self._change_noticed = False

    async def config(self) -> Config:
        """From the default branch: a pull request must not set its own thresholds."""
        if self._config is None:
            path, file = await self.github.first_file(config.PATHS)
            self._config, mistakes = await self.compute(config.parse_config, *file) if file else (Config(), [])
            self.config_mistakes = config.notes_on(mistakes, path)
            if file and mistakes and self._config.pages is None:
                self._pages_may_be_mistyped = await self.compute(config.may_set_pages, *file)
        return self._config

    async def pages(self) -> bool | None:
        """The config's `pages`. A mistake that may be in this setting counts as `false`."""
        written = (await self.config()).pages
        return False if self._pages_may_be_mistyped else written

    async def compute(self, function: Callable[..., T], *arguments: Any) -> T:
        with computing():
            return await self.services.processes.run(self.job.lane, function, *arguments)

    async def enqueue(self, kind: str, *, at: datetime | None = None, **arguments: Any) -> None:
        job = Job(kind=kind, repository=self.repository, arguments=arguments, delivery=self.job.delivery)
        await self.services.queue.add(job, at=at)

    async def remember(self) -> None:
        await self.services.store.remember(StoredRepo.model_validate(self.repository.model_dump()))
        await self.notice_changes()

    async def notice_changes(self) -> None:
        """Queue a refresh of the `StoredRepo` if it differs from what this job sees. Either may be out of date.

        A change that hides its pages is stored at once, since the refresh may have to wait.
        """
        store, seen = self.services.store, self.repository
        repo = await store.find_repo(seen.id)
        if not repo or self._change_noticed:
            return
        if seen.private and not repo.private:
            await store.amend_repo(repo.id, private=True, pushed=None)
        elif repo.is_shown and not repo.closed_from:
            pages = await self.pages()
            if pages != repo.pages and (pages is False or repo.pages):
                await store.amend_repo(repo.id, closed_from=datetime.now(UTC), pushed=None)
            stored = repo.full_name, repo.installation, repo.private, repo.pages
            if stored == (seen.full_name, seen.installation, seen.private, pages):
                return
        self._change_noticed = True
        if repo := await store.find_repo(seen.id):
            await self.services.queue.add(repository_changed(seen, self.job.delivery, repo.version))

    async def url_of(self, owner: str, below: str = "") -> str | None:
        """The page that a comment, check or issue may link to. `owner` is a check's, such as "pull/12" or "branch"."""
        await self.notice_changes()
        settings, pages, public = self.services.settings, await self.pages(), not self.repository.private
        if not settings.public_url:
            return None
        kind, _, name = owner.partition("/")
        is_open = settings.shows_public and public and pages is not False
        by_link = public and not settings.has_sign_in if pages is None else pages
        if by_link and not is_open and kind != "queue":
            return f"{settings.public_url}/pages/{await self.store.secret_links.reserve(owner)}{below}"
        if not is_open and not settings.has_sign_in:
            return None
        report = {"pull": f"/pulls/{name}", "queue": f"/queue/{name}"}.get(kind)
        path = repository_path(self.repository.full_name, report or below, branch="" if report else name)
        return settings.public_url + path


class _ReadOnlyAPI(RepositoryAPI):
    async def _call(self, method: str, path: str, data: Any = None) -> Any:
        if method != "GET":
            raise RuntimeError(f"A dry run must not send {method} to GitHub.")
        return await super()._call(method, path, data)


class DryRun(Work):
    """A `Work` that reads from GitHub and the store, and writes to neither."""

    def __init__(self, real: Work) -> None:
        super().__init__(real.services, real.job, real.repository)
        self.github = _ReadOnlyAPI(
            real.services.app.installation(real.repository.installation), real.repository.full_name
        )
        self.store = DryRunStore(real.store)

    async def enqueue(self, kind: str, *, at: datetime | None = None, **arguments: Any) -> None:
        pass

    async def remember(self) -> None:
        pass

    async def notice_changes(self) -> None:
        pass
