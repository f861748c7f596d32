"""An operator's mistakes during a chaos run. After each, one repository must still have all that it had."""

import asyncio
import json
import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import timedelta

from redis.asyncio import Redis

from bot.demo.github import Pull
from bot.demo.server import PATIENCE, Server, eventually
from bot.server.store import Store
from bot.server.store.objects import Objects
from tests.chaos.fleet import Fleet, RedisServer
from tests.stand_in import FullStandIn
from tests.story import Story, benchwarden


class Slips:
    def __init__(self, github: FullStandIn, fleet: Fleet) -> None:
        self._github, self._fleet, self._story = github, fleet, Story(github, fleet.webs[0])
        self._repo, self._web = self._story.repo, fleet.webs[0]
        self._levels = {"parse": 100, "render": 50, "load": 20}
        self._commits: list[str] = []
        self._accepted: list[Pull] = []
        self._issues = 0
        self._backup = b""

    async def make(self) -> AsyncIterator[tuple[str, list[str]]]:
        """Yields each slip, with what was lost by it."""
        await self._begin()
        slips: dict[str, Callable[[], Awaitable[list[str] | None]]] = {
            "uninstalling": self._uninstall,
            "a low `history`": self._lower_history,
        }
        if self._fleet.objects:
            slips |= {"objects away": self._take_objects_away, "a lost base": self._lose_the_base}
        slips |= {"a second server on a backup": self._rehearse, "restoring only Redis": self._restore}
        for name, slip in slips.items():
            await self._worked_through()  # uninstalling drops a job, and a sweep with no grace takes its objects
            faults = await slip() or []
            yield name, faults + await self._lasting_losses()

    async def _begin(self) -> None:
        for _ in range(12):
            self._commits.append(self._repo.commit())
            self._story.run(**self._levels)
        await self._github.install(self._repo)
        await self._lasting_losses()  # which waits for the backfill
        await self._slow_down("parse")
        await self._accept(self._repo.open_pull("accepted"))
        for run in self._repo.runs[:-1]:
            run.artifacts.clear()  # or a loss could be made up for from GitHub

    async def _uninstall(self) -> None:
        await self._github.uninstall(self._repo)
        await self._worked_through()
        await self._github.install(self._repo)
        await self._push(self._accepted[0])

    async def _lower_history(self) -> None:
        for history in 10, 1000:
            self._story.configure(f"history: {history}")
            await self._land()

    async def _take_objects_away(self) -> None:
        objects = self._objects()
        away = {path: await objects.get(path) or b"" for path in await self._paths()}
        await objects.delete(list(away))
        await benchwarden(self._web, "export", self._repo.full_name)
        await self._web.get(f"/repos/{self._repo.full_name}/pulls/{self._accepted[0].number}")
        for path, value in away.items():
            await objects.put(path, value)
        async with Redis.from_url(self._fleet.redis.url) as redis:
            await Store(redis, objects).blobs.sweep(timedelta(0))

    async def _lose_the_base(self) -> list[str]:
        before = await self._paths()
        await self._land(load=40)
        await self._objects().delete([path for path in await self._paths() - before if "/timeline/" not in path])
        pull = self._repo.open_pull("clean")
        await self._measure(pull, load=40)
        is_right = pull.checks[-1].conclusion != "failure" and self._commits[-1][:7] in pull.checks[-1].summary
        return [] if is_right else ["a clean pull request was not compared with its base"]

    async def _rehearse(self) -> None:
        self._backup = await self._fleet.redis.back_up()
        await self._land()
        await self._push(self._accepted[0])
        for path in self._fleet.folder.glob("objects/*/*/*/*"):
            os.utime(path, (0, 0))  # no object is safe for being young
        (folder := self._fleet.folder / "copy").mkdir()
        RedisServer(folder).restore(self._backup)
        async with RedisServer(folder) as copy:
            variables = self._fleet.variables | {"REDIS_URL": copy.url}
            async with Server(self._github, folder, role="worker", **variables) as second:
                job = "sweep" if self._fleet.objects else "catch_up"
                await eventually(lambda: f'"job": "{job}"' in second.log.read_text())

    async def _restore(self) -> None:
        """To the backup of the rehearsal. An issue, a pull request and its acceptance are newer than that."""
        await self._slow_down("render")
        await self._accept(self._repo.open_pull("after-the-backup"))
        await self._fleet.redis.kill()
        self._fleet.redis.restore(self._backup)
        await self._fleet.redis.start()
        await self._lasting_losses()  # which waits for the catch-up
        await self._land()
        for pull in self._accepted:
            await self._push(pull)

    # What happens on GitHub

    async def _worked_through(self) -> None:
        await eventually(lambda: {each.guid for each in self._github.deliveries} <= self._fleet.deliveries_done())

    async def _land(self, **levels: int) -> None:
        self._commits.append(commit := self._repo.commit())
        await self._github.announce(self._story.run(**self._levels | levels))
        await eventually(lambda: any(check.conclusion for check in self._repo.checks_on(commit)))

    async def _slow_down(self, benchmark: str) -> None:
        self._levels[benchmark] *= 2
        self._issues += 1
        for _ in range(3):
            await self._land()

    async def _measure(self, pull: Pull, **levels: int) -> None:
        await self._github.announce(self._story.run(pull, **self._levels | levels))
        await eventually(lambda: pull.checks and pull.checks[-1].conclusion)

    async def _accept(self, pull: Pull) -> None:
        await self._measure(pull, load=200)
        await self._github.say(pull, "maintainer", "/bench accept it is worth it")
        await eventually(lambda: "it is worth it" in pull.checks[-1].summary)
        self._accepted.append(pull)

    async def _push(self, pull: Pull) -> None:
        pull.push()
        await self._measure(pull, load=200)

    # What is left

    def _objects(self) -> Objects:
        assert self._fleet.objects
        return self._fleet.objects

    async def _paths(self) -> set[str]:
        return {path async for sizes in self._objects().sizes("") for path in sizes if f"/{self._repo.id}/" in path}

    async def _lasting_losses(self) -> list[str]:
        deadline = time.monotonic() + PATIENCE
        while (losses := [each async for each in self._losses()]) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(1)
        _, table, _ = await benchwarden(self._web, "export", self._repo.full_name, "--per-job")
        return losses + [f"the export lacks {commit[:7]}" for commit in self._commits if commit not in table]

    async def _losses(self) -> AsyncIterator[str]:
        root = f"/repos/{self._repo.full_name}"
        _, history = await self._web.get(f"/api/v1{root}/history?benchmark=parse")
        if lacking := sum(commit not in history for commit in self._commits):
            yield f"the dashboard lacks {lacking} of {len(self._commits)} commits"
        status, incidents = await self._web.get(f"/api/v1{root}/incidents")
        known = sorted(each["issue"] or 0 for each in json.loads(incidents)["items"]) if status == 200 else []
        states = {issue.number: issue.state for issue in self._repo.issues}
        if list(states.values()) != ["open"] * self._issues or known != list(states):
            yield f"{self._issues} issues should be open, but GitHub has {states} and the dashboard {known}"
        for pull in self._accepted:
            _, page = await self._web.get(f"{root}/pulls/{pull.number}")
            if "it is worth it" not in page or pull.head_sha[:7] not in page:
                yield f"the page of #{pull.number} lacks its newest commit or its acceptance"
            if pull.checks[-1].conclusion == "failure" or len(pull.bot_comments) != 1:
                yield f"#{pull.number} concluded {pull.checks[-1].conclusion}, with {len(pull.bot_comments)} comments"
