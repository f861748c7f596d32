"""A suite that is split over several jobs, from the terminal to the App."""

import csv
import json
import shutil
from dataclasses import replace

import pytest
from click.testing import CliRunner

from bot.action import inputs
from bot.analysis import compare_suites
from bot.cli import main
from bot.model import shards
from bot.model.survey import Trace
from bot.server.results.sides import joined
from bot.server.store import codec
from tests.action.jobs import Runner, pull_event, write
from tests.story import benchwarden, check, report
from tests.surveys import artifacts_of, changed, files_of, running, sharded, surveyed

SAME = {f"test_{letter}": 1 for letter in "abcdef"}
SLOWER = SAME | {"test_e": 1.3}


def compare(folder, parts, *, zipped=False):
    for place, each in enumerate(parts):
        write(folder, files_of(each, f"head-job {place}/"))
    path = shutil.make_archive(folder, "zip", folder) if zipped else folder
    result = CliRunner().invoke(main, ["compare", str(path), "--format", "json"], catch_exceptions=False)
    return result.exit_code, json.loads(result.stdout)


@pytest.mark.parametrize("zipped", [False, True])
def test_shards_get_the_very_report_of_the_whole_suite(tmp_path, zipped):
    status, merged = compare(tmp_path / "shards", sharded(SLOWER, 7, rounds=6), zipped=zipped)  # the last one is empty
    whole = compare(tmp_path / "whole", [surveyed(SLOWER, dict.fromkeys(SLOWER, running()))])[1]
    assert (status, merged) == (1, whole)


@pytest.mark.parametrize(
    ("parts", "doubt"),
    [
        (sharded(SAME, 3)[:2], "shard 3 of 3 is missing"),
        (sharded(SAME, 3)[:1], "shards 2 and 3 of 3 are missing"),
        (sharded(SAME, 7)[6:], "shards 1, 2, 3 and 3 more of 7 are missing"),
        (sharded(SAME, 2) + sharded(SAME, 2)[:1], "shard 1 of 2 is there more than once"),
        (sharded(SAME, 2) + sharded(SAME, 3)[:1], "the shards come from splits into 2 and 3"),
        (sharded(SAME, 3)[1:] + sharded(SAME, 3, base="c" * 40)[:1], "shard 1 of 3 is missing"),
    ],
)
def test_anything_but_the_whole_suite_is_not_green(tmp_path, parts, doubt):
    status, found = compare(tmp_path, parts)
    assert (status, found["state"], found["doubts"][0], found["not_benchmarked"]) == (2, "undecided", doubt, None)


def test_a_function_counts_as_benchmarked_if_any_shard_runs_it():
    fold, lex, scan = map(changed, ("fold", "lex", "scan"))
    parts = sharded(SAME, 2, not_benchmarked=(fold, lex))[0], sharded(SAME, 2, not_benchmarked=(lex, scan))[1]
    whole = compare_suites({"": codec.decode(codec.encode(shards.merged(parts)))})
    assert (whole.not_benchmarked, whole.gaps) == ((lex,), ())


def test_a_shard_spends_only_its_share_of_the_false_alarms():
    first, *_ = parts = sharded(SAME | {"test_a": 1.3}, 3, rounds=6)
    unsplit = replace(first, survey=replace(first.survey, shard=None))
    own, whole, alone = (compare_suites({"": each}).rows[0].floor for each in (first, shards.merged(parts), unsplit))
    assert own == pytest.approx(whole)
    assert own > alone


def test_a_later_attempt_neither_loses_what_an_earlier_one_measured_nor_pools_unsound_figures():
    first = surveyed({"a": 1.3, "b": 0.5}, {"a": running(), "b": Trace(True, (), "unsteady")})
    second = surveyed({"b": 1}, {"a": Trace(None, (), "out-of-time"), "b": running()}, not_benchmarked=None)
    found = compare_suites({"": joined([first, second])})
    assert [(row.verdict, row.reached, row.head.runs) for row in found.rows] == [
        ("regressed", True, 6),
        ("unchanged", True, 6),
    ]
    assert found.not_benchmarked == ()


@pytest.mark.parametrize(
    "name", ["bench-3.12-shard-2-of-3", "bench-3.12-2", "bench-part2-3.12", "bench-3.12_2of3", "bench-3.12-01"]
)
def test_a_suite_is_named_without_its_shard(name):
    assert shards.without_shard(name, [(2, 3)]) == "bench-3.12"


@pytest.mark.parametrize("own", [{}, {"n": 2}, {"shard": "2/3"}, {"shardIndex": 2, "shardTotal": 3}])
def test_the_action_names_a_shards_artifact_whatever_the_matrix_calls_it(own):
    assert inputs.artifact_name("measure", {"threads": 3} | own, "7", "2/3") == "bench-measure-3-shard-2-of-3"


async def test_each_shard_answers_for_itself_and_the_last_job_for_the_whole(github, tmp_path):
    repo = github.create_repository()
    pull, runner = repo.open_pull("change"), Runner(repo, tmp_path)
    uploads = artifacts_of(sharded({"test_a": 1, "test_b": 1.3}, 3))
    own = [await runner.publish(pull_event(pull), files, "--one-shard") for files in uploads.values()]
    assert [each.status for each in own] == [0, 1, 0]
    assert [f"### Shard {part} of 3 only" in each.body for part, each in enumerate(pull.comments, 1)] == [True] * 3
    assert (await runner.publish(pull_event(pull), next(iter(uploads.values())))).status == 2

    whole = await runner.publish(pull_event(pull), run=repo.run(pull, artifacts=uploads).id)
    assert (whole.status, "shard" in whole.summary.lower()) == (1, False)
    del uploads["bench-measure-shard-2-of-3"]
    lacking = await runner.publish(pull_event(pull), run=repo.run(pull, artifacts=uploads).id)
    assert (lacking.status, "shard 2 of 3 is missing" in lacking.summary) == (2, True)


async def test_the_app_waits_for_every_shard_also_across_a_partial_rerun(story):
    pull = story.repo.open_pull("change")
    uploads = artifacts_of(sharded({"test_a": 1, "test_b": 1}, 3))
    late = uploads.pop("bench-measure-shard-2-of-3")
    await story.announce(run := story.repo.run(pull, artifacts=uploads))
    assert (check(pull).conclusion, "shard 2 of 3 is missing" in report(pull)) == ("neutral", True)

    await story.announce(run.rerun(partial=True).finish(artifacts={"bench-measure-shard-2-of-3": late}))
    assert (pull.checks[-1].conclusion, "The change reaches 2 benchmarks" in report(pull)) == ("success", True)


async def test_a_history_and_its_issue_outlive_a_change_of_the_number_of_shards(story):
    commits, open_issues = [story.repo.branches["main"]], []
    for parts, slowdowns in (1, SAME), (2, SLOWER), (7, SAME), (3, SAME | {"test_e": 1 / 1.3}):
        commits.append(story.repo.commit())
        await story.announce(story.repo.run(artifacts=artifacts_of(sharded(slowdowns, parts, base=commits[-2]))))
        open_issues.append([each.state for each in story.repo.issues])
    assert open_issues == [[], ["open"], ["open"], ["closed"]]
    _, exported, _ = await benchwarden(story.server, "export", story.repo.full_name)
    rows = list(csv.DictReader(exported.splitlines()))
    assert len({(row["commit"], row["test_name"]) for row in rows}) == 4 * len(SAME)
    assert {row["suite"].partition("/")[2] for row in rows} == {"bench-measure"}
