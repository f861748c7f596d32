"""pytest-benchmark. A round starts one pytest on each side, in which pytest_plugin.py waits to be given its turns."""

import json
import math
import os
import select
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bot.measure.harnesses.harness import BenchmarkError, Harness, Pace, Turns
from bot.measure.process.launcher import Command, CommandError, Launcher, can_pin, quietest_core, too_long
from bot.measure.rounds.turns import SLOW_TURN_SECONDS
from bot.measure.workspace.isolation import with_python_path
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark, InputError

PLUGIN = "benchwarden_plugin"
# The speed of a shared machine changes from one millisecond to the next. Turns this short meet the same speed.
TURN_SECONDS = 0.0004
MESSAGE_SECONDS = 0.0001  # to ask for a turn, and to reply


class RunningPytest:
    """A running pytest, and the two named pipes to the plugin in it."""

    def __init__(self, launcher: Launcher, command: Command, folder: Path) -> None:
        self._launcher, self._title = launcher, command.title
        self._stack = ExitStack()
        self._requests, self._replies = (self._new_pipe(folder / name) for name in ("requests", "replies"))
        self._stack.enter_context(launcher.running(command))
        self._unread = b""
        self.greeting: dict[str, Any] = {}

    def _new_pipe(self, path: Path) -> int:
        path.unlink(missing_ok=True)
        os.mkfifo(path)
        pipe = os.open(path, os.O_RDWR)  # opened both ways, it does not wait for the other end
        self._stack.callback(os.close, pipe)
        return pipe

    @property
    def running(self) -> bool:
        return self._launcher.busy

    def send(self, **request: object) -> None:
        os.write(self._requests, json.dumps(request).encode() + b"\n")

    def receive(self, timeout: float) -> Any:
        """Raises CommandError if pytest ends or takes too long."""
        while b"\n" not in self._unread:
            readable = select.select([self._replies, self._launcher.fileno()], [], [], timeout)[0]
            if self._replies not in readable:
                with self._stack:
                    if readable:
                        self._launcher.finish(self._title)
                ending = "ended before pytest had run the benchmarks" if readable else too_long(timeout)
                raise CommandError(str(self._launcher.failure(f"{self._title} {ending}.")), ending)
            self._unread += os.read(self._replies, 1 << 16)
        line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)

    def close(self, patience: float) -> None:
        """Give pytest this long to tidy up and end. Its exit status says nothing that the replies haven't."""
        with self._stack:
            if self.running:
                select.select([self._launcher], [], [], patience)


class Test:
    """One test, which waits inside its call of the fixture."""

    def __init__(self, name: str, session: RunningPytest, timeout: float) -> None:
        self.name, self.session, self._timeout = name, session, timeout
        self._samples: list[float] = []
        self.iterations = 1
        self.elapsed = 0.0  # seconds of the latest turn, with its set-up
        reply = self._ask(start=True)
        self.waiting = "ready" in reply  # otherwise it was skipped, or made no use of the fixture
        self.repeats = bool(reply.get("ready"))

    def take(self) -> None:
        reply = self._ask(iterations=self.iterations) if self.waiting else {}
        if "seconds" not in reply:
            raise BenchmarkError("it was skipped")
        self._samples.append(reply["seconds"] / self.iterations)
        self.elapsed = reply["elapsed"]

    def finish(self) -> list[Benchmark]:
        if self.waiting:
            self._ask(stop=True)
        return [Benchmark(self.name, np.array(self._samples))]

    def _ask(self, **request: object) -> Any:
        self.session.send(**request)
        try:
            reply = self.session.receive(self._timeout)
        except CommandError as error:
            raise BenchmarkError(f"it {error.ending}") from error
        if "ended" in reply:
            self.waiting = False
            if reply["ended"] is not None:
                raise BenchmarkError(reply["ended"] or "it failed")
        return reply


