from datetime import timedelta

import pytest

from bot.demo.server import eventually
from tests.story import check, report


@pytest.fixture
async def pull(story):
    """Both `parse` and `render` are four times slower."""
    story.run(parse=100, render=100, steady=100)
    return await story.pull(parse=400, render=400, steady=100)


async def test_an_acceptance_turns_the_check_green_until_it_is_revoked(story, pull):
    assert await story.say(pull, "/bench accept needed for Unicode") == ""
    assert pull.comments[-1].reactions == ["eyes", "+1"]
    assert check(pull).conclusion == "success"
    assert "needed for Unicode" in report(pull)

    await story.say(pull, "/bench revoke")
    assert check(pull).conclusion == "failure"
    assert "Nothing is accepted" in await story.say(pull, "/bench revoke")


async def test_an_acceptance_counts_if_its_report_is_lost_and_making_it_again_fails_once(story, github):
    story.run(parse=100)
    pull = story.repo.open_pull("change")
    story.run(pull, parse=400)
    cue = github.fail("GET", r"/commits/\w+$", repo=story.repo, times=3)

    await github.say(pull, "maintainer", "/bench accept needed")
    await eventually(lambda: pull.bot_comments)
    await story.server.settled()

    assert (cue.times, check(pull).conclusion) == (0, "success")


async def test_a_pattern_accepts_only_what_it_matches(story, pull):
    await story.say(pull, "/bench accept par* stricter now")
    assert check(pull).conclusion == "failure"
    await story.say(pull, "/bench accept render draws more")
    assert check(pull).conclusion == "success"


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("", "Give a reason"),
        ("parse", "Give a reason"),
        ("parse_lrge why", "No regression"),
        ("prase why", "No regression"),
        ("steady why", "No regression"),
    ],
)
async def test_an_unclear_acceptance_accepts_nothing(story, pull, argument, words):
    assert words in await story.say(pull, f"/bench accept {argument}")
    assert "accepted" not in report(pull)


async def test_an_acceptance_lasts_across_pushes_until_the_regression_outgrows_it(story, pull):
    await story.say(pull, "/bench accept needed")
    pull.push()
    await story.measure(pull, parse=430, render=400, steady=100)
    assert check(pull).conclusion == "success"

    pull.push()
    await story.measure(pull, parse=2000, render=400, steady=100)
    assert check(pull).conclusion == "failure"
    assert "beyond what was accepted" in report(pull)


async def test_an_acceptance_does_not_cover_a_later_regression_elsewhere(story, pull):
    await story.say(pull, "/bench accept needed")
    pull.push()
    await story.measure(pull, parse=400, render=400, steady=400)
    assert check(pull).conclusion == "failure"


async def test_rerun_takes_options_which_last_until_a_plain_one_by_a_maintainer(story, pull):
    await story.say(pull, "/bench rerun min-change=900%")
    assert check(pull).conclusion == "success"
    assert "`maintainer` asked" in report(pull)
    await story.say(pull, "/bench rerun", "author")
    assert check(pull).conclusion == "success"
    await story.say(pull, "/bench rerun")
    assert check(pull).conclusion == "failure"
    assert not story.repo.reruns


async def test_rerun_compares_with_another_base(story, pull):
    story.repo.commit("release/1.0")
    story.run("release/1.0", parse=400, render=400, steady=100)
    await story.say(pull, "/bench rerun base=release/1.0")
    assert check(pull).conclusion == "neutral"  # its short history has a step, which hides the noise
    assert "no branch, tag or commit" in await story.say(pull, "/bench rerun base=nowhere")


async def test_rerun_reads_an_artifact_that_failed_before(story):
    story.run(parse=100)
    story.github.fail("GET", "/zip$", repo=story.repo, status=404)
    pull = await story.pull(parse=400)
    assert check(pull).conclusion == "neutral"
    await story.say(pull, "/bench rerun", "author")
    assert check(pull).conclusion == "failure"


async def test_confirm_adds_the_new_attempt_to_the_evidence(story, pull):
    await story.say(pull, "/bench confirm")
    assert "already" in await story.say(pull, "/bench confirm")
    (run,) = story.repo.reruns
    assert not run.artifacts
    assert "under way" in report(pull)

    await story.finish_rerun(run, parse=400, render=400, steady=100)
    assert "under way" not in report(pull)
    assert "40 samples in 2 runs" in await story.say(pull, "/bench explain parse")


async def test_confirm_spends_the_minutes_once_even_if_the_reply_is_lost(story, pull):
    story.github.fail("POST", "/rerun$", repo=story.repo, lose_reply=True)
    await story.say(pull, "/bench confirm")
    await eventually(lambda: "under way" in report(pull))
    assert sum(each.path.endswith("/rerun") for each in story.github.requests_for(story.repo)) == 1


async def test_a_refused_rerun_is_explained(story, pull):
    story.github.fail("POST", "/rerun$", repo=story.repo, status=403)
    assert "would not re-run" in await story.say(pull, "/bench confirm")


async def test_explain_and_help_answer_the_author(story, pull):
    reply = await story.say(pull, "/bench explain `parse`", "author")
    assert "`parse`" in reply
    assert "Floor" in reply
    assert "render" not in reply
    assert "No benchmark matches" in await story.say(pull, "/bench explain nothing", "author")
    assert "/bench revoke" in await story.say(pull, "/bench help", "author")
    mistyped = await story.say(pull, "/bench acept @everyone", "author")
    assert "`acept` is not a command" in mistyped
    assert "/bench revoke" in mistyped


