"""Node, through `--cpu-prof`."""

import json
import os
import shlex
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from bot.measure.process.launcher import Command
from bot.measure.profilers.profiler import Profiler
from bot.measure.profilers.sources import Sources
from bot.model.profile import Function, Stacks


class NodeProfile(Profiler):
    name = "node --cpu-prof"
    sample = 1e6
    counts_cpu = False

    def attached(self, command: Command, folder: Path) -> Command:
        """Older versions refuse the flag in NODE_OPTIONS, so a script named `node` goes first on PATH."""
        program, *arguments = command.argv
        path = command.environment.get("PATH", "")
        named = Path(program).name == "node"
        node = program if named and "/" in program else shutil.which("node", path=path)
        if not node:
            return command
        script = folder / "node"
        script.write_text(f'#!/bin/sh\nexec {shlex.join([node, "--cpu-prof", f"--cpu-prof-dir={folder}"])} "$@"\n')
        script.chmod(0o755)
        environment = {**command.environment, "PATH": f"{folder}{os.pathsep}{path}"}
        return replace(command, argv=[str(script) if named else program, *arguments], environment=environment)

    def read(self, folder: Path, sources: Sources) -> Stacks:
        stacks: Counter[tuple[Function, ...]] = Counter()
        for file in folder.glob("*.cpuprofile"):
            profile = json.loads(file.read_text(encoding="utf-8"))
            stack_of: dict[int, tuple[Function, ...]] = {profile["nodes"][0]["id"]: ()}
            nodes = {node["id"]: node for node in profile["nodes"]}
            for node in profile["nodes"]:  # each comes before its children
                for child in node.get("children", ()):
                    stack_of[child] = (*stack_of[node["id"]], _function(nodes[child]["callFrame"], sources))
            for sampled, count in Counter(profile["samples"]).items():
                stacks[stack_of[sampled]] += count * round(self.sample)
        return stacks


def _function(frame: dict[str, Any], sources: Sources) -> Function:
    path, line = unquote(frame["url"].removeprefix("file://")), frame["lineNumber"] + 1
    if frame["functionName"]:
        return sources.function(frame["functionName"], path, line)
    if (frame["lineNumber"], frame["columnNumber"]) == (0, 0):
        file, own = sources.locate(path)
        return Function("(top level)", file, own=own)
    # A function without a name can't be found again on the other side, so its caller answers for it.
    return Function("(anonymous)", sources.locate(path)[0], line, line)
