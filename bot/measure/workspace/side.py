"""Base or head: a copy of the code, and the commands that run in it."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bot.formats import load
from bot.measure.process.launcher import Command, Launcher, Usage
from bot.measure.workspace.files import Files
from bot.measure.workspace.relocation import Relocation, with_python_path
from bot.model import Benchmark, InputError, Run

OUT = "{out}"


def writes_results(words: Sequence[str]) -> bool:
    """Whether the command writes results of its own, as opposed to being timed."""
    return any(OUT in word for word in words)


@dataclass
class SideSetup:
    name: str
    words: Sequence[str]  # the command as it was typed
    folder: Path  # where in the copy it runs
    scratch: Path  # a folder of this side's own, outside the copy
    relocation: Relocation
    launcher: Launcher
    files: Files
    import_from: list[Path] = field(default_factory=list)  # folders of the repository that lead Python's path
    variables: dict[str, str] = field(default_factory=dict)  # that a harness adds, for the set-up and the command

    @property
    def copy(self) -> Path:
        return self.relocation.copy

    @property
    def output(self) -> Path:
        """The folder of {out}, which is empty at the start of each command."""
        return self.scratch / "out"

    @property
    def title(self) -> str:
        """What the command's results are called."""
        return self.words[0] if len(self.words) == 1 else shlex.join(self.words)

    def set_up(self, script: str) -> None:
        argv = ["/bin/sh", "-e", "-c", self.relocation.text(script)]
        self.launcher.run(Command(argv, self._environment(), f"The set-up of {self.name}"))

    def clear_output(self) -> None:
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()

    def command(self, *arguments: str, probed: bool = False) -> Command:
        """The user's command, with further arguments. Deletes what the last one wrote."""
        self.clear_output()
        environment = with_python_path(self._environment(), [self.files.probe] if probed else [])
        return Command(self._argv(*arguments), environment, f"The command on {self.name}")

    def program(self) -> Path | None:
        name = self._argv()[0]
        found = shutil.which(self.folder / name if "/" in name else name, path=self._environment().get("PATH"))
        return Path(found) if found else None

    def result(self, usage: Usage, *, duet: bool) -> Run:
        if writes_results(self.words):
            return self._written()
        # In a duet, the clock also runs while the other side has the core.
        seconds = usage.cpu + sum(pause for pause, threads in usage.readings if not threads) if duet else usage.wall
        figures = [("time", "s", seconds), ("cpu", "s", usage.cpu), ("memory", "B", usage.memory)]
        return Run(
            tuple(Benchmark(self.title, np.array([value], float), metric, unit) for metric, unit, value in figures)
        )

    def _written(self) -> Run:
        written = list(self.output.iterdir())
        if not written:
            raise self.launcher.failure(f"The command on {self.name} wrote nothing to {OUT}.")
        try:
            return load(written[0] if len(written) == 1 else self.output)
        except InputError as error:
            cause = str(error).replace(str(self.output / "results"), OUT)
            raise InputError(f"What the command on {self.name} wrote to {OUT} can't be used. {cause}") from error

    def _argv(self, *arguments: str) -> list[str]:
        words = [self.relocation.text(word).replace(OUT, str(self.output / "results")) for word in self.words]
        is_script = len(words) == 1 and re.search(r"[\s<>|;&$]", self.words[0])
        if is_script:
            return ["/bin/sh", "-e", "-c", " ".join([words[0].rstrip(), *map(shlex.quote, arguments)])]
        return [*words, *arguments]

    def _environment(self) -> dict[str, str]:
        environment = self.relocation.environment(os.environ) | self.variables | {"PWD": str(self.folder)}
        return with_python_path(environment, [self.copy / folder for folder in self.import_from])
