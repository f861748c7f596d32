"""A repository with the App installed, and shorthand for what happens in it."""

import asyncio
import json
import random
import sys

from redis.asyncio import Redis


def results(seed=0, **levels):
    """A result file with twenty samples around each level, in milliseconds."""
    dice = random.Random(seed)
    benchmarks = [
        {"name": name, "unit": "ms", "samples": [level * dice.gauss(1, 0.005) for _ in range(20)]}
        for name, level in levels.items()
    ]
    return json.dumps({"benchwarden": 1, "benchmarks": benchmarks})


async def benchwarden(server, *arguments):
    """Run an operator's command with the server's settings. Returns its status, output and errors."""
    pipe = asyncio.subprocess.PIPE
    command = [sys.executable, "-m", "bot", *map(str, arguments)]
    process = await asyncio.create_subprocess_exec(*command, env=server.environment, stdout=pipe, stderr=pipe)
    output, errors = await process.communicate()
    return process.returncode, output.decode(), errors.decode()


class Story:
    def __init__(self, github, server):
        self.github = github
        self.server = server
        self.repo = github.create_repository()
        self._dice = random.Random(1)

    def files(self, **levels):
        """An artifact's files, from a job that is a little faster or slower than the last."""
        noisy = {name: level * self._dice.gauss(1, 0.004) for name, level in levels.items()}
        return {"results.json": results(self._dice.random(), **noisy)}

    def run(self, target=None, *, recorded=True, options=None, **levels):
        """A finished run with one artifact, of which the App has not heard."""
        run = self.repo.run(target, **(options or {}))
        run.upload("bench", self.files(**levels) | ({"commit.txt": run.checkout_sha} if recorded else {}))
        return run

    async def announce(self, *runs):
        for run in runs:
            assert (await self.github.announce(run)).status == 202
            await self.server.settled()

    async def measure(self, target=None, **arguments):
        run = self.run(target, **arguments)
        await self.announce(run)
        return run

    async def land(self, **levels):
        """A new commit on the default branch, measured."""
        sha = self.repo.commit()
        await self.measure(**levels)
        return sha

    async def history(self, commits=12, **levels):
        """Measured commits on the default branch, which the App learns of by backfill."""
        for _ in range(commits):
            self.repo.commit()
            self.run(**levels)
        await self.github.install(self.repo)
        await self.server.settled()

    async def pull(self, branch="change", **levels):
        pull = self.repo.open_pull(branch)
        await self.measure(pull, **levels)
        return pull

    async def say(self, pull, text, user="maintainer"):
        """Comment, and return the App's reply, if any."""
        before = len(pull.bot_comments)
        await self.github.say(pull, user, text)
        await self.server.settled()
        return "\n".join(comment.body for comment in pull.bot_comments[before:])

    async def finish_rerun(self, run, **levels):
        await self.announce(run.finish(artifacts={"bench": self.files(**levels) | {"commit.txt": run.checkout_sha}}))

    def redis(self):
        return Redis(unix_socket_path=f"{self.server.environment['BENCHWARDEN_DATA_DIR']}/redis/socket")

    def configure(self, text):
        self.repo.commit(files={".github/benchwarden.yml": text})


def report(pull):
    """The text of the one report on a pull request."""
    (comment,) = [each for each in pull.bot_comments if each.body.startswith("<!-- benchwarden -->")]
    return comment.body


def check(pull):
    (only,) = [each for each in pull.checks if each.name == "Benchwarden"]
    return only
