"""A chaos run: processes are killed while GitHub misbehaves, and an operator makes mistakes. Nothing may be lost."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import timedelta
from operator import itemgetter
from pathlib import Path

from redis.asyncio import Redis

from bot.demo.github import Delivery
from bot.server.store import Store
from bot.server.store.objects import Objects
from tests.chaos.fleet import WEBS, Fleet, RedisServer, start
from tests.chaos.plot import Plot, plots
from tests.chaos.slips import Slips
from tests.stand_in import FullStandIn

PACE = 0.05  # seconds between deliveries
OUTAGE = 12  # deliveries sent while a victim is down
BACKLOG = 200  # jobs; with more, deliveries pause before a kill, or a long run would only test a small machine's speed
RECOVERY = 300  # seconds that the App has after the last delivery


@dataclass
class Outcome:
    faults: list[str]
    counts: Counter[str]


async def chaos(folder: Path, *, pulls: int, kills: int, seed: int, store: str = "redis") -> Outcome:
    dice = random.Random(seed)
    async with AsyncExitStack() as stack:
        github = await stack.enter_async_context(FullStandIn())
        fleet = await start(stack, github, folder, store, pulls)
        stories = plots(github, pulls, dice)
        github.misbehave(seed)
        counts = await _play(github, fleet, stories, kills, dice)
        began = time.monotonic()
        faults = await _lasting_faults(github, fleet, stories)
        counts["seconds from the last delivery until all was well"] = round(time.monotonic() - began)
        if not faults:
            async for slip, losses in Slips(github, fleet).make():
                counts["slips"] += 1
                faults += [f"After {slip}, {loss}" for loss in losses]
            faults += await _lasting_faults(github, fleet, stories)
        outcome = Outcome(faults, counts + _mishaps(github, fleet))
        if fleet.objects:
            await _audit(fleet.redis, fleet.objects, outcome)
        return outcome


async def _audit(redis: RedisServer, objects: Objects, outcome: Outcome) -> None:
    """After a sweep with no grace, the objects must be just those that Redis names."""
    async with Redis.from_url(redis.url) as client:
        blobs = Store(client, objects).blobs
        outcome.counts["unused objects that a sweep with no grace deleted"] = await blobs.sweep(timedelta(0))
        keys = [key async for some in blobs.key_batches() for key in some]
        stored = sum([len(sizes) async for sizes in objects.sizes("")]) - 2  # less the README and the unused list
        outcome.counts["objects"] = stored
        lost = (await blobs.get(keys)).count(None)
        if lost or stored != len(keys):
            outcome.faults.append(f"Redis names {len(keys)} objects, of which {lost} are lost. The store has {stored}.")


async def _play(
    github: FullStandIn, fleet: Fleet, stories: Sequence[Plot], kills: int, dice: random.Random
) -> Counter[str]:
    changes = sorted((change for story in stories for change in story.changes), key=itemgetter(0))
    sends = sorted((send for story in stories for send in story.sends), key=itemgetter(0))
    # The last outage lasts to the very end, where no later webhook can cover for a lost one.
    deaths = {len(sends) * count // kills - OUTAGE for count in range(1, kills + 1)}
    victims = fleet.victims(dice)
    counts = Counter({"pull requests": len(stories), "deliveries": len(sends)})
    under_way: list[asyncio.Task[Delivery]] = []
    restart = None
    async with asyncio.TaskGroup() as tasks:
        for index, (at, send) in enumerate(sends):
            while changes and changes[0][0] <= at:
                changes.pop(0)[1]()
            if index in deaths:
                if restart:
                    await restart
                while await fleet.webs[0].metric("benchwarden_jobs_due") > BACKLOG:  # noqa: ASYNC110 (another process)
                    await asyncio.sleep(0.5)
                kind, victim = next(victims)
                await victim.kill()
                counts[f"{kind} kills"] += 1
            github.webhook_url = f"{fleet.webs[index % WEBS].url}/webhook"
            under_way.append(tasks.create_task(send()))
            await asyncio.sleep(PACE)
            if index + 1 - OUTAGE in deaths:
                await asyncio.wait(under_way)
                restart = tasks.create_task(victim.start())
    counts["deliveries that failed"] = sum(not task.result().ok for task in under_way)
    return counts


async def _lasting_faults(github: FullStandIn, fleet: Fleet, stories: Sequence[Plot]) -> list[str]:
    deadline = time.monotonic() + RECOVERY
    # Don't check again after a good result: even an idle server queues its regular jobs, which would count as faults.
    while (faults := await _faults(github, fleet, stories)) and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(1)
    return faults


async def _faults(github: FullStandIn, fleet: Fleet, stories: Sequence[Plot]) -> list[str]:
    # The queue comes first, so that the pull requests are judged as its last job left them.
    faults = await _fleet_faults(fleet)
    faults += [
        f"{story.pull.repo.full_name}#{story.pull.number} {fault}" for story in stories for fault in story.faults()
    ]
    # Most deliveries are made redundant by a later one, so a pull request that looks right could hide their loss.
    if lost := {delivery.guid for delivery in github.deliveries} - fleet.deliveries_done():
        faults.append(f"{len(lost)} deliveries were never worked through, such as {min(lost)}")
    return faults


async def _fleet_faults(fleet: Fleet) -> list[str]:
    if ended := [each.log.name for each in (*fleet.webs, *fleet.workers) if each.process.returncode is not None]:
        return [f"Processes ended by themselves: see {', '.join(ended)}"]
    gauges = "benchwarden_jobs_due", "benchwarden_jobs_set_aside"
    return [f"{gauge} is {value:.0f}" for gauge in gauges if (value := await fleet.webs[0].metric(gauge))]


def _mishaps(github: FullStandIn, fleet: Fleet) -> Counter[str]:
    counts = Counter({"requests to GitHub": len(github.requests) + len(github.downloads)})
    for fault in filter(None, (each.fault for each in (*github.requests, *github.downloads))):
        if fault.lose_reply:
            counts["writes whose reply was lost"] += 1
        elif fault.status:
            counts["answered 429" if fault.status == 429 else "answered 5xx"] += 1
        else:
            counts["answered slowly"] += 1
    asked = [each for each in github.requests if each.path.endswith("/attempts") and each.status == 202]
    counts["redeliveries that the App asked for"] = len(asked)
    return counts + Counter(f"tries that ended as: {each['message']}" for each in fleet.tries())
