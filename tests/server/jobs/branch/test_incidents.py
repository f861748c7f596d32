"""Long stories, commit by commit. They call the pure functions, since 40 pushes to a server would be slow."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from bot import Policy, Run
from bot.history import incidents
from bot.model.history import History
from bot.server.results.branch import StoredSuites, analyse
from bot.server.store import history_codec
from bot.server.store.records import Branch
from tests.history.test_drift import creep, sizes
from tests.history.test_trend import branch
from tests.simulation import Setup, as_runs, measured


class Replay:
    """Commit N is called "N". The first `backfilled` runs open no issue."""

    def __init__(self, runs, *, backfilled=15, kept=200, policy=None):
        self.branch = Branch(name="main")
        self._blobs = [history_codec.encode(run if isinstance(run, History) else History.of([run])) for run in runs]
        self._first = backfilled
        self._next, self._kept, self._policy = backfilled, kept, policy or Policy()

    def until(self, end, *, every=1):
        for now in reversed(range(end - 1, self._next - 1, -every)):
            line = self.branch.line = [str(at) for at in range(now + 1)][-self._kept :]
            self.branch.announced = [str(at) for at in range(self._first, now + 1)]
            past = {commit: {"bench/b": [self._blobs[int(commit)]]} for commit in line[::-1]}
            workflows = dict.fromkeys(past, ("bench",))
            found, _, _ = analyse(StoredSuites(self.branch, workflows, past, self._policy))
            incidents.rename(self.branch.incidents, found)
            self.branch.incidents = incidents.updated(
                self.branch.incidents, found, self.branch.places, 3, datetime.now(UTC)
            )
            for incident in self.branch.incidents:
                if incident.state == "open" and all(alert.recovered for alert in incident.alerts):
                    incident.state = "recovered"
        self._next = end
        return self.branch.incidents


def in_pairs(levels, setup):
    """The first level is that of the first run's base."""
    runs = measured(np.random.default_rng(0), levels, setup, [(at, at + 1) for at in range(len(levels) - 1)])
    return [replace(run, bases=[str(at - 1)]) for at, run in enumerate(runs)]


def outline(incident):
    return incident.kind, incident.state, [round(alert.change[0], 2) for alert in incident.alerts]


@pytest.mark.parametrize("kept", [200, 30])
def test_an_exact_size_keeps_one_issue_until_it_is_back(kept):
    replay = Replay(sizes([*1000 * creep(64, 20, 40), *[1200] * 4, *[1000] * 3]), kept=kept)
    (incident,) = replay.until(64, every=3)
    assert outline(incident) == ("drift", "open", [pytest.approx(0.49, abs=0.011)])
    assert (incident.last_good, incident.alerts[0].last, incident.steps) == ("19", "59", [])
    assert [each.state for each in replay.until(68)] == ["open"]
    assert [each.state for each in replay.until(71)] == ["recovered"]


@pytest.mark.parametrize("seed", range(2))
def test_timings_that_creep_together_share_one_issue_which_stays_open(seed):
    levels = branch(62, benchmarks=4, noise=0.02, seed=seed)
    levels[:, :2] *= creep(62, 20, 40)[:, None]
    (incident,) = Replay(as_runs(levels)).until(62, every=3)
    assert outline(incident) == ("drift", "open", [pytest.approx(0.49, abs=0.08)] * 2)


def test_a_step_that_turns_out_to_be_the_start_of_a_drift_is_no_longer_blamed():
    values = 1000 * creep(50, 24, 26)
    values[20:] *= 1.05
    replay = Replay(sizes(values))
    assert [each.kind for each in replay.until(24)] == ["step"]
    (incident,) = replay.until(50, every=3)
    assert outline(incident) == ("drift", "open", [pytest.approx(values[-1] / 1000 - 1, abs=0.011)])
    assert not incident.to_comment


def test_after_a_drift_was_accepted_only_further_creep_opens_an_issue():
    replay = Replay(sizes([*1000 * creep(35, 20, 15), *1000 * 1.01**15 * creep(25, 10, 15)]))
    replay.until(35, every=3)[0].state = "accepted"
    assert len(replay.until(45, every=3)) == 1
    assert outline(replay.until(60, every=3)[1]) == ("drift", "open", [pytest.approx(0.16, abs=0.011)])


@pytest.mark.parametrize("min_change", [0.03, 0.01])
def test_paired_creep_keeps_one_issue_even_where_some_pushes_are_steps(min_change):
    setup = Setup(noise=0.005, policy=Policy(min_change=min_change))
    levels = np.array([*creep(36, 6, 30), 1])[:, None]
    replay = Replay(in_pairs(levels, setup), backfilled=1, policy=setup.policy)
    (incident,) = replay.until(35)
    assert outline(incident) == ("drift", "open", [pytest.approx(0.35, abs=0.04)])
    assert [each.state for each in replay.until(36)] == ["recovered"]


def on_port(port):
    return f"get localhost:{4000 + port}", "time"


def with_changing_names(runs):
    return [replace(run, benchmarks=(replace(run.benchmarks[0], name=on_port(at)[0]),)) for at, run in enumerate(runs)]


@pytest.mark.parametrize("state", ["open", "accepted"])
def test_a_paired_step_stays_as_it_is_when_its_benchmark_changes_its_name(state):
    levels = np.array([1, 1, 1, 1.2, 1.2, 1.2])[:, None]
    replay = Replay(with_changing_names(in_pairs(levels, Setup(noise=0.005))), backfilled=1)
    replay.until(3)[0].state = state
    assert [(each.state, each.alerts[0].name) for each in replay.until(5)] == [(state, on_port(4)[0])]


@pytest.mark.parametrize(("failures", "is_kept"), [({}, False), ({"binary": "It crashed."}, True)])
def test_only_a_long_absence_takes_a_benchmark_off_its_issue(failures, is_kept):
    other = Run(Run.from_samples({"other": [1]}).benchmarks, failures)
    replay = Replay([*sizes([100] * 12 + [200] * 3), *[other] * 20], backfilled=14)
    replay.until(15)
    assert replay.until(34, every=19)[0].alerts
    (incident,) = replay.until(35)
    assert [len(incident.alerts), len(incident.retired)] == [is_kept, not is_kept]