class Pytest(Harness):
    def __init__(self, side: SideSetup, timeout: float) -> None:
        super().__init__(side, timeout)
        self._folder = side.scratch / "pytest"
        self._folder.mkdir(exist_ok=True)
        shutil.copy(Path(__file__).with_name("pytest_plugin.py"), self._folder / f"{PLUGIN}.py")
        self._files: dict[str, str] = {}  # of each benchmark
        self._waiting: list[str] = []  # the benchmarks that this round has yet to start
        self._seed = 1
        self._session: RunningPytest | None = None
        self._discovering = False

    def discover(self, only: Collection[str] | None = None) -> None:
        self._discovering = True
        try:
            super().discover(only)
        finally:
            self._discovering = False

    def list_benchmarks(self) -> list[str]:
        session = RunningPytest(self.side.launcher, self._command([]), self._folder)
        greeting = session.receive(self.side.launcher.default_timeout)
        session.send(run=[])
        with suppress(CommandError):  # which is how it ends
            session.receive(self.timeout)
            session.close(patience=0)
            raise InputError("The command starts pytest more than once. Give one pytest all the paths.")
        self._files, self.failures = greeting["collected"], greeting["errors"]
        if not self._files and self.failures:
            file, why = next(iter(self.failures.items()))
            raise self.side.launcher.failure(f"On {self.side.name}, pytest could not collect {file}: {why}.")
        if not self._files:
            raise self.side.launcher.failure(f"On {self.side.name}, pytest found no test with the `benchmark` fixture.")
        return list(self._files)

    def try_out(self, name: str) -> Pace | None:
        test = self._start(name, self.timeout)
        if not test.waiting:
            return None
        seconds = _time_turn(test)
        if test.repeats and seconds < SLOW_TURN_SECONDS:
            while (seconds := min(_time_turn(test) for _ in range(3))) < TURN_SECONDS * 0.7:
                test.iterations = math.ceil(test.iterations * TURN_SECONDS / max(seconds, 1e-7))
        test.finish()
        return Pace(seconds + MESSAGE_SECONDS, test.iterations, repeats=test.repeats)

    @contextmanager
    def round(self, names: Sequence[str], seed: int) -> Iterator[None]:
        self._waiting, self._seed, self._session = list(names), seed, None
        if names:
            self._session = self._launch()  # not waited for, so that both sides start up at once
        patience = 0.0  # if the measurement is interrupted
        try:
            yield
            patience = self.timeout
        finally:
            if self._session:
                self._session.close(patience)

    @contextmanager
    def turns(self, name: str, pace: Pace, count: int) -> Iterator[Turns]:
        test = self._start(name, self.timeout)
        test.iterations = pace.iterations
        yield test

    def alone(self, name: str, iterations: int, seed: int) -> Command:
        requests = [{"run": [name]}, {"start": True}, {"iterations": iterations}, {"stop": True}]
        for file, lines in (("requests", requests), ("replies", [])):  # plain files stand in for the pipes
            (self._folder / file).unlink(missing_ok=True)
            (self._folder / file).write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        self._seed = seed
        return self._command([name])

    def _start(self, name: str, timeout: float) -> Test:
        if not (self._session and self._session.running):  # the benchmark before this one crashed or hung
            self._session = self._launch()
        session = self._session
        if not session.greeting:
            session.greeting = session.receive(self.side.launcher.default_timeout)
            session.send(run=[each for each in self._waiting if each in session.greeting["collected"]])
        self._waiting.remove(name)
        if name not in session.greeting["collected"]:
            raise BenchmarkError("pytest does not collect it every time. Do its parameters have stable ids?")
        return Test(name, session, timeout)

    def _launch(self) -> RunningPytest:
        return RunningPytest(self.side.launcher, self._command(self._waiting), self._folder)

    def _command(self, names: Sequence[str], *, counted: bool = False) -> Command:
        command = self.side.command(probed=self._discovering)
        settings = {
            "requests": str(self._folder / "requests"),
            "replies": str(self._folder / "replies"),
            "files": list(dict.fromkeys(self._files[name] for name in names)),
            "core": quietest_core() if can_pin() else None,
            "counted": counted,
        }
        environment = {"PYTHONHASHSEED": str(self._seed)} | with_python_path(command.environment, [self._folder])
        environment["PYTEST_PLUGINS"] = ",".join(filter(None, [environment.get("PYTEST_PLUGINS"), PLUGIN]))
        environment["BENCHWARDEN_PLUGIN"] = json.dumps(settings)
        # The interpreter is no part of the change, so moving it about would only add noise. The plugin varies the heap.
        return replace(command, environment=environment, same_addresses=True)


def _time_turn(test: Test) -> float:
    test.take()
    return test.elapsed
