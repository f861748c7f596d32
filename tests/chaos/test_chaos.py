"""The short form of `benchmarks/chaos.py`."""

import random

import pytest

from tests.chaos.plot import plots
from tests.chaos.run import chaos


@pytest.mark.slow
async def test_nothing_is_lost_or_doubled_when_processes_are_killed_github_misbehaves_and_the_operator_slips(folder):
    outcome = await chaos(folder, pulls=6, kills=4, seed=1, store="folder")

    assert outcome.faults == []
    assert [outcome.counts[f"{kind} kills"] for kind in ("worker", "redis", "web")] == [2, 1, 1]
    assert outcome.counts["slips"] == 6
    assert outcome.counts["deliveries that failed"] > 0
    assert outcome.counts["redeliveries that the App asked for"] > 0


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda pull: pull.comments.append(pull.comments[0]), "has 2 comments"),
        (lambda pull: pull.comments[0].edit(pull.comments[0].body.replace(pull.head_sha[:7], "")), "newest commit"),
        (lambda pull: pull.comments[0].edit(pull.comments[0].body.replace("ms", "s")), "doesn't show"),
        (lambda pull: setattr(pull.checks[0], "conclusion", None), "concluded [None]"),
    ],
)
@pytest.mark.slow
async def test_the_chaos_run_would_notice(github, server, spoil, fault):
    plot = plots(github, 1, random.Random(1))[0]
    for _, change in sorted(plot.changes, key=lambda each: each[0]):
        change()
    await github.announce_pull(plot.pull, "opened")
    await server.settled()
    assert not list(plot.faults())

    spoil(plot.pull)
    assert fault in "\n".join(plot.faults())
