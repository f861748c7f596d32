"""What happens on GitHub during a chaos run, and how each pull request must look when it is over."""

import json
import random
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import pairwise

from bot.demo.github import Delivery, Pull, Repository, WorkflowRun
from tests.stand_in import FullStandIn

DELIVERIES_A_PULL = 10
PULLS_A_REPOSITORY = 10
PUSHES = 3
BASE_MS = 300
FASTER_MS, SLOWER_MS = range(100, 120), range(900, 1000)

Change = Callable[[], None]  # happens on GitHub, in silence
Send = Callable[[], Awaitable[Delivery]]


def artifact(name: str, milliseconds: int, commit: str) -> dict[str, str]:
    samples = [milliseconds + offset / 10 for offset in range(-10, 11)]
    results = {"benchwarden": 1, "benchmarks": [{"name": name, "unit": "ms", "samples": samples}]}
    return {"results.json": json.dumps(results), "commit.txt": commit}


class Plot:
    """One pull request: its pushes and runs, and the webhooks about them, which come late and more than once."""

    pull: Pull

    def __init__(self, github: FullStandIn, repo: Repository, branch: str, dice: random.Random) -> None:
        self.changes: list[tuple[float, Change]] = []
        self.sends: list[tuple[float, Send]] = []
        self._github, self._repo, self._branch = github, repo, branch
        self._heads: list[str] = []
        self._runs: dict[tuple[int, str], WorkflowRun] = {}
        self._accepted: dict[Send, Delivery] = {}
        # No two pushes measure the same, so that a stale number shows.
        self._levels = dice.sample([*FASTER_MS, *dice.sample(SLOWER_MS, len(FASTER_MS))], PUSHES)

        events: list[tuple[float, Send]] = []
        for push, at in enumerate(sorted(dice.uniform(0, 1) for _ in range(PUSHES))):
            self.changes.append((at, partial(self._push, push)))
            events.append((at, partial(self._announce_push, push)))
            for workflow in repo.workflows:
                finished = at + dice.uniform(0, 0.1)
                self.changes.append((finished, partial(self._finish, push, workflow)))
                events.append((finished, partial(self._announce_run, push, workflow)))
        for at, send in [*events, *dice.choices(events, k=DELIVERIES_A_PULL - len(events))]:
            self.sends.append((at + dice.uniform(0, dice.choice([0.01, 0.3])), partial(self._send, send)))

    def faults(self) -> Iterator[str]:
        pull, level = self.pull, self._levels[-1]
        if len(pull.bot_comments) != 1:
            yield f"has {len(pull.bot_comments)} comments"
        for comment in pull.bot_comments:
            shown = [self._push_shown_in(body) for body in (*comment.earlier_bodies, comment.body)]
            if shown[-1] != PUSHES - 1:
                yield "has a comment that is not about its newest commit"
            if any(earlier > later for earlier, later in pairwise(shown)):
                yield "had its comment go back to an older commit"
            yield from (f"has a comment that {fault}" for fault in self._wrong_numbers(comment.body))
        conclusions = [check.conclusion for check in pull.checks]
        if conclusions != ["failure" if level > BASE_MS else "success"]:
            yield f"measured {level} ms against {BASE_MS} ms, and its checks concluded {conclusions}"
        for check in pull.checks:
            yield from (f"has a check that {fault}" for fault in self._wrong_numbers(check.summary or ""))
        for head in self._heads[:-1]:
            statuses = [check.status for check in self._repo.checks_on(head)]
            if statuses not in ([], ["completed"]):
                yield f"has an earlier commit whose checks are {statuses}"

    def _push_shown_in(self, body: str) -> int:
        return max((push for push, head in enumerate(self._heads) if head[:7] in body), default=-1)

    def _wrong_numbers(self, text: str) -> Iterator[str]:
        for workflow in self._repo.workflows:
            rows = [line for line in text.splitlines() if line.startswith("|") and f"`{workflow}`" in line]
            expected = f" {self._levels[-1]} ms "
            if not rows or not all(expected in " ".join(row.split()) for row in rows):
                yield f"doesn't show{expected}for {workflow}"

    def _push(self, push: int) -> None:
        if push == 0:
            self.pull = self._repo.open_pull(self._branch)
        else:
            self.pull.push()
        self._heads.append(self.pull.head_sha)
        for workflow in self._repo.workflows:
            self._runs[push, workflow] = self._repo.run(self.pull, workflow=workflow, status="in_progress")

    def _finish(self, push: int, workflow: str) -> None:
        run = self._runs[push, workflow]
        run.finish(artifacts={workflow: artifact(workflow, self._levels[push], run.checkout_sha)})

    async def _announce_push(self, push: int) -> Delivery:
        if push == 0:
            return await self._github.announce_pull(self.pull, "opened")
        return await self._github.announce_pull(self.pull, "synchronize", before=self._heads[push - 1])

    async def _announce_run(self, push: int, workflow: str) -> Delivery:
        return await self._github.announce(self._runs[push, workflow])

    async def _send(self, send: Send) -> Delivery:
        # Only what got through is repeated under its old id. Fetching the rest again is the App's job.
        if send in self._accepted:
            return await self._github.redeliver(self._accepted[send])
        delivery = await send()
        if delivery.ok:
            self._accepted[send] = delivery
        return delivery


def plots(github: FullStandIn, pulls: int, dice: random.Random) -> list[Plot]:
    """Every other repository has two benchmark workflows, so that its checks wait for the slower one."""
    repositories = [github.create_repository() for _ in range(max(2, pulls // PULLS_A_REPOSITORY))]
    for index, repo in enumerate(repositories):
        for workflow in ["bench-parse", "bench-render"][: 1 + index % 2]:
            run = repo.run(workflow=workflow)
            run.upload(workflow, artifact(workflow, BASE_MS, run.checkout_sha))
    return [Plot(github, repositories[index % len(repositories)], f"change-{index}", dice) for index in range(pulls)]
