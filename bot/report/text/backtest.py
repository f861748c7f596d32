"""A backtest as text: how the verdicts would have done on a history."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple

from bot.analysis import Alert, Policy
from bot.history.backtest import LASTING, Backtest
from bot.report.text.layout import aligned, joined, wrapped
from bot.report.words import wording
from bot.report.words.figures import percent, plural, visible

_MOST_CHANGES = 20  # the latest are listed
_RELIABLE = 0.8


def text(backtests: Sequence[Backtest], earlier: Mapping[str, int], warnings: Sequence[str], policy: Policy) -> str:
    """`earlier` is how many runs of each suite came before those that were replayed."""
    paragraphs = [paragraph for each in backtests for paragraph in _paragraphs(each, earlier[each.suite], policy)]
    paragraphs += map(wrapped, [_legend(policy), *warnings])
    return joined(paragraphs)


def _paragraphs(backtest: Backtest, earlier: int, policy: Policy) -> Iterator[str]:
    models = {run.cpu for run in backtest.runs if run.cpu}
    suite = f"{backtest.suite}: " if backtest.suite else ""
    on_models = f" on {plural(len(models), 'CPU model')}" if models else ""
    yield wrapped(
        f"{suite}{plural(backtest.benchmarks, 'benchmark')} in {plural(len(backtest.runs), 'run')}{on_models}. "
        f"{plural(backtest.trials, 'run')} played a pull request."
    )
    yield _table(backtest)
    yield wrapped(" ".join(_conclusions(backtest, policy, recorded=bool(models))))
    yield "\n".join(map(visible, _changes(backtest, earlier)))


def _table(backtest: Backtest) -> str:
    rows = [
        ["", "One job", "Measured again", "On the branch"],
        ["False alarms", *(f"{share:.1%}" for share in astuple(backtest.false_alarms))],
        *(
            [f"{size:.0%} slower, caught", *(f"{share:.0%}" for share in astuple(shares))]
            for size, shares in backtest.caught.items()
        ),
    ]
    return "\n".join(aligned(rows))


def _conclusions(backtest: Backtest, policy: Policy, *, recorded: bool) -> Iterator[str]:
    reliable = [size for size, shares in backtest.caught.items() if shares.measured_again >= _RELIABLE]
    if reliable:
        yield f"A pull request that is {reliable[0]:.0%} slower would have been caught at least four times in five."
    else:
        yield f"Even a pull request that is {max(backtest.caught):.0%} slower would often have been missed."
    yield f"{percent(backtest.second_jobs)} of the runs would have been measured again."
    if backtest.false_alarms.measured_again > policy.false_alarms:
        yield (
            f"False alarms were over the budget of {percent(policy.false_alarms)}. "
            "`benchwarden noise` shows the noisiest benchmarks."
        )
    if not reliable or reliable[0] > min(backtest.caught):
        yield "To catch smaller slowdowns, measure base and head in one job, with `benchwarden run`."
        if not recorded:
            yield "On hosted runners it also helps to keep `lscpu > cpu.txt` with the results."


def _changes(backtest: Backtest, earlier: int) -> Iterator[str]:
    """One line for the alerts that begin at the same run."""
    together: dict[tuple[int, str], list[Alert]] = defaultdict(list)
    for alert in backtest.alerts:
        together[alert.first, alert.kind].append(alert)
    steps = sum(kind == "step" for _, kind in together)
    kinds = {"step": steps, "drift": len(together) - steps}
    counts = f"{' and '.join(plural(count, kind) for kind, count in kinds.items() if count)} for the worse"
    shown = f"; the latest {_MOST_CHANGES}" if len(together) > _MOST_CHANGES else ""
    yield f"{counts}{shown}:" if together else "No step or drift for the worse."
    for (first, kind), alerts in sorted(together.items())[-_MOST_CHANGES:]:
        worst = max(alerts, key=wording.worsening)
        start, end = (_run(backtest, position, earlier) for position in (first, worst.last))
        span = f"from {start} to {end}" if kind == "drift" else f"at {start}"
        others = f", and {len(alerts) - 1:,} more" if len(alerts) > 1 else ""
        passed = " (did not last)" if all(alert in backtest.passing for alert in alerts) else ""
        name = worst.name + wording.metric_suffix(worst.metric)
        yield f"- {kind} {span}: {name} {wording.change(worst)}{others}{passed}"


def _run(backtest: Backtest, position: int, earlier: int) -> str:
    commit = backtest.runs[position].commit
    return f"run {earlier + position + 1}" + (f" ({commit[:7]})" if commit else "")


def _legend(policy: Policy) -> str:
    return (
        "Each run was judged against the runs before it, as it was and with one benchmark made slower. To measure "
        f"again, the next run stood in for a second job. On the branch, an alert takes {plural(policy.streak, 'run')} "
        f"in a row. An alarm counts as false unless the change lasted for {LASTING} more runs, so a real slowdown that "
        "was soon reverted counts as false too. Exact counts and report-only benchmarks are not in the table."
    )
