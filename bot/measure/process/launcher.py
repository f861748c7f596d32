"""Running commands, alone or at the same moment, and learning what they used."""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Self, TypeVar

from bot.measure.process.signals import undisturbed
from bot.model import InputError

UNLIMITED = 365 * 24 * 3600.0  # a timeout
TAIL_BYTES = 4000
TAIL_LINES = 20
MANY_CORES = 1.25  # a command that wants more is not pinned to one
NOT_FOUND = 127  # the shell's status
ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")

Result = TypeVar("Result")


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float  # user and system, children included
    memory: int  # peak resident bytes of the largest process
    readings: Sequence[tuple[float, int]] = ()  # if watched: the seconds since the last one, and the runnable threads


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    environment: Mapping[str, str]
    title: str  # starts the message of a failure: "The set-up of base"
    folder: Path | None = None  # where it runs, if not in the launcher's folder
    timeout: float | None = None  # seconds, if not the launcher's limit
    core: int | None = None  # the one core that it may use
    batch: bool = False  # a thread that wakes up doesn't interrupt the running one. Linux only
    same_addresses: bool = False  # turns off the kernel's randomising of them, where that is allowed
    pipe: Path | None = None  # a named pipe that takes its stdout, one packet for each write


class CommandError(InputError):
    """A command failed or ran out of time. The first line of the message says how, and the others quote its output."""

    def __init__(self, title: str, ending: str, output: str) -> None:
        super().__init__(f"{title} {ending}.{output}")
        self.ending = ending  # "failed with exit status 1"


class Aborted(BaseException):
    """Ends a thread whose work is no longer wanted. No handler of a benchmark's errors catches it."""


def summary_of(error: Exception) -> str:
    return str(error).partition("\n")[0]


