"""How the commands print their results."""

from __future__ import annotations

import json
import os
import shutil
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from bot.cli import pipes
from bot.model import InputError, Run, Sides
from bot.model.words import some

if TYPE_CHECKING:
    from bot.analysis import Comparison


class NothingInCommon(InputError):
    """Both sides were measured, but no benchmark of one is in the other."""


def require_overlap(comparison: Comparison, sides: Sides) -> None:
    """Refuse sides with no benchmark in common, since exit status 0 would be read as a pass."""
    from bot.analysis.reasons import BROKEN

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


def exit_status(comparison: Comparison) -> int:
    from bot.analysis.decision import decide

    return decide(comparison).exit_status


def as_json(data: object) -> bytes:
    # The same JSON, but a name such as ##[error] can't command a CI runner.
    return json.dumps(data).replace("##", r"#\u0023").encode() + b"\n"


def render(comparison: Comparison, form: str, everything: bool, sides: Sides | None = None) -> bytes | str:
    """Documents are UTF-8 wherever they go; only the text follows the terminal's encoding."""
    if form == "json":
        from bot.analysis.decision import decide

        return as_json(decide(comparison).to_dict() | comparison.to_dict())
    if form == "markdown":
        from bot.report.markdown.comment import comment

        return comment(comparison).encode()
    if form == "html":
        from bot.report.context import Baseline, Context
        from bot.report.html.page import report_page

        base, head = (sides.base[-1].commit, sides.head[-1].commit) if sides else (None, None)
        context = Context(head, (Baseline(base, ""),) if base else ())
        return report_page(comparison, context, title="Benchmark comparison").encode(errors="replace")
    from bot.report.text.terminal import text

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
