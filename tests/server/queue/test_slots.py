"""Jobs that wait leave their slots to others, within bounds."""

import asyncio
from contextlib import ExitStack

import pytest

from bot.demo.server import eventually
from bot.server.queue import slots as slots_module
from bot.server.queue.slots import JOBS_PER_SLOT, Slots, computing


@pytest.fixture(autouse=True)
def no_grace(monkeypatch):
    monkeypatch.setattr(slots_module, "GRACE", 0)


async def test_a_job_gives_up_its_slot_while_it_waits_but_not_while_it_computes():
    allowed = []
    with Slots(2, allowed.append).hold("lane"):
        await eventually(lambda: allowed)
        with computing():
            await asyncio.sleep(0)
    assert allowed == [3, 2, 3, 2]


async def test_however_many_jobs_wait_only_so_many_are_under_way_and_each_lane_has_one():
    allowed = []
    slots = Slots(2, allowed.append)
    with ExitStack() as jobs:
        for lane in range(20):
            jobs.enter_context(slots.hold(str(lane)))
        assert slots.pause_for("0") is None
        await eventually(lambda: len(allowed) == 20)
        assert allowed[-1] == 2 * JOBS_PER_SLOT
        assert slots.pause_for("0") >= 1
        assert slots.pause_for("another") is None
    assert slots.pause_for("0") is None