class Launcher:
    """Runs commands in one folder through a supervisor. Nothing that they start outlives the `with` block."""

    def __init__(self, folder: Path, *, log: Path, timeout: float) -> None:
        self._log = log
        self._folder = folder
        self.pid = 0  # of the latest command
        self.succeeded = False  # the latest command has ended by itself, with the status 0
        self.programs: set[Path] = set()  # and libraries, that watched commands have loaded
        self._aborted = False
        self.busy = False  # a command has been started, and neither finished nor stopped
        self.kept = ExitStack()  # ends a command that was left running for later, before the next one and at the end
        self._timeout = self.default_timeout = timeout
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
            try:
                self.kept.close()
            finally:
                self._supervisor.communicate()

    def run(self, command: Command, *, watch: bool = False) -> Usage:
        self.prepare(command, watch=watch)
        self.start()
        return self.finish(command.title)

    def prepare(self, command: Command, *, duet: bool = False, watch: bool = False) -> None:
        if self._aborted:
            raise Aborted
        self.kept.close()
        self._timeout = command.timeout or self.default_timeout
        request = {
            "argv": list(command.argv),
            "env": dict(command.environment),
            "cwd": str(command.folder or self._folder),
            "log": str(self._log),
            "pipe": command.pipe and str(command.pipe),
            "timeout": self._timeout,
            "core": command.core,
            "batch": command.batch,
            "same_addresses": command.same_addresses,
            "duet": duet,
            "watch": watch,
        }
        self._send(request)
        self.pid = self._receive()

    def start(self) -> None:
        self._send("go")
        self.busy, self.succeeded = True, False

    @contextmanager
    def running(self, command: Command) -> Iterator[None]:
        """Start a command that the caller talks to and times. It is stopped at the end of the block."""
        self.prepare(replace(command, timeout=UNLIMITED))
        self.start()
        try:
            yield
        finally:
            self.stop()

    def finish(self, title: str) -> Usage:
        result, self.busy = self._receive(), False
        status = result.pop("status")
        self.programs.update(map(Path, result.pop("programs")))
        if status is None:
            ending = too_long(self._timeout)
        elif status == NOT_FOUND:
            ending = (
                "needs a program that was not found. Each side is a fresh copy without the files that git "
                "ignores: build them with --setup, or give a tool's absolute path"
            )
        elif status < 0:
            ending = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        elif status:
            ending = f"failed with exit status {status}"
        else:
            self.succeeded = True
            return Usage(**result)
        raise self.error(title, ending)

    def stop(self) -> None:
        """End the command that is running, if there is one."""
        if self.busy:
            self.busy = False
            self._supervisor.send_signal(signal.SIGUSR1)
            self._receive()

    def abort(self) -> None:
        """From another thread: end the command that is running, and refuse any other."""
        self._aborted = True
        self._supervisor.send_signal(signal.SIGUSR1)

    def fileno(self) -> int:
        """For `select`: readable once the command that was started has ended."""
        assert self._supervisor.stdout
        return self._supervisor.stdout.fileno()

    def output(self) -> str:
        """What the latest command printed, unless that was tens of megabytes."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def release_core(self) -> None:
        self._send("rest")
        self._receive()

    def failure(self, message: str) -> InputError:
        """An error that ends with the last lines that the latest command printed."""
        return InputError(message + self._last_lines())

    def error(self, title: str, ending: str) -> CommandError:
        return CommandError(title, ending, self._last_lines())

    def _last_lines(self) -> str:
        with self._log.open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - TAIL_BYTES))
            lines = ESCAPES.sub("", log.read().decode(errors="replace")).strip().splitlines()[-TAIL_LINES:]
        try:
            with TemporaryFile(dir=self._log.parent, buffering=0) as trial:
                trial.write(bytes(TAIL_BYTES))
        except OSError as error:
            full = f" The temporary folder can't be written to: {error.strerror}. Make room, or set TMPDIR."
            return "\n".join([full, *lines])
        return "\n".join(["", "Its output ended with:", *lines]) if lines else " It printed nothing."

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


def too_long(timeout: float) -> str:
    return f"was stopped after {timeout:g} s. If it needs longer, raise --timeout"


def can_pin() -> bool:
    return hasattr(os, "sched_setaffinity")


def cores_wanted(readings: Sequence[tuple[float, int]]) -> float:
    """The mean number of runnable threads of a watched command, over the time in which it had any."""
    busy = sum(seconds for seconds, threads in readings if threads)
    return sum(seconds * threads for seconds, threads in readings) / busy if busy else 0.0


def share_waiting(readings: Sequence[tuple[float, int]]) -> float:
    """The share of its time in which a watched command had no runnable thread."""
    total = sum(seconds for seconds, _ in readings)
    return sum(seconds for seconds, threads in readings if not threads) / total if total else 0.0


def cpu_seconds(pid: int) -> float:
    """What a live process has used so far. Linux only: this is the clock that clock_getcpuclockid(3) returns."""
    return time.clock_gettime(~pid << 3 | 2)


def quietest_core() -> int:
    return max(os.sched_getaffinity(0))  # the first core tends to serve the interrupts


_core_numbers = itertools.count()


def next_core() -> int:
    """Another one each time, as far as there are any."""
    cores = sorted(os.sched_getaffinity(0))
    return cores[next(_core_numbers) % len(cores)]


def run_together(commands: Sequence[tuple[Launcher, Command]]) -> list[Usage]:
    """Start the commands at the same moment on the same core, where the scheduler interleaves them."""
    for launcher, command in commands:
        launcher.prepare(replace(command, core=quietest_core()), duet=True, watch=True)
    for launcher, _ in commands:
        launcher.start()
    usages = [launcher.finish(command.title) for launcher, command in commands]
    for launcher, _ in commands:
        launcher.release_core()
    return usages


def at_once(work: Mapping[Launcher, Callable[[], Result]], timeout: float | None = None) -> list[Result]:
    """Call each function in a thread. After a time-out or a signal, their launchers can't be used again."""
    with ThreadPoolExecutor(max(len(work), 1)) as threads:
        futures = []
        try:
            futures += [threads.submit(function) for function in work.values()]
            if wait(futures, timeout).not_done:
                raise TimeoutError
        finally:
            while not all(future.done() for future in futures):
                for launcher in work:
                    launcher.abort()
                wait(futures, 0.1)
    return [future.result() for future in futures]