async def test_without_write_access_nothing_changes_and_the_refusal_says_why(story, pull):
    story.repo.roles["triager"] = "triage"
    asks = [
        ("author", each) for each in ("accept fine", "confirm", "revoke", "rerun min-change=900%", "rerun base=main")
    ]
    for user, command in [*asks, ("triager", "accept fine"), ("passer-by", "rerun"), ("passer-by", "explain parse")]:
        assert "takes write access" in await story.say(pull, f"/bench {command}", user)
    assert check(pull).conclusion == "failure"
    assert not story.repo.reruns


async def test_edits_bots_quotations_and_issues_are_ignored(story, pull):
    await story.say(pull, "/bench accept fine", "other[bot]")
    await story.say(pull, "> /bench accept fine\n\nWhy?")
    edited = pull.comment("maintainer", "Hm")
    edited.edit("/bench accept fine")
    await story.github.announce_comment(edited)
    issue = story.repo.open_issue("Question")
    await story.say(issue, "/bench help")
    assert check(pull).conclusion == "failure"
    assert len(pull.bot_comments) == 1
    assert not issue.bot_comments


async def test_a_redelivered_command_is_not_carried_out_again(story, pull):
    await story.say(pull, "/bench accept fine")
    accepting = story.github.deliveries[-1]
    await story.say(pull, "/bench revoke")
    await story.github.redeliver(accepting)
    await story.server.settled()
    assert check(pull).conclusion == "failure"


@pytest.mark.slow
async def test_a_flood_of_commands_is_cut_off_with_one_notice(story, pull):
    replies = [await story.say(pull, "/bench help", "author") for _ in range(23)]
    assert "/bench revoke" in replies[19]
    assert "ignored for a while" in replies[20]
    assert replies[21:] == ["", ""]
    assert "/bench revoke" in await story.say(pull, "/bench help")


async def test_the_buttons_do_the_same_under_the_same_permissions(story, pull):
    async def press(button, user):
        await story.github.press(check(pull), button, user)
        await story.server.settled()

    await press("accept", "author")
    assert "takes write access" in pull.bot_comments[-1].body
    assert check(pull).conclusion == "failure"
    await press("accept", "maintainer")
    assert check(pull).conclusion == "success"
    await press("confirm", "maintainer")
    assert len(story.repo.reruns) == 1


async def test_the_button_of_an_earlier_push_accepts_nothing(story, pull):
    old = check(pull)
    pull.push()
    await story.measure(pull, parse=2000, render=400, steady=100)
    await story.github.press(old, "accept")
    await story.server.settled()
    assert check(pull).conclusion == "failure"


@pytest.mark.parametrize("suite", [False, True])
async def test_githubs_own_rerun_analyses_again_on_a_fork(story, suite):
    pull = story.repo.open_pull("change", head_repo=story.repo.fork())
    await story.measure(pull, parse=400)
    assert check(pull).conclusion == "neutral"
    story.run(parse=100)
    await story.github.rerequest(check(pull), suite=suite)
    await story.server.settled()
    assert check(pull).conclusion == "failure"


async def test_an_acceptance_that_arrives_late_covers_no_report_that_nobody_saw(story, pull):
    late = pull.comment("maintainer", "/bench accept needed")
    late.created_at -= timedelta(minutes=5)
    pull.push()
    await story.measure(pull, parse=4000, render=400, steady=900)
    await story.github.announce_comment(late)
    await story.server.settled()
    assert check(pull).conclusion == "failure"
    assert "accept again" in pull.bot_comments[-1].body


@pytest.mark.parametrize(
    ("first", "second", "conclusion"), [("accept ok", "revoke", "failure"), ("revoke", "accept ok", "success")]
)
async def test_accept_and_revoke_count_in_the_order_written(story, pull, first, second, conclusion):
    late = pull.comment("maintainer", f"/bench {first}")
    await story.say(pull, f"/bench {second}")
    await story.github.announce_comment(late)
    await story.server.settled()
    assert check(pull).conclusion == conclusion


async def test_the_accept_button_works_whatever_the_benchmarks_are_called(story):
    story.run(accept_fd=100, accepted=100, parse=100)
    pull = await story.pull(accept_fd=400, accepted=100, parse=400)
    await story.github.press(check(pull), "accept")
    await story.server.settled()
    assert check(pull).conclusion == "success"


async def test_only_an_author_with_write_access_is_told_to_use_a_command(story):
    story.run(parse=100)
    pull = await story.pull(parse=400)
    assert "/bench" not in report(pull).partition("<details>")[0]
    story.repo.roles["author"] = "write"
    await story.say(pull, "/bench rerun", "author")
    assert "/bench accept" in report(pull).partition("<details>")[0]


async def test_accepting_a_new_benchmark_past_its_limit_does_not_cover_further_growth(story):
    story.configure("benchmarks: [{match: added, max: 50 ms}]")
    story.run(parse=100)
    pull = await story.pull(parse=100, added=200)
    assert check(pull).conclusion == "failure"
    await story.say(pull, "/bench accept for now")
    for level, conclusion in (205, "success"), (600, "failure"):
        pull.push()
        await story.measure(pull, parse=100, added=level)
        assert check(pull).conclusion == conclusion
