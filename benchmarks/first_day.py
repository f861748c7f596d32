"""How long a pull request waits for its history when the App has just been installed on many repositories.

    python -m benchmarks.first_day [--repositories 200] [--rate-limit 5000]

They share one rate limit, and each has 60 measured commits. One pull request comes at once, and another when the
backfills have stopped for the hour. Both are in repositories at the end of the queue.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path

from benchmarks.targets import Targets
from bot.demo.server import Server
from bot.server.jobs.backfill import COMMITS
from tests.stand_in import FullStandIn
from tests.story import Story

SECONDS = 60


async def seconds_to_history(story: Story) -> float:
    began, pull = time.perf_counter(), story.repo.open_pull("change")
    await story.github.announce(story.run(pull, parse=100))
    async with asyncio.timeout(10 * SECONDS):
        while not any(f"from {COMMITS - 1} runs" in each.body for each in pull.bot_comments):  # noqa: ASYNC110
            await asyncio.sleep(0.2)
    return time.perf_counter() - began


async def install(folder: Path, repositories: int, limit: int, targets: Targets) -> None:
    async with FullStandIn() as github, Server(github, folder) as server:
        stories = [Story(github, server) for _ in range(repositories)]
        for story in stories:
            for _ in range(COMMITS):
                story.repo.commit()
                story.run(parse=100)
        quota = stories[0].repo.installation.quota
        quota.limit = limit
        await github.install(*(story.repo for story in stories))

        targets.at_most("Seconds, while the backfills run", await seconds_to_history(stories[-1]), SECONDS)
        while await server.metric("benchwarden_jobs_due"):  # noqa: ASYNC110 (it watches another process)
            await asyncio.sleep(1)
        used, done = quota.used, len({each.repo for each in github.downloads})
        print(f"In the first hour, {used:,} of {quota.limit:,} requests reach {done} of {repositories} repositories.")
        targets.at_most("Seconds, once they have stopped", await seconds_to_history(stories[-2]), SECONDS)
        print(f"That took {quota.used - used} requests.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repositories", type=int, default=200)
    parser.add_argument("--rate-limit", type=int, default=5000, help="requests an hour")
    options, targets = parser.parse_args(), Targets()
    with tempfile.TemporaryDirectory(prefix="bw-") as folder:
        asyncio.run(install(Path(folder), options.repositories, options.rate_limit, targets))
    targets.exit()


if __name__ == "__main__":
    main()
