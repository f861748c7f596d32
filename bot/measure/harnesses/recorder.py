"""Learns how a build tool would start a program, by standing in for it. This spares us parsing the user's command."""

import json
import shlex
import shutil
import sys
from pathlib import Path

from bot.measure.process.launcher import Command

# Shells differ in how they print the environment, so Python does it.
SAVE = """
import json, os, sys, time
with open(os.path.join(sys.argv[1], f"{time.time_ns()}-{os.getpid()}.json"), "w") as file:
    json.dump([sys.argv[2:], dict(os.environ), os.getcwd()], file)
"""


class Recorder:
    """A script that is put before a command, as `env` would be."""

    def __init__(self, folder: Path, programs: str, *, run_them: bool, arguments: bool = False) -> None:
        """Record the calls of programs that match the shell pattern. Any other program is just run.

        With `arguments`, the pattern must match the whole command, with a space after each word.
        """
        self._folder = folder
        self.script = folder / "record"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        save = shlex.join([sys.executable, "-I", "-S", "-c", SAVE, str(folder)])
        action = f'{save} "$@"' if run_them else f'exec {save} "$@"'
        subject = "$* " if arguments else "$1"
        self.script.write_text(f'#!/bin/sh\ncase "{subject}" in {programs}) {action};; esac\nexec "$@"\n')
        self.script.chmod(0o700)

    def commands(self, title: str) -> list[Command]:
        return recorded(self._folder, title)


def recorded(folder: Path, title: str) -> list[Command]:
    """Oldest first."""
    calls = (json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json")))
    return [Command(argv, environment, title, Path(where)) for argv, environment, where in calls]
