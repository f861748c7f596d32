"""What the config changes about a review."""

import pytest

from tests.story import check, report


async def test_warning_only_never_fails(story):
    story.configure("on-regression: warn")
    story.run(parse=100)
    pull = await story.pull(parse=400)
    assert check(pull).conclusion == "neutral"
    assert "slower" in check(pull).title


@pytest.mark.parametrize(
    ("when", "level", "comments"), [("never", 400, 0), ("on-change", 100, 0), ("on-change", 400, 1)]
)
async def test_when_to_comment(story, when, level, comments):
    story.configure(f"comment: {when}")
    story.run(parse=100)
    pull = await story.pull(parse=level)
    assert len(pull.comments) == comments
    assert check(pull).status == "completed"


async def test_the_config_chooses_workflows_and_artifacts(story):
    story.configure("workflows: [speed.yml]\nartifacts: timings*")
    pull = story.repo.open_pull("change")
    await story.measure(pull, parse=400)
    assert not pull.checks
    for target, level in (None, 100), (pull, 400):
        await story.announce(story.repo.run(target, workflow="Speed", artifacts={"timings": story.files(parse=level)}))
    assert check(pull).conclusion == "failure"


async def test_rules_by_name(story):
    story.configure(
        """
        benchmarks:
          - {match: flaky*, ignore: true}
          - {match: watched, report-only: true}
          - {match: lenient, min-change: 900%}
          - {match: score, better: higher}
        """
    )
    story.run(flaky_io=100, watched=100, lenient=100, score=100)
    pull = await story.pull(flaky_io=400, watched=400, lenient=400, score=400)
    assert check(pull).conclusion == "success"
    assert "flaky_io" not in report(pull)
    assert "report only" in report(pull)


async def test_a_pull_request_cannot_set_its_own_thresholds(story):
    story.run(parse=100)
    story.repo.commit("change", files={".github/benchwarden.yml": "on-regression: warn"})
    assert check(await story.pull(parse=400)).conclusion == "failure"


async def test_a_mistake_is_shown_in_the_check_and_the_default_applies(story):
    story.configure("on-regression: shout")
    story.run(parse=100)
    pull = await story.pull(parse=400)
    assert check(pull).conclusion == "failure"
    assert "`on-regression` must be `fail` or `warn`" in check(pull).summary
    assert "config" in check(pull).title


@pytest.mark.parametrize("config", ["artifacts: bench", "workflows: benchmarks.yml"])
@pytest.mark.slow
async def test_what_the_config_no_longer_selects_is_dropped_on_rerun(story, config):
    pull = story.repo.open_pull("change")
    for target, level in (None, 100), (pull, 400):
        noisy = story.repo.run(target, workflow="Noisy", artifacts={"bench-noisy": story.files(net=level)})
        await story.announce(noisy, story.run(target, parse=100))
    assert check(pull).conclusion == "failure"
    story.configure(config)
    await story.say(pull, "/bench rerun")
    assert check(pull).conclusion == "success"


async def test_a_strict_check_waits_for_the_other_workflow_before_it_fails_or_comments(story):
    story.configure("fail-on: undecided\ncomment: on-change")
    await story.measure(parse=100)
    pull = story.repo.open_pull("change")
    other = story.repo.run(pull, workflow="More benchmarks", status="in_progress")
    await story.measure(pull, parse=100)
    assert (check(pull).conclusion, pull.comments) == (None, [])
    await story.announce(other.finish(conclusion="failure"))
    assert (check(pull).conclusion, len(pull.comments)) == ("failure", 1)
