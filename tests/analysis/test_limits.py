import numpy as np
import pytest

from bot import InputError, Policy, Rule, Run, compare
from bot.config import parse_config
from bot.model import Benchmark
from tests.simulation import as_runs


def policy_of(rule):
    config, mistakes = parse_config(f"benchmarks: [{{match: '*', {rule}}}]".encode(), 100)
    assert not mistakes
    return config.policy


def rounds(level, seed, noise=0.002, count=20):
    return as_runs(level * np.random.default_rng(seed).lognormal(0, noise, (count, 1)))


def size(value):
    return [Run((Benchmark("app.js", np.array([float(value)]), "size", "B", exact=True),))]


def outcome(base, head, rule, **options):
    (row,) = compare(base, head, policy=policy_of(rule), **options).rows
    return row.verdict, row.limit and row.limit.state


@pytest.mark.parametrize("design", ["paired", "same-machine"])
@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (0.0080, 0.0081, ("unchanged", "within")),
        (0.00895, 0.00915, ("regressed", "broken")),  # under the minimum change
        (0.0100, 0.0100, ("unchanged", "inherited")),
        (0.0100, 0.0102, ("unchanged", "inherited")),
        (0.0100, 0.0110, ("regressed", "broken")),
        (0.0120, 0.0100, ("improved", "inherited")),
    ],
)
def test_a_limit_blames_only_the_change_that_breaks_it(design, base, head, expected):
    assert outcome(rounds(base, 1), rounds(head, 2), "max: 9 ms", design=design) == expected


def test_noise_alone_breaks_no_limit():
    base, head = rounds(0.0090, 1, noise=0.15), rounds(0.0093, 2, noise=0.15)
    assert outcome(base, head, "max: 9 ms") == ("inconclusive", "near")


def test_a_machine_that_varies_breaks_no_limit_although_the_change_is_sharp():
    machine = np.exp(np.linspace(-0.3, 0.3, 20))[:, None]
    found = outcome(as_runs(0.00895 * machine), as_runs(0.00915 * machine), "max: 9 ms", design="paired")
    assert found == ("unchanged", "near")


def test_with_a_history_the_noise_is_that_between_jobs():
    *history, base = rounds(1, 1, noise=0.02, count=40)
    for level, expected in (1.03, "near"), (1.4, "broken"):
        assert (
            outcome([base], rounds(level, 2, count=1), "max: 1.02 s", design="separate", history=history)[1] == expected
        )


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (149_990, 150_000, ("unchanged", "within")),
        (149_990, 150_001, ("regressed", "broken")),
        (160_000, 160_000, ("unchanged", "inherited")),
        (160_000, 160_001, ("regressed", "broken")),
    ],
)
def test_an_exact_size_is_held_to_the_byte(base, head, expected):
    assert outcome(size(base), size(head), "max: 150 kB") == expected


def test_a_new_benchmark_is_held_to_its_limit():
    assert outcome([], size(200_000), "max: 150kB") == ("regressed", "broken")
    assert outcome([], rounds(2, 1), "max: 1 s", design="paired") == ("regressed", "broken")
    assert outcome([], rounds(1.1, 1, count=1), "max: 1 s", design="separate") == ("new", "near")


def test_a_rate_has_a_minimum():
    base, head = ([Run.from_samples({"api": [rate]}, unit="req/s")] * 8 for rate in (905, 890))
    (row,) = compare(base, head, policy=policy_of("min: 900 req/s, max: 5000 req/s")).rows
    assert (row.verdict, row.to_dict()["limit"]) == ("regressed", {"kind": "min", "value": 900, "state": "broken"})


def test_the_unit_picks_the_metric():
    metrics = [("time", "s"), ("B/op", "B"), ("allocs/op", "allocs/op")]
    run = Run(tuple(Benchmark("a", np.array([20.0]), *each) for each in metrics))
    for rule, limited in ("max: 1 s", ["time"]), ("max: 1 KiB", ["B/op"]), ("max: 10", ["allocs/op"]):
        assert [row.metric for row in compare([run], [run], policy=policy_of(rule)).rows if row.limit] == limited


def test_a_limit_that_checks_nothing_gets_a_warning():
    (warning,) = compare(rounds(20, 1), rounds(20, 2), policy=policy_of("max: 10")).warnings
    assert "`max` for `*` is not checked" in warning


@pytest.mark.parametrize("written", ["1,500 ms", "fast", "-3 s", "1e999 s", "9" * 5000 + " n s"])
def test_an_unclear_limit_is_a_mistake(written):
    assert "`max` in rule 1" in parse_config(f"benchmarks: [{{match: a, max: '{written}'}}]".encode(), 100)[1][0]


def test_a_program_gives_a_limit_as_a_number():
    assert compare(rounds(1, 1), rounds(1.02, 2), policy=Policy(rules=(Rule("*", max=1.01),))).verdict == "regressed"
    with pytest.raises(InputError, match="max in the rule"):
        compare([], [], policy=Policy(rules=(Rule("*", max="9 ms"),)))


def test_a_rule_that_matches_nothing_gets_a_warning_and_one_that_ignores_does_not():
    run = Run.from_samples({"parse": [1.0], "lex": [1.0]})
    rules = Rule("prase", max=2), Rule("lex", ignore=True), Rule("ci/bench: parse", min_change=0.5)

    def warnings(**suite):
        return [each for each in compare([run], [run], policy=Policy(rules=rules, **suite)).warnings if "match" in each]

    limit, rule = warnings()
    assert "limit for `prase`" in limit
    assert "--suite" in rule
    assert warnings(suite="ci/bench") == [limit]
