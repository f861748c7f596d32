"""`benchwarden backtest`: how the verdicts would have done on a history."""

import sys
from pathlib import Path

import click

from bot.analysis.result import SCHEMA
from bot.cli import output
from bot.cli.options import EXISTING_PATH, min_change_option, policy_from, text_or_json_option
from bot.formats import load_suites
from bot.history.backtest import SLOWDOWNS, backtest
from bot.model import InputError, Run
from bot.report.text.backtest import text

_MOST_WARNINGS = 10


@click.command()
@click.argument("history", type=EXISTING_PATH)
@click.option("--suite", help="Only this suite of a data.js.")
@click.option("--runs", "latest", type=click.IntRange(min=1), metavar="N", help="Only the latest N runs.")
@click.option("--config", type=EXISTING_PATH, help="A benchwarden.yml. The option below overrides it.")
@min_change_option
@text_or_json_option
def command(
    history: Path, suite: str | None, latest: int | None, config: Path | None, min_change: float | None, form: str
) -> None:
    """Replay a history, and say how the verdicts would have done.

    It shows the false alarms, the slowdowns that would have been caught, and the steps and drifts. HISTORY is
    github-action-benchmark's data.js, a table from `benchwarden export`, or a folder with one run in each entry.
    """
    from rich.console import Console
    from rich.progress import Progress

    policy = policy_from(config, {"min_change": min_change})
    found, warnings = [], []
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task("Reading", total=None)
        suites = _chosen(load_suites(history), suite)
        progress.update(task, description="Replaying", total=len(suites) * len(SLOWDOWNS))
        for name, runs in suites.items():
            try:
                found.append(backtest(name, runs[-latest:] if latest else runs, policy, lambda: progress.advance(task)))
            except InputError as error:  # an old suite with a few runs must not stop the others
                warnings.append(f"Left out: {name or history}: {error}")
    warnings += _about_reading(suites)
    if not found:
        raise InputError("\n".join(warnings) or f"{history} has no runs.")
    if form == "json":
        suites_found = [each.to_dict() for each in found]
        output.write(output.as_json({"schema": SCHEMA, "suites": suites_found, "warnings": warnings}))
    else:
        earlier = {each.suite: len(suites[each.suite]) - len(each.runs) for each in found}
        output.write(text(found, earlier, warnings, policy).encode(sys.stdout.encoding, "backslashreplace"))


def _about_reading(suites: dict[str, list[Run]]) -> list[str]:
    """Such as a run that could not be read, and so is not in the figures."""
    found = list(dict.fromkeys(each for runs in suites.values() for run in runs for each in run.warnings))
    more = len(found) - _MOST_WARNINGS
    return found[:_MOST_WARNINGS] + ([f"There are {more:,} more warnings about the input."] if more > 0 else [])


def _chosen(suites: dict[str, list[Run]], name: str | None) -> dict[str, list[Run]]:
    if name is None:
        return suites
    if chosen := {each: runs for each, runs in suites.items() if each.casefold() == name.casefold()}:
        return chosen
    names = ", ".join(map(repr, filter(None, suites)))
    raise InputError(f"There is no suite {name!r}. " + (f"There are: {names}." if names else "Leave out --suite."))
