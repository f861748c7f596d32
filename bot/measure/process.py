"""Running commands, alone or at the same moment, and learning what they used."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bot.measure.signals import undisturbed
from bot.model import InputError

TAIL_BYTES = 4000
TAIL_LINES = 20
NOT_FOUND = 127  # the shell's status
ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float  # user and system, children included
    memory: int  # peak resident bytes of the largest process
    looks: Sequence[tuple[float, int]] = ()  # if watched: the seconds since the last look, and its runnable threads


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    environment: Mapping[str, str]
    title: str  # starts the message of a failure: "The set-up of base"


class Launcher:
    """Runs commands in one folder through a supervisor. Nothing that they start outlives the `with` block."""

    def __init__(self, folder: Path, *, log: Path, timeout: float) -> None:
        self._log = log
        self._timeout = timeout
        self._request = {"cwd": str(folder), "log": str(log), "timeout": timeout}
        self._supervisor = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("supervisor.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,  # out of the reach of Ctrl-C, so that it lives to clean up
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with undisturbed():
            self._supervisor.communicate()

    def run(self, command: Command, *, watch: bool = False) -> Usage:
        self.prepare(command, watch=watch)
        self.start()
        return self.finish(command.title)

    def prepare(self, command: Command, *, core: int | None = None, watch: bool = False) -> None:
        details = {"argv": list(command.argv), "env": dict(command.environment), "core": core, "watch": watch}
        self._send(self._request | details)
        self._receive()

    def start(self) -> None:
        self._send("go")

    def finish(self, title: str) -> Usage:
        result = self._receive()
        status = result.pop("status")
        if status is None:
            raise self.failure(f"{title} was stopped after {self._timeout:g} s. If it needs longer, raise --timeout.")
        if status == NOT_FOUND:
            raise self.failure(
                f"{title} needs a program that was not found. Each side is a fresh copy without the files that git "
                "ignores: build them with --setup, or give a tool's absolute path."
            )
        if status < 0:
            raise self.failure(f"{title} was killed by signal {-status} ({signal.strsignal(-status)}).")
        if status:
            raise self.failure(f"{title} failed with exit status {status}.")
        return Usage(**result)

    def release_core(self) -> None:
        self._send("rest")
        self._receive()

    def failure(self, message: str) -> InputError:
        """An error that ends with the last lines that the latest command printed."""
        with self._log.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
            lines = ESCAPES.sub("", log.read().decode(errors="replace")).strip().splitlines()[-TAIL_LINES:]
        if not lines:
            return InputError(f"{message} It printed nothing.")
        return InputError("\n".join([f"{message} Its output ended with:", *lines]))

    def _send(self, message: object) -> None:
        assert self._supervisor.stdin
        with suppress(BrokenPipeError):  # _receive reports it
            os.write(self._supervisor.stdin.fileno(), json.dumps(message).encode() + b"\n")

    def _receive(self) -> Any:
        assert self._supervisor.stdout
        line = self._supervisor.stdout.readline()
        if not line:
            raise InputError("The process that supervises the command has ended. Does the command kill its parent?")
        return json.loads(line)


def can_pin() -> bool:
    return hasattr(os, "sched_setaffinity")


def run_together(commands: Sequence[tuple[Launcher, Command]]) -> list[Usage]:
    """Start the commands at the same moment on the same core, where the scheduler interleaves them."""
    core = max(os.sched_getaffinity(0))  # the first core tends to serve the interrupts
    for launcher, command in commands:
        launcher.prepare(command, core=core)
    for launcher, _ in commands:
        launcher.start()
    usages = [launcher.finish(command.title) for launcher, command in commands]
    for launcher, _ in commands:
        launcher.release_core()
    return usages
