import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.analysis import Range
from bot.analysis.reasons import Reason
from bot.report.text.terminal import text as as_text
from tests.report.examples import comparison, one_sided, quiet, row


def shown(result, *, terminal=False, colour=False, **options):
    return as_text(result, width=80 if terminal else None, colour=colour, **options)


@pytest.mark.parametrize(("count", "everything", "listed"), [(5, False, 5), (6, False, 0), (6, True, 6)])
def test_many_quiet_benchmarks_are_listed_only_on_request(count, everything, listed):
    result = comparison(*(quiet(f"calm{number}") for number in range(count)))
    assert shown(result, everything=everything).count("calm") == listed


def test_failures_and_warnings_are_always_shown():
    text = shown(comparison(quiet(), one_sided("link", "missing", error="out of memory"), warnings=("Few samples.",)))
    assert "Failed: link: out of memory" in text
    assert "Warning: Few samples." in text


def test_a_long_name_is_never_cut_and_keeps_to_one_line_in_a_pipe():
    name = "tests/server/test_storage.py::" + "x" * 50
    assert f"\n{name}\n" in shown(comparison(row(name)), terminal=True)
    assert f"\n{name}  298 ms" in shown(comparison(row(name)))


def test_a_regression_is_red_on_a_terminal():
    assert "\x1b[31mparse" in shown(comparison(row()), colour=True)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_narrow_encoding_is_no_error(encoding):
    text = shown(comparison(row("解析", level=2e-5, change=(2.0, 1.5, 2.5))), encoding=encoding)
    assert "20 us" in text
    assert "3x slower" in text


TRICKS = ["\x1b[2J", "\x1b]8;;x\a", "\x9b", "\r", "\n", "\u202e", "\ud800", " ", "#", "[", "[red]", "x" * 70]
COMMANDS = ["::error::x", "##[error]", "##vso[task.complete]", "##teamcity[x]"]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.sampled_from(TRICKS + COMMANDS), min_size=1, max_size=6).map("".join), st.booleans())
def test_a_stranger_commands_neither_the_terminal_nor_the_runner(text, terminal):
    hostile = row(
        text, metric=text, unit=text, suite=text, why=Reason("example", text), median_difference=Range(1, 0, 2)
    )
    result = comparison(hostile, row(text), one_sided(text, "missing", error=text), warnings=(text,))
    for line in shown(result, everything=True, terminal=terminal).split("\n"):
        assert line.isprintable()
        assert not re.search(r"^\s*::|##\w*\[", line)
