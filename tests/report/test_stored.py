import zlib
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from bot.analysis import Comparison, Policy, Range, Row, Rule, Side
from bot.analysis.policy import Amount
from bot.analysis.result import Limit, Modes
from bot.model import InputError
from bot.model.profile import Function
from bot.model.survey import Trace
from bot.report import stored
from bot.report.context import AcceptanceNote, Baseline, CommandOffer, Context, LabelOffer
from bot.report.markdown import comment
from tests.pages import MARKUP, every_kind, row, sha, side
from tests.report.words.test_causes import compared

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "comparison-1.bin"  # as it was first stored; never rewrite it
ODD = f"{MARKUP}\n\x00\ud800"
FOLD = Function("fold", "lib.py", 8, own=True, changed=True)
CONTEXT = Context(
    sha(2),
    (Baseline(sha(1), "main", approximate=True, distance=2),),
    ("One artifact has expired.",),
    (ODD,),
    (AcceptanceNote("maintainer", "It validates now.", frozenset({("", "slow", "time")})),),
    offer=CommandOffer(author_can_write=True),
    source_url="https://github.example/team/project/blob/0000002",
)


def everything():
    rare = {
        "modes": Modes(1, 2, 0.1, 0.9),
        "limit": Limit("max", 0.9, "inherited"),
        "median_difference": Range(1, 0, 2),
        "trace": Trace(True, (FOLD,), "edited"),
    }
    rows = (*every_kind(), row(ODD, suite="linux", gates=False, **rare), *compared().rows)
    policy = Policy(min_change=0.07, rules=(Rule("a*", max=Amount(9, "ms"), min=0.5),))
    return Comparison("paired", rows, ("A debug build.",), 30, policy, "different", (FOLD,))


def opened(blob):
    return stored.Encoded(blob, datetime.now(UTC)).decode()


def test_a_stored_comparison_gives_the_same_comment_and_json():
    comparison = everything()
    found = opened(stored.encode(comparison, CONTEXT))
    assert found.context == CONTEXT
    assert found.comparison.to_dict() == comparison.to_dict()
    assert comment.comment(found.comparison, found.context) == comment.comment(comparison, CONTEXT)
    assert f"### {found.headline}\n" in comment.comment(comparison, CONTEXT)
    assert found.state == "regressed"
    assert vars(found.comparison) | {"rows": ()} == vars(comparison) | {"rows": ()}


@pytest.mark.parametrize("field", [each.name for each in fields(Row) if each.name not in ("base", "head", "history")])
def test_no_field_of_a_row_is_lost(field):
    comparison = everything()
    before, after = (
        [getattr(each, field) for each in rows]
        for rows in (comparison.rows, opened(stored.encode(comparison, CONTEXT)).comparison.rows)
    )
    assert any(before), "add an example of this field"
    assert repr(after).replace(".0", "") == repr(before).replace(".0", "")


@pytest.mark.parametrize("level", [3e-9, -4.0, 1e300, 0.0])
def test_samples_and_history_keep_what_a_chart_shows(level):
    given = row("many", level=level, head=side(level, 5000))
    (found,) = opened(stored.encode(Comparison("separate", (given,)), Context())).comparison.rows
    assert (found.head.count, len(found.head.values), found.base.count) == (5000, 200, 20)
    np.testing.assert_allclose(found.head.values[[0, -1]], np.sort(given.head.values)[[0, -1]], rtol=1e-6)
    np.testing.assert_allclose(found.history, given.history, rtol=1e-6)


@pytest.mark.parametrize(("level", "unit"), [(2_734_567, "B"), (1_873_456_211, "instructions"), (0.1234567891, "s")])
def test_what_has_no_noise_is_stored_exactly(level, unit):
    steady = Side(level, np.full(3, float(level)), 1)
    given = row("steady", unit=unit, base=steady, head=steady, history=np.array([level] * 5, float))
    _, found, _ = opened(stored.encode(Comparison("separate", (row("a"), given, row("b"))), Context())).comparison.rows
    assert {*found.history, *found.base.values, *found.head.values, found.head.median} == {level}


def test_a_size_that_format_1_rounded_is_drawn_without_a_step():
    steady = Side(2_734_567.0, np.full(3, 2_734_567.0), 1)
    given = row("size", unit="B", base=steady, head=steady, history=steady.values)
    line, _, numbers = zlib.decompress(stored.encode(Comparison("separate", (given,)), Context())[1:]).partition(b"\n")
    as_then = line.replace(b', "exact": [0]', b"") + b"\n" + numbers[: -4 * 9]  # without the lower halves
    (found,) = opened(b"\x01" + zlib.compress(as_then)).comparison.rows
    assert {*found.history, *found.base.values, *found.head.values} == {2_734_567}


def test_a_report_without_rows_is_stored_but_its_secret_link_is_not():
    context = Context(page_url="https://bench.example.com/pages/secret", offer=LabelOffer("slower"))
    found = opened(stored.encode(Comparison("separate", ()), context))
    assert (found.comparison.rows, found.state, found.context) == ((), "undecided", replace(context, page_url=None))


def test_the_first_format_still_opens():
    found = opened(FORMAT_1.read_bytes())
    slow = found.comparison.rows[1]
    assert (slow.name, slow.change.estimate, slow.head.count, len(slow.history)) == ("slow", 0.21, 20, 30)
    assert slow.reason == "The reason."
    assert found.context == CONTEXT
    assert [cause.function.name for each in found.comparison.rows for cause in each.causes] == ["normalise", "render"]


def test_a_later_format_is_refused_with_the_next_step():
    with pytest.raises(InputError, match="Upgrade"):
        opened(bytes([stored.VERSION + 1]) + FORMAT_1.read_bytes()[1:])
