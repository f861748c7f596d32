"""How the commands print their results."""

import json
import os
import shutil
import sys
from collections.abc import Sequence

import click

from bot.analysis import Comparison
from bot.analysis.reasons import BROKEN
from bot.cli import pipes
from bot.model import InputError, Run, Sides
from bot.model.words import some
from bot.report.context import Baseline, Context
from bot.report.text.terminal import text


class NothingInCommon(InputError):
    """Both sides were measured, but no benchmark of one is in the other."""


def require_overlap(comparison: Comparison, sides: Sides) -> None:
    """Refuse sides with no benchmark in common, since exit status 0 would be read as a pass."""
    if comparison.shard or comparison.gaps:  # the other shards may have the rest
        return
    if any(row.was_compared or row.why == BROKEN for row in comparison.rows):
        return
    if not comparison.rows:
        raise InputError("Nothing is left to compare. Check the config's `ignore` patterns.")
    raise NothingInCommon(
        f"Base and head have no benchmark in common, so nothing was compared.\n  Base has {_examples(sides.base)}.\n"
        f"  Head has {_examples(sides.head)}.\nCheck that both come from the same suite, with the same names and units."
    )


def _examples(runs: Sequence[Run]) -> str:
    names = {f"{each.name[:100]!r} in {each.unit[:20]!r}": None for run in runs for each in run.benchmarks}
    names |= {f"{name[:100]!r}, which failed": None for run in runs for name in run.failures}
    return some(names) or "none"


def as_json(data: object) -> bytes:
    # The escape changes no value, but keeps a CI runner from taking a name such as ##[error] for a command.
    return json.dumps(data).replace("##", r"#\u0023").encode() + b"\n"


def as_html(comparison: Comparison, sides: Sides) -> bytes:
    from bot.report.html.page import report_page  # Jinja2 is slow to import

    base, head = sides.base[-1].commit, sides.head[-1].commit
    context = Context(head, (Baseline(base, ""),) if base else ())
    return report_page(comparison, context, title="Benchmark comparison").encode(errors="replace")


def as_text(comparison: Comparison, *, everything: bool = False) -> str:
    """Unlike the other formats, which are always UTF-8, this follows the terminal's encoding."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return text(comparison, width=width, colour=colour, encoding=sys.stdout.encoding, everything=everything)


def write(report: bytes | str) -> bool:
    """Print the report. False if its reader has gone, as `head` does, which leaves the exit status as it is."""
    try:
        click.echo(report, nl=False)
    except OSError as error:
        pipes.discard(sys.stdout.fileno())  # or the flush at exit fails again
        raise InputError(f"The report could not be written: {error.strerror}.") from error
    return pipes.is_read()
