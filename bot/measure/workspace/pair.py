"""Two sides that are compared, and the checks that each runs its own code."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bot.measure.process.launcher import run_together
from bot.measure.workspace import isolation
from bot.measure.workspace.side import SideSetup
from bot.model import InputError, Run


@dataclass(frozen=True)
class Pair:
    base: SideSetup
    head: SideSetup

    @property
    def sides(self) -> tuple[SideSetup, SideSetup]:
        return self.base, self.head

    def check_program(self, set_up_since: float) -> list[str]:
        """Refuse a program that one side's set-up built for both. Returns warnings."""
        program = self.base.program()
        if program and program == self.head.program():
            return isolation.check_program(program, self.base.relocation.root, set_up_since)
        return []

    def warm_up(self, try_out: Callable[[SideSetup], object], say: Callable[[str], None]) -> None:
        """Fill the caches, and make Python import each side's own code. `try_out` runs a side's probed command."""
        say("Warming up")
        borrowed = self._probe(try_out)
        if not borrowed:
            return
        folders = sorted(set(borrowed.values()), key=lambda folder: (len(folder.parts), folder))
        folders = [folder for folder in folders if not any(_is_in_source(folder, other) for other in folders)]
        say(f"Python took {next(iter(borrowed))} from an install. Putting each side's own code first on PYTHONPATH")
        for side in self.sides:
            side.import_from = folders
        try:
            borrowed = self._probe(try_out)
        except InputError as error:
            raise InputError(f"{error}\nIf the project has to be built: {isolation.OWN_ENVIRONMENT}") from error
        if borrowed:
            raise InputError(f"Both sides would run {next(iter(borrowed))}, not their own. {isolation.OWN_ENVIRONMENT}")

    def measure(self, number: int, *, duet: bool) -> tuple[Run, Run]:
        """One round. Over any two in a row each side goes first once, so that steady drift cancels."""
        order = self.sides if number % 2 else self.sides[::-1]
        commands = [(side.launcher, side.command()) for side in order]
        usages = run_together(commands) if duet else [launcher.run(command) for launcher, command in commands]
        first, second = (side.result(usage, duet=duet) for side, usage in zip(order, usages, strict=True))
        return (first, second) if number % 2 else (second, first)

    def _probe(self, try_out: Callable[[SideSetup], object]) -> dict[Path, Path]:
        failures = []
        for side in self.sides:
            try:
                try_out(side)
            except InputError as error:
                failures.append(error)
        executed = [side.probe.executed() for side in self.sides]
        copies = [side.relocation.copy for side in self.sides]
        borrowed = isolation.borrowed_modules(executed, self.base.relocation.root, copies)
        if failures and not borrowed:  # otherwise the other side's code may be what failed
            raise failures[0]
        return borrowed


def _is_in_source(folder: Path, source: Path) -> bool:
    """A namespace package inside a source folder is not a second source folder."""
    return source != Path() and source in folder.parents
