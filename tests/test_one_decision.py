"""The command line, the Action and the App give the same answer to the same results and the same config."""

import asyncio
import json
import random
from typing import NamedTuple

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.formats.rounds import Manifest
from tests.action.jobs import BASE, Runner, pull_event, write
from tests.story import check

SUITE = {"parse": 10, "render": 20, "search": 30}
BREAKS = "it timed out"


class Tale(NamedTuple):
    head: dict  # each benchmark's level in ms, or its error
    title: str  # how it starts
    conclusion: str
    news: bool
    config: str = ""
    base: dict = SUITE
    noise: float = 0.003


SLOWER, BROKEN = SUITE | {"parse": 20}, SUITE | {"parse": BREAKS}
TALES = {
    "nothing changed": Tale(SUITE, "No slowdown found;", "success", False),
    "slower": Tale(SLOWER, "1 benchmark is 2× slower", "failure", True),
    "faster": Tale(SUITE | {"parse": 5}, "No slowdown found, and 1", "success", True),
    "head breaks one": Tale(BROKEN, "1 benchmark now fails", "failure", True),
    "head breaks the only one": Tale({"parse": BREAKS}, "1 benchmark now fails", "failure", True, base={"parse": 10}),
    "a file no longer loads": Tale({"parse": 10, "lib.py": "oops"}, "1 benchmark now fails", "failure", True),
    "broken on both sides": Tale(BROKEN, "No slowdown found;", "success", False, base=BROKEN),
    "a new one fails": Tale(SUITE | {"new": BREAKS}, "Could not tell: 1 benchmark failed", "neutral", True),
    "too noisy": Tale(SUITE, "Could not tell", "neutral", False, noise=2),
    "too noisy, for a strict team": Tale(SUITE, "Could not tell", "failure", True, "fail-on: undecided", noise=2),
    "never fail": Tale(BROKEN, "1 benchmark now fails", "neutral", True, "fail-on: never"),
    "only warn": Tale(SLOWER, "1 benchmark is", "neutral", True, "on-regression: warn"),
    "a bare percentage": Tale(SLOWER, "No slowdown found", "success", False, "min-change: 150"),
    "past a limit": Tale(SLOWER, "1 benchmark is over", "failure", True, "benchmarks: [{match: parse, max: 15 ms}]"),
    "a rule for the suite": Tale(
        SLOWER, "No slowdown found", "success", False, "benchmarks: [{match: '*/bench-measure: parse', ignore: true}]"
    ),
}


def rounds(base, head, noise=0.003, commit=BASE):
    """The files that `run` writes. Each side has the same wobbles, in another order."""
    dice, files = random.Random(1), {"manifest.json": Manifest(base=commit).dumps()}
    for side, suite, order in ("base", base, 1), ("head", head, -1):
        for number, wobble in enumerate([-1, 1, -0.5, 0.5, 0.2, -0.2, 1.5, -1.5][::order], 1):
            entries = [
                {"name": name, "error": level}
                if isinstance(level, str)
                else {"name": name, "unit": "ms", "samples": [level * (1 + noise) ** wobble * dice.gauss(1, 1e-4)]}
                for name, level in suite.items()
            ]
            files[f"{side}-{number}.json"] = json.dumps({"benchwarden": 1, "benchmarks": entries})
    return files


async def play(story, folder, files, config=""):
    """What each of the three made of it."""
    config += "\ncomment: on-change"
    story.configure(config)
    write(folder, {"config.yml": config})
    options = ["--config", str(folder / "config.yml"), "--suite", "benchwarden/bench-measure"]
    arguments = ["compare", str(write(folder / "rounds", files)), *options]
    terminal = await asyncio.to_thread(CliRunner().invoke, main, arguments, catch_exceptions=False)

    pull = story.repo.open_pull("change")
    job = await Runner(story.repo, folder / "runner").publish(pull_event(pull), files)
    await story.announce(story.repo.run(pull, artifacts={"bench-measure": files}))
    return terminal, job, pull


