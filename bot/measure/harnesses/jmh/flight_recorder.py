"""The samples of Java's Flight Recorder, as the hook passes them on."""

import json
from collections import Counter
from functools import cache
from itertools import takewhile
from pathlib import Path

from bot.measure.harnesses.jmh.build import LANGUAGES, classes_in
from bot.measure.process.launcher import Command
from bot.measure.profilers.profiler import Profiler
from bot.measure.profilers.sources import Sources
from bot.measure.workspace.git import git
from bot.model.profile import Function, Stacks


class FlightRecorder(Profiler):
    name = "Flight Recorder"
    sample = 1e6

    SECONDS = 0.4  # of one round
    FILE = "samples.json"

    def attached(self, command: Command, folder: Path) -> Command:
        return command  # the hook starts it

    def read(self, folder: Path, sources: Sources) -> Stacks:
        files = git(sources.copy, "ls-files", "-zco", "--", *(f"*{each}" for each in LANGUAGES)).split("\0")
        by_class = {name: file for file in files[:-1] for name in classes_in(file)}

        @cache
        def function(owner: str, method: str, line: int) -> Function:
            outer, name = owner.partition("$")[0], f"{owner.rpartition('.')[2].replace('$', '.')}.{method}"
            if file := by_class.get(outer):
                return sources.function(name, str(sources.copy / file), max(line, 0))
            return Function(name, outer.rpartition(".")[0])

        stacks: Counter[tuple[Function, ...]] = Counter()
        for frames in json.loads((folder / self.FILE).read_text()):
            inner = list(takewhile(lambda frame: not frame[0].endswith("_jmhTest"), frames))
            # The classes behind lambdas have other names in each JVM.
            kept = [frame for frame in inner if "$$Lambda" not in frame[0] and "LambdaForm" not in frame[0]]
            stacks[tuple(function(*frame) for frame in reversed(kept))] += int(self.sample)
        return stacks
