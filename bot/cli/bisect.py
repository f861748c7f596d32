"""`benchwarden bisect`: find the commit that made a benchmark slower."""

import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from bot.cli import default_suite, measuring, output
from bot.measure.plan import Version
from bot.measure.workspace import git


@click.command()
@click.argument("good")
@click.argument("bad")
@click.argument("words", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--benchmark", metavar="NAME", help="Its name, or a part of it. [default: the one that got most slower]")
@click.option("--profile/--no-profile", default=True, show_default=True, help="Profile the commit that is found.")
@measuring.options
def command(good: str, bad: str, benchmark: str | None, profile: bool, **given: Any) -> None:
    """Find the first commit between GOOD and BAD that is slower.

    COMMAND and the options are those of `benchwarden run`, so without COMMAND it finds the benchmarks itself. --budget
    and --rounds hold for each comparison. The commit goes to stdout, and all else to stderr. --out keeps its comparison
    with its parent.

    \b
      benchwarden bisect v1.4 main
      benchwarden bisect v1.4 main --harness pytest --benchmark test_parse -- pytest benchmarks

    Exit status: 0 a commit was found, 1 none could be named, 2 bad usage or a command that failed.
    """
    options = measuring.MeasuringOptions(**given)
    options.check()

    # These need Linux or macOS, so they are imported only after `check`.
    from bot.cli.bisection import bisect
    from bot.measure.process.signals import stoppable
    from bot.measure.rounds.folder import claimed
    from bot.measure.workspace import commits

    root = git.root_of(Path.cwd())
    line = commits.line(root, git.resolve(root, good), git.resolve(root, bad))
    automatic = default_suite.is_wanted(options)
    with stoppable(), TemporaryDirectory(prefix="benchwarden-") as unkept:
        if automatic:
            options = default_suite.complete(options, root)
        policy = options.policy()
        plan = options.plan(root, Version(line[0]), Version(line[-1]), (options.out or Path(unkept)).resolve())
        with claimed(plan.out), default_suite.advising() if automatic else nullcontext():
            culprit = bisect(plan, policy, line, benchmark, profile=profile)
    if not culprit:
        sys.exit(1)
    output.write(f"{culprit}\n")
