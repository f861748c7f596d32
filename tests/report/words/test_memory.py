"""How memory is judged and worded, from rounds as a harness writes them."""

import numpy as np
import pytest

from bot.analysis import Policy, compare_suites, undecided
from bot.analysis.decision import decide
from bot.analysis.policy import Rule
from bot.model import Benchmark, Run, Sides
from bot.model.profile import Function
from bot.model.survey import Survey, Trace
from bot.report.context import Context
from bot.report.text import terminal
from bot.report.words import overall

REACHED = Trace(True, (Function("route", "mux.go", 7, own=True, changed=True),))
UNITS = {"time": "s", "import time": "s", "allocs/op": "allocs/op"}


def figure(name, metric, value):
    unit = UNITS.get(metric, "B")
    noise = {"spread": value / 100, "count": 20} if unit == "s" else {"exact": True}
    return Benchmark(name, np.array([float(value)]), metric, unit, gates=metric != "import time", **noise)


def sides_of(figures, trace=REACHED):
    """Memory and imports are only in the first of four rounds."""

    def run(side, number):
        found = (figure(*key, values[side]) for key, values in figures.items())
        return Run(tuple(each for each in found if not number or each.metric in ("time", "B/op", "allocs/op")))

    survey = trace and Survey({name: trace for name, _ in figures})
    return Sides(*([run(side, number) for number in range(4)] for side in (0, 1)), "paired", survey=survey)


def compared(figures, *rules, trace=REACHED):
    return compare_suites({"": sides_of(figures, trace)}, Policy(rules=rules))


SAME_TIME = {("a", "time"): (1, 1.0001)}


@pytest.mark.parametrize(
    ("metric", "sizes", "rules", "blocks"),
    [
        ("peak memory", (500, 99_000), (), False),
        ("peak memory", (500, 101_000), (), True),
        ("peak memory", (1e7, 1.19e7), (), False),
        ("peak memory", (1e7, 1.21e7), (), True),
        ("peak memory", (500, 2000), (Rule("* peak memory", min_difference=1000),), True),
        ("peak memory", (500, 2000), (Rule("* peak memory", max=1000),), True),
        ("peak memory", (500, 1e6), (Rule("* memory", gates=False),), False),
        ("retained memory", (0, 8), (), False),
        ("retained memory", (0, 40), (), True),
        ("retained memory", (2000, 2100), (), False),
        ("import time", (0.1, 0.3), (), False),
        ("import time", (0.1, 0.3), (Rule("* import time", gates=True),), True),
    ],
)
def test_only_a_plain_growth_fails_unless_a_rule_says_otherwise(metric, sizes, rules, blocks):
    assert decide(compared(SAME_TIME | {("a", metric): sizes}, *rules)).blocks == blocks


def test_memory_asks_for_no_more_rounds():
    assert not undecided(sides_of(SAME_TIME | {("a", "peak memory"): (1, 1e6), ("a", "retained memory"): (0, 0)}))


@pytest.mark.parametrize("metric", ["peak memory", "retained memory", "import time"])
def test_what_a_harness_adds_is_no_measured_suite(metric):
    assert decide(compared({("a", metric): (100, 100.01)}, Rule("*", gates=True))).state == "undecided"


@pytest.mark.parametrize(
    ("figures", "headline"),
    [
        (
            {("a", "time"): (1, 0.7), ("a", "peak memory"): (400, 819_600)},
            "1 benchmark uses 800 KiB more memory, but is 30% faster",
        ),
        (
            {("a", "time"): (1, 1.5), ("a", "peak memory"): (1e6, 2e6)},
            "1 benchmark is 50% slower, and uses 100% more memory",
        ),
        (
            SAME_TIME | {("a", "retained memory"): (0, 2048), ("a", "B/op"): (0, 2048)},
            "1 benchmark leaks 2 KiB with each call",
        ),
        (
            SAME_TIME | {("import a", "import time"): (0.1, 0.3), ("a", "peak memory"): (400, 400)},
            "No slowdown found outside report-only benchmarks; importing is 3× slower; changes under",
        ),
    ],
)
def test_the_headline_says_it_as_a_person_would(figures, headline):
    assert overall.headline(compared(figures), Context()).startswith(headline)


@pytest.mark.parametrize("trace", [REACHED, None])
def test_one_more_allocation_in_many_benchmarks_is_one_finding(trace):
    figures = {}
    for number in range(1, 9):
        sizes = {"time": (1, 1.0001), "B/op": (48 * number, 48 * number + 48), "allocs/op": (number, number + 1)}
        figures |= {(f"Mux{number}", metric): values for metric, values in sizes.items()}
    lines = terminal.text(compared(figures, trace=trace), width=None, colour=False).splitlines()
    assert lines[0] == "8 benchmarks use up to 100% more memory, in 1 more allocation"
    assert [line.split()[0] for line in lines if "B/op  " in line or "allocs/op  " in line] == ["Mux1"]
    assert "  and 7 benchmarks like it (B/op: up to 100% more memory; allocs/op: 1 more allocation)" in lines


def test_quiet_memory_is_neither_listed_nor_counted_as_noise():
    figures = SAME_TIME | {("a", "peak memory"): (400, 410), ("import a", "import time"): (0.1, 0.1001)}
    assert terminal.text(compared(figures), width=None, colour=False) == terminal.text(
        compared(SAME_TIME), width=None, colour=False
    )
