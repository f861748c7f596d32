from dataclasses import replace

import numpy as np
import pytest

from bot.analysis import reasons
from bot.report.context import AcceptanceNote, Context, assess
from bot.report.markdown import comment
from tests.report.examples import comparison, one_sided, quiet, row, side

ACCEPTED = Context(acceptances=(AcceptanceNote("maintainer", "worth it", frozenset({("", "parse", "time")})),))
FAILED = replace(one_sided("link", "missing", error="It crashed."), why=reasons.FAILED, base=None)
BROKEN = replace(FAILED, why=reasons.BROKEN, base=side(0.5))
ON_BOTH = replace(FAILED, why=reasons.FAILED_ON_BOTH)


def unclear(name, floor, **fields):
    return row(name, "inconclusive", (0.02, -0.2, 0.3), floor=floor, **{"noise": 0.1} | fields)


def risen(name, **fields):
    """The estimate has the machine's speed taken out, but the benchmark took 40% longer than on the base."""
    return unclear(name, 0.25, head=side(0.298 * 1.4), **fields)


def gone(*names):
    return [one_sided(name, "missing") for name in names]


def sizes(count):
    return [quiet(f"size{number}", unit="B", floor=0.03) for number in range(count)]


LEAD = row("a", "inconclusive", (0.18, -0.1, 0.5), floor=0.6, noise=0.1)
STATES = {
    "a regression, whatever else is in doubt": ([row(), FAILED, *gone("a", "b", "c")], "regressed"),
    "a suspect": ([row(verdict="suspect"), quiet()], "suspect"),
    "the floors of hosted runners": ([unclear("a", 0.2), unclear("b", 0.5), unclear("c", 0.5)], "clear"),
    "no history yet": ([unclear("a", 1.1, noise=None)], "clear"),
    "one very noisy timing": ([unclear("a", 30.0), quiet("b"), quiet("c")], "clear"),
    "most timings too noisy": ([unclear("a", 30.0), unclear("b", 1.2), quiet("c")], "undecided"),
    "noisy timings among many exact sizes": ([unclear("a", 30.0), *sizes(5)], "undecided"),
    "a rate that could halve unseen": ([unclear("a", 0.55, unit="ops/s", better="higher")], "undecided"),
    "a noisy score": ([unclear("a", 3.0, unit="points")], "undecided"),
    "copied results": ([unclear("a", 0.05, why=reasons.COPIED), *sizes(2)], "undecided"),
    "one tick of the clock": ([unclear("a", 0.05, why=reasons.ONE_TICK)], "undecided"),
    "no floor at all": ([unclear("a", None)], "undecided"),
    "noise only in report-only benchmarks": ([unclear("a", 30.0, gates=False), quiet()], "clear"),
    "one benchmark removed": ([quiet("a"), *gone("b")], "clear"),
    "most benchmarks missing": ([quiet("a"), *gone("b", "c")], "undecided"),
    "most benchmarks renamed": (
        [quiet("a"), *gone("b", "c"), one_sided("B", "new"), one_sided("C", "new")],
        "undecided",
    ),
    "only a metric missing": ([quiet("a"), *(replace(each, metric="memory") for each in gone("a"))], "clear"),
    "everything rose": ([risen("a"), risen("b"), quiet("c")], "undecided"),
    "everything rose back to its usual level": ([risen(name, history=np.full(9, 0.41)) for name in "ab"], "clear"),
    "only report-only benchmarks": ([quiet(gates=False)], "undecided"),
    "a report-only regression": ([row(gates=False), quiet()], "clear"),
    "a failure": ([quiet(), FAILED], "undecided"),
    "a report-only failure": ([quiet(), replace(FAILED, gates=False)], "clear"),
    "head breaks a benchmark": ([quiet(), BROKEN], "regressed"),
    "head breaks a report-only benchmark": ([quiet(), replace(BROKEN, gates=False)], "clear"),
    "a failure on both sides": ([quiet(), ON_BOTH], "clear"),
    "most fail on both sides": ([quiet(), ON_BOTH, replace(ON_BOTH, name="b")], "undecided"),
    "nearly nothing settled, and one reads much slower": ([LEAD, unclear("b", 0.3), unclear("c", 0.3)], "undecided"),
    "one reads much slower among many that are settled": ([LEAD, quiet("b"), quiet("c")], "clear"),
    "no baseline": ([one_sided("a", "new")], "undecided"),
    "no results": ([], "undecided"),
}


@pytest.mark.parametrize(("rows", "state"), STATES.values(), ids=STATES)
def test_the_overall_state(rows, state):
    assert assess(comparison(*rows), Context()).state == state


def test_an_acceptance_clears_its_regression_but_no_doubt():
    assert assess(comparison(row(), quiet()), ACCEPTED).state == "clear"
    assert assess(comparison(row(), row("lex")), ACCEPTED).state == "regressed"
    assert assess(comparison(row(), FAILED), ACCEPTED).state == "undecided"


def test_results_that_could_not_be_read_leave_it_undecided():
    assert assess(comparison(quiet()), Context(problems=("A run failed.",))).state == "undecided"


def test_one_benchmark_that_was_not_measured_is_named_and_leaves_the_report_undecided():
    why = reasons.Reason("idle", "It does no work.", "left idle", "Give it work.", unmeasured=True)
    found = comparison(quiet("a"), quiet("b"), unclear("c", 0.05, why=why))
    assert assess(found).to_dict() == {"state": "undecided", "doubts": ["1 benchmark was left idle"]}
    assert "Could not tell for `c`: It does no work." in comment.comment(found)
