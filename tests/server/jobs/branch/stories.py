"""Shorthand for what happens on a watched branch."""

import json
import random

from bot.formats.rounds import Manifest
from tests.story import results

FAST = {"parse": 100, "render": 50, "steady": 10}
SLOW = {"parse": 200, "render": 100, "steady": 10}


def check_on(story, sha):
    (only,) = story.repo.checks_on(sha)
    return only


async def land(story, count, levels):
    return [await story.land(**levels) for _ in range(count)]


async def edit_record(story, branch, change):
    """Change fields of a stored branch. `branch` is None for the default one."""
    key = f"bw:r:{story.repo.id}:{'branches' if branch else 'watch'}"
    async with story.redis() as redis:
        record = json.loads(await (redis.hget(key, branch) if branch else redis.get(key)))
        text = json.dumps(record | change)
        await (redis.hset(key, branch, text) if branch else redis.set(key, text))


def size(value):
    entry = {"name": "binary", "metric": "size", "unit": "B", "samples": [round(value)], "exact": True}
    return {"size.json": json.dumps({"benchwarden": 1, "benchmarks": [entry]})}


class Pushes:
    """Each push uploads a folder of `benchwarden run`, from a runner whose speed varies by 10%."""

    def __init__(self, story):
        self.story = story
        self._dice = random.Random(1)
        self._measured = story.repo.branches["main"], FAST

    def folder(self, runner=None, **changes):
        """Against the tip of the last push."""
        (base, before), runner = self._measured, runner or self._dice.lognormvariate(0, 0.1)
        files = {"manifest.json": Manifest(base).dumps()}
        for number in range(1, 9):
            for side, levels in ("base", before), ("head", before | changes):
                noisy = {name: level * runner * self._dice.gauss(1, 0.004) for name, level in levels.items()}
                files[f"{side}-{number}.json"] = results(self._dice.random(), **noisy)
        return files

    def run(self, runner=None, **changes):
        run = self.story.repo.run(artifacts={"bench-paired": self.folder(runner, **changes)})
        self._measured = run.sha, self._measured[1] | changes
        return run

    async def cancel(self, **changes):
        """A push whose run uploads nothing."""
        sha = self.story.repo.commit()
        self._measured = sha, self._measured[1] | changes
        await self.story.announce(self.story.repo.run(conclusion="cancelled"))
        return sha

    async def push(self, commits=1, **changes):
        for _ in range(commits):
            sha = self.story.repo.commit()
        await self.story.announce(self.run(**changes))
        return sha