@pytest.mark.parametrize("tale", TALES.values(), ids=TALES)
async def test_all_three_agree(story, tmp_path, tale):
    terminal, job, pull = await play(story, tmp_path, rounds(tale.base, tale.head, tale.noise), tale.config)
    title, status = check(pull).title, int(tale.conclusion == "failure")
    assert title.startswith(tale.title)
    assert terminal.output.startswith(f"{title}\n")
    assert f"### {title}\n" in job.summary
    assert (terminal.exit_code, job.status, check(pull).conclusion) == (status, status, tale.conclusion)
    assert (len(pull.comments), len(pull.bot_comments)) == (2 * tale.news, tale.news)


@pytest.mark.parametrize(("head", "status"), [(BROKEN, 1), ({"other": 10}, 2)], ids=["broken", "all renamed"])
async def test_a_lost_benchmark_blocks_until_accepted_and_that_covers_no_slowdown(story, tmp_path, head, status):
    terminal, job, pull = await play(story, tmp_path, rounds(SUITE, head))
    assert (terminal.exit_code, job.status, check(pull).conclusion) == (status, status, "failure")

    await story.say(pull, "/bench accept as planned")
    pull.add_label("accept-regression")
    for number, (files, blocks) in enumerate([(rounds(SUITE, head), False), (rounds(SUITE, SLOWER), True)]):
        pull.push()
        job = await Runner(story.repo, tmp_path / str(number)).publish(pull_event(pull, "synchronize"), files)
        await story.announce(story.repo.run(pull, artifacts={"bench-measure": files}))
        assert (job.status, check(pull).conclusion == "failure") == (blocks, blocks)


@pytest.mark.parametrize(("failing", "state"), [(1, "clear"), (5, "regressed")])
def test_a_benchmark_that_fails_in_most_rounds_is_broken(tmp_path, failing, state):
    broken = rounds(SUITE, BROKEN)
    files = rounds(SUITE, SUITE) | {f"head-{8 - n}.json": broken[f"head-{8 - n}.json"] for n in range(failing)}
    result = CliRunner().invoke(main, ["compare", str(write(tmp_path, files)), "--format", "json"])
    assert json.loads(result.output)["state"] == state


async def test_the_app_does_not_pool_attempts_that_had_different_bases(story):
    pull = story.repo.open_pull("change")
    run = story.repo.run(pull, artifacts={"bench": rounds(SLOWER, SLOWER)})
    await story.announce(run)
    await story.announce(run.rerun().finish(artifacts={"bench": rounds(SUITE, SLOWER, commit="c" * 40)}))
    assert check(pull).title == "1 benchmark is 2× slower"
    assert "another base" in check(pull).summary


async def test_a_benchmark_that_a_failed_workflow_left_out_is_broken(story):
    await story.land(parse=100, render=100)
    pull = story.repo.open_pull("change")
    await story.measure(pull, options={"conclusion": "failure"}, render=100)
    assert check(pull).conclusion == "failure"


async def test_on_the_default_branch_only_the_commit_that_breaks_a_benchmark_fails(story):
    conclusions = []
    for base, head in (SUITE, BROKEN), (BROKEN, BROKEN), (BROKEN, SUITE):
        parent, commit = story.repo.branches["main"], story.repo.commit()
        await story.announce(story.repo.run(artifacts={"bench": rounds(base, head, commit=parent)}))
        conclusions += [each.conclusion for each in story.repo.checks if each.sha == commit]
    assert conclusions == ["failure", "neutral", "success"]


async def test_the_app_does_not_pool_plain_attempts_that_measured_different_merges(story):
    await story.history(parse=100)
    pull = story.repo.open_pull("change")
    run = await story.measure(pull, parse=100)
    await story.land(parse=300)
    files = story.files(parse=300) | {"commit.txt": pull.merge_sha}
    await story.announce(run.rerun().finish(artifacts={"bench": files}))
    assert "another base" in check(pull).summary
    assert "measured 2 times" not in check(pull).summary
