"""Reports on a harness's suite: reach, findings, and what could not be judged."""

import pytest

from bot.analysis import compare_suites
from bot.analysis.reasons import OBSTACLES
from bot.model.survey import Trace
from bot.report.context import CommandOffer, Context
from bot.report.markdown import comment
from bot.report.text import terminal
from tests.golden.files import assert_golden
from tests.surveys import changed, running, surveyed

FOLD, LEX = changed("fold"), changed("lex", 30)
FAR = {f"test_far[{number}]": 1 for number in range(125)}
NEAR = {f"test_near[{number}]": 1 for number in range(5)}
CASES = {f"test_fold[{number}]": 1.2 + number / 100 for number in range(18)}
TRACES = dict.fromkeys(NEAR, running(LEX))
HINDERED = {f"test_{code}[{number}]": Trace(True, (), code) for code in OBSTACLES for number in range(len(code) - 5)}
SUITES = {
    "nothing_reached": surveyed(FAR),
    "clear": surveyed(
        FAR | NEAR | {"test_native": 1}, TRACES | {"test_native": Trace(None)}, not_benchmarked=(changed("parse_date"),)
    ),
    "one_finding": surveyed(FAR | NEAR | CASES, TRACES | dict.fromkeys(CASES, running(LEX, FOLD))),
    "obstacles": surveyed(NEAR | dict.fromkeys(HINDERED, 1), TRACES | HINDERED),
}


@pytest.mark.parametrize("name", SUITES)
def test_the_terminal_and_the_top_of_the_comment(name):
    comparison = compare_suites({"": SUITES[name]})
    top = comment.comment(comparison, Context(offer=CommandOffer(True))).partition("<details><summary>All")[0]
    assert_golden(f"surveys/{name}.md", f"{top}---\n\n{terminal.text(comparison, width=None, colour=False)}")
