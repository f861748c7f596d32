"""Node, through V8's sampling profiler."""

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


def with_flags(command: Command, flags: str, folder: Path) -> Command:
    """For flags that NODE_OPTIONS refuses, in the shell's words. A script named `node` goes first on PATH."""
    program, *arguments = command.argv
    path = command.environment.get("PATH", "")
    named = Path(program).name == "node"
    node = program if named and "/" in program else shutil.which("node", path=path)
    if not node:
        return command
    script = folder / "node"
    script.write_text(f'#!/bin/sh\nexec {shlex.quote(node)} {flags} "$@"\n')
    script.chmod(0o755)
    environment = {**command.environment, "PATH": f"{folder}{os.pathsep}{path}"}
    return replace(command, argv=[str(script) if named else program, *arguments], environment=environment)


class NodeProfile(Profiler):
    name = "node --cpu-prof"
    sample = 1e6
    counts_cpu = False

    def attached(self, command: Command, folder: Path) -> Command:
        return with_flags(command, shlex.join(["--cpu-prof", f"--cpu-prof-dir={folder}"]), folder)

    def read(self, folder: Path, sources: Sources) -> Stacks:
        stacks: Counter[tuple[Function, ...]] = Counter()
        for file in folder.glob("*.cpuprofile"):
            for stack, count in _samples(json.loads(file.read_text(encoding="utf-8")), sources).items():
                stacks[stack] += count * round(self.sample)
        return stacks


class NodeTurns(NodeProfile):
    """The hook of a harness profiles one turn. Its folder is `hook`."""

    name = "V8's profiler"
    sample = 250e3
    live_round = 0.06

    def __init__(self, hook: Path) -> None:
        self._hook = f"{hook.name}/"

    def read(self, folder: Path, sources: Sources) -> Stacks:
        profile = json.loads((folder / "turn.cpuprofile").read_text(encoding="utf-8"))
        counts: Counter[tuple[Function, ...]] = Counter()
        for stack, count in _samples(profile, sources).items():
            ours = [index for index, each in enumerate(stack) if each.file.startswith(self._hook)]
            below = stack[ours[-1] + 1 :] if ours else stack
            if below and not any(each.file == "node:inspector" or each.name == "(program)" for each in below):
                counts[below] += count
        # A busy machine changes the number of samples, but hardly their shares.
        return {stack: 1e9 * profile["seconds"] * count / counts.total() for stack, count in counts.items()}


def _samples(profile: dict[str, Any], sources: Sources) -> Counter[tuple[Function, ...]]:
    stack_of: dict[int, tuple[Function, ...]] = {profile["nodes"][0]["id"]: ()}
    nodes = {node["id"]: node for node in profile["nodes"]}
    for node in profile["nodes"]:  # each comes before its children
        for child in node.get("children", ()):
            stack_of[child] = (*stack_of[node["id"]], _function(nodes[child]["callFrame"], sources))
    counts: Counter[tuple[Function, ...]] = Counter()
    for sampled, count in Counter(profile["samples"]).items():
        counts[stack_of[sampled]] += count
    return counts


def _function(frame: dict[str, Any], sources: Sources) -> Function:
    path, line = unquote(frame["url"].removeprefix("file://")), frame["lineNumber"] + 1
    if frame["functionName"]:
        return sources.function(frame["functionName"], path, line)
    if (frame["lineNumber"], frame["columnNumber"]) == (0, 0):
        file, own = sources.locate(path)
        return Function("(top level)", file, own=own)
    # A function without a name can't be found again on the other side, so its caller gets its cost.
    return Function("(anonymous)", sources.locate(path)[0], line, line)
