import pytest

from bot.model import InputError
from bot.server.jobs.commands.parse import SlashCommand, accept_arguments, parse, rerun_options

BENCHMARKS = [("ci/bench", "tests/test_io.py::test_parse[big]", "time"), ("ci/bench", "render page", "time")]


@pytest.mark.parametrize(
    "body",
    [
        "/bench accept Fine",
        "  /BENCH   Accept\tFine  ",
        "Thanks!\r\n/bench accept Fine\r\n",
        "Thanks!\r/bench\u00a0accept Fine",
        "> quoted\n\n/bench accept Fine",
        "```\ncode\n```\n/bench accept Fine\n---",
    ],
)
def test_a_command_is_found_however_it_is_typed(body):
    assert parse(body) == [SlashCommand("accept", "Fine")]


@pytest.mark.parametrize(
    "body",
    [
        "> /bench accept x",
        "> She wrote\n/bench accept x",
        "```\n/bench accept x\n```",
        "~~~sh\n/bench accept x",
        "Text\n\n    /bench accept x",
        "`/bench accept x`",
        "Try `\n/bench accept x\n` there",
        "<!--\n/bench accept x\n-->",
        "Hidden <!--\n/bench accept x\n-->",
        "You could /bench accept it",
        "/benchmark accept x",
    ],
)
def test_a_mention_is_no_command(body):
    assert parse(body) == []


def test_a_bare_command_asks_for_help():
    assert parse("/bench") == [SlashCommand("help")]


@pytest.mark.parametrize(
    "text", ["base=v1.0 min-change=5%", "MIN_CHANGE = 5 % Base=`v1.0`", "--base=v1.0 min-change=0.05"]
)
def test_rerun_options(text):
    assert rerun_options(text) == ("v1.0", 0.05)


@pytest.mark.parametrize("text", ["please", "base=", "min-change=0.5", "min-change=-5%", "min-change=nan%"])
def test_unclear_rerun_options_are_refused(text):
    with pytest.raises(InputError):
        rerun_options(text)


@pytest.mark.parametrize(
    ("text", "pattern", "reason"),
    [
        ("tests are stricter", None, "tests are stricter"),
        ('"worth it"', None, "worth it"),
        ("test_parse: stricter", "test_parse", "stricter"),
        ("`render page` has more", "render page", "has more"),
        ("BenchmarkOther is fine", "BenchmarkOther", "is fine"),
        ("* all of it", "*", "all of it"),
    ],
)
def test_accept_tells_a_pattern_from_the_reason(text, pattern, reason):
    assert accept_arguments(text, BENCHMARKS) == (pattern, reason)
