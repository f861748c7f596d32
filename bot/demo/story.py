"""The demo: a slowdown is caught on its pull request and accepted, and another is caught on main."""

import asyncio
import json
import signal
import sys
from asyncio.subprocess import PIPE
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from bot.demo import project
from bot.demo.github import Check, Pull, Repository, StandIn
from bot.demo.server import Server
from bot.formats.rounds import Manifest
from bot.model import InputError
from bot.report.html.frame import repository_path

HISTORY = 8


@dataclass(frozen=True)
class Audience:
    tell: Callable[[str], None]  # what happens
    show: Callable[[str, str], None]  # a title, and Markdown that the App posted


async def play(audience: Audience, pages: Path, *, keep_running: bool = False) -> None:
    """Leaves the pull request's page and a benchmark's in the folder `pages`, and nothing else."""
    with TemporaryDirectory(prefix="benchwarden-") as folder:
        audience.tell("Starting the server, its Redis and a stand-in for GitHub, all on this machine.")
        async with StandIn() as github, Server(github, Path(folder)) as server:
            demo = _Demo(github, server, github.create_repository("words"), audience)
            await demo.first_day()
            await _save((await demo.pull_request()).details_url or "", pages / "report.html")
            await demo.slowdown_on_main()
            await _save(await demo.chart_url(), pages / "history.html")
            if keep_running:
                await demo.wait_for_visitors()


@dataclass
class _Demo:
    github: StandIn
    server: Server
    repo: Repository
    audience: Audience

    async def first_day(self) -> None:
        self.audience.tell(f"Measuring {HISTORY} commits of a tiny project, then installing the App, which reads them.")
        for _ in range(HISTORY):
            base = self._tip()
            self.repo.commit()
            self.repo.run(artifacts={"bench": await _measure(base, "fast")})
        await self.github.install(self.repo)
        await self.server.settled()

    async def pull_request(self) -> Check:
        self.audience.tell("A pull request swaps a set for a list. Measuring both in turns, and sending the webhook.")
        pull = self.repo.open_pull("simpler")
        check = await self._workflow(pull, self._tip())
        self.audience.show("The comment", pull.bot_comments[0].body)
        self._show_check(check)

        command = "/bench accept easier to read, and only runs at start-up"
        self.audience.tell(f"A maintainer comments: {command}")
        await self.github.say(pull, "maintainer", command)
        await self.server.settled()
        self._show_check(check)
        return check

    async def slowdown_on_main(self) -> None:
        self.audience.tell("The same change is pushed straight to main, with nobody's consent.")
        base = self._tip()
        self.repo.commit()
        check = await self._workflow(None, base)
        self._show_check(check)
        for issue in self.repo.issues:
            self.audience.show(f"Issue: {issue.title}", issue.body or "")

    async def chart_url(self) -> str:
        """The address of the chart of the benchmark with the worst status."""
        path = repository_path(self.repo.full_name, "/benchmarks")
        _, listed = await self.server.get(f"/api/v1{path}")
        return f"{self.server.url}{path}/{json.loads(listed)['items'][0]['id']}"

    async def wait_for_visitors(self) -> None:
        stop = asyncio.Event()
        for each in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            asyncio.get_running_loop().add_signal_handler(each, stop.set)
        self.audience.tell(
            f"The dashboard is at {self.server.url}/ until you press Ctrl-C. "
            "Its links to GitHub lead to the stand-in, which has no pages."
        )
        await stop.wait()

    async def _workflow(self, pull: Pull | None, base: str) -> Check:
        run = self.repo.run(pull)
        run.upload("bench", await _measure(base, "slow") | {"commit.txt": run.checkout_sha})
        await self.github.announce(run)
        await self.server.settled()
        if not (checks := self.repo.checks_on(run.sha)):
            raise InputError(f"The server posted no check. Its log:\n{self.server.log.read_text()}")
        return checks[0]

    def _tip(self) -> str:
        return self.repo.branches[self.repo.default_branch]

    def _show_check(self, check: Check) -> None:
        self.audience.show("", f"Check **{check.name}** on `{check.sha[:7]}`: **{check.conclusion}**. {check.title}")


async def _measure(base: str, version: str) -> dict[str, str]:
    """The folder that `benchwarden run` would upload for this version, against the fast one at the commit `base`."""
    job = await asyncio.create_subprocess_exec(sys.executable, "-I", project.__file__, "fast", version, stdout=PIPE)
    rounds: dict[str, str] = json.loads((await job.communicate())[0])
    return rounds | {"manifest.json": Manifest(base).dumps()}


async def _save(url: str, path: Path) -> None:
    async with aiohttp.request("GET", url, raise_for_status=True) as response:
        await asyncio.to_thread(path.write_bytes, await response.read())
