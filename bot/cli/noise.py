"""`benchwarden noise`: what a suite's noise lets one see."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from bot.analysis.noise_report import noise_report
from bot.cli import output
from bot.cli.options import EXISTING_PATH, PERCENT, min_change_option, policy_from, text_or_json_option
from bot.formats import load_history, read
from bot.model import Design, InputError, Run, Sides
from bot.report.text.noise import text


@click.command()
@click.argument("paths", nargs=-1, required=True, type=EXISTING_PATH, metavar="PATH...")
@click.option("--change", type=PERCENT, default=0.05, help="The worsening that you want to see. [default: 5%]")
@click.option(
    "--design",
    type=click.Choice(["same-machine", "separate"], case_sensitive=False),
    help="Whether the runs come from one machine or from different CI jobs. "
    "[default: separate if they record several commits or CPU models]",
)
@click.option("--config", type=EXISTING_PATH, help="A benchwarden.yml. The option below overrides it.")
@min_change_option
@text_or_json_option
def command(
    paths: tuple[Path, ...],
    change: float,
    design: Design | None,
    config: Path | None,
    min_change: float | None,
    form: str,
) -> None:
    """Show each benchmark's noise, and the smallest worsening that would be caught.

    Give repeated runs of one commit, or a history, oldest first: several files, a folder with one run in each entry,
    a table, or github-action-benchmark's data.js. Or give the folder that `benchwarden run` wrote.
    """
    if not change:
        raise click.BadParameter("must be above zero. Write it like 5%.", param_hint="--change")

    policy = policy_from(config, {"min_change": min_change})
    runs = load_history(paths)
    rounds = _rounds_in(paths[0]) if len(paths) == 1 and not design else None
    found = noise_report(runs, "paired" if rounds else design or _design_of(runs), change, policy, rounds)
    if form == "json":
        output.write(output.as_json(found.to_dict()))
    else:
        output.write(text(found).encode(sys.stdout.encoding, "backslashreplace"))


def _rounds_in(path: Path) -> Sides | None:
    with suppress(InputError):  # a history is no single input, and has been read already
        found = read(path)
        if isinstance(found, Sides) and found.design == "paired":
            return found
    return None


def _design_of(runs: Sequence[Run]) -> Design:
    commits, cpus = {run.commit for run in runs if run.commit}, {run.cpu for run in runs if run.cpu}
    return "separate" if len(commits) > 1 or len(cpus) > 1 else "same-machine"
