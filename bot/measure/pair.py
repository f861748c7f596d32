"""Base and head side by side: checked out, set up, warmed up, and cleared away."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.measure import isolation
from bot.measure.checkout import check_out
from bot.measure.plan import Plan
from bot.measure.process import Launcher, run_together
from bot.measure.side import Side
from bot.measure.signals import undisturbed
from bot.model import InputError, Run


@dataclass(frozen=True)
class Pair:
    base: Side
    head: Side
    root: Path

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.base, self.head

    def set_up(self, script: str | None, say: Callable[[str], None]) -> list[str]:
        """Returns warnings."""
        started = time.time()
        if script:
            for side in self.sides:
                say(f"Setting up {side.name}")
                side.set_up(script)
        program = self.base.program()
        if program and program == self.head.program():
            return isolation.check_program(program, self.root, started)
        return []

    def warm_up(self, say: Callable[[str], None]) -> None:
        """Fill the caches, and see to it that Python imports each side's own code."""
        say("Warming up")
        borrowed = self._probe()
        if not borrowed:
            return
        folders = sorted(set(borrowed.values()), key=lambda folder: (len(folder.parts), folder))
        folders = [folder for folder in folders if not any(_is_in_source(folder, other) for other in folders)]
        say(f"Python took {next(iter(borrowed))} from an install. Putting each side's own code first on PYTHONPATH")
        for side in self.sides:
            side.import_from = folders
        try:
            borrowed = self._probe()
        except InputError as error:
            raise InputError(f"{error}\nIf the project has to be built: {isolation.OWN_ENVIRONMENT}") from error
        if borrowed:
            raise InputError(f"Both sides would run {next(iter(borrowed))}, not their own. {isolation.OWN_ENVIRONMENT}")

    def measure(self, number: int, *, duet: bool) -> tuple[Run, Run]:
        """One round. Over any two in a row each side goes first once, so that steady drift cancels."""
        order = self.sides if number % 2 else self.sides[::-1]
        commands = [(side.launcher, side.command()) for side in order]
        usages = run_together(commands) if duet else [launcher.run(command) for launcher, command in commands]
        runs = {side.name: side.result(usage, duet=duet) for side, usage in zip(order, usages, strict=True)}
        return runs["base"], runs["head"]

    def _probe(self) -> dict[Path, Path]:
        failures = []
        for side in self.sides:
            try:
                side.result(side.launcher.run(side.command(probed=True)), duet=False)
            except InputError as error:
                failures.append(error)
        executed = [side.probe.executed() for side in self.sides]
        borrowed = isolation.borrowed_modules(executed, self.root, [side.relocation.copy for side in self.sides])
        if failures and not borrowed:  # otherwise the other side's code may be what failed
            raise failures[0]
        return borrowed


def _is_in_source(folder: Path, source: Path) -> bool:
    """A namespace package inside a source folder is not a second source folder."""
    return source != Path() and source in folder.parents


@contextmanager
def checked_out(plan: Plan) -> Iterator[Pair]:
    with ExitStack() as stack:
        temporary = TemporaryDirectory(prefix="benchwarden-", ignore_cleanup_errors=True)
        stack.callback(undisturbed()(temporary.cleanup))
        scratch = Path(temporary.name).resolve()
        # The two names are equally long, since the size of the environment shifts memory and with it the speed.
        copies = {name: scratch / name / plan.root.name for name in ("base", "head")}
        sides = []
        for (name, copy), commit in zip(copies.items(), (plan.base, plan.head), strict=True):
            check_out(plan.root, None if commit.uncommitted else commit.sha, copy, without=plan.out)
            folder = copy / plan.folder
            if not folder.is_dir():
                raise InputError(f"The current folder, {plan.folder}, is not in {name}. Run this from one that is.")
            launcher = stack.enter_context(Launcher(folder, log=scratch / f"{name}.log", timeout=plan.timeout))
            relocation = isolation.Relocation(plan.root, copy, copies.values())
            probe = isolation.ImportProbe(scratch / f"{name}-probe", plan.root)
            sides.append(Side(name, plan.command, folder, scratch / f"{name}-out", relocation, launcher, probe))
        yield Pair(sides[0], sides[1], plan.root)
