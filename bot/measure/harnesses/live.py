"""A harness whose program stays alive for a whole round. A hook inside it calls each benchmark when it is asked to.

The two talk through named pipes, in lines of JSON. The variable BENCHWARDEN_PLUGIN holds the hook's settings.

    request                                     reply
    (none)                                      {"collected": {NAME: FILE}, "errors": {FILE: WHY}}
    {"begin": NAME, "next": NAME, "traced": B}  {"most_calls": N, "pid": N}, once the benchmark is set up
    {"calls": N, "core": N, "stay": B}          {"seconds": TIMED, "elapsed": WITH_SET_UP, "waited": B, "threads": B}
    {"calls": N, "trace": B}                    the same, and "lines", "set_up", "complete" and "generator"
    {"calls": N, "profile": FOLDER}             the same, and a profile in that folder; see "by_clock" in profiling.py
    {"calls": N, "memory": true, "closely": B}  {"peak": BYTES, "kept": BYTES}, each may be null; see Harness.memory
    the same, with "profile" and "kept"         the same, and a profile in that file; see Harness.allocations
    {"end": true, "excused": B}                 {"ended": WHY, "own_tool_only": B}; WHY is null unless it failed
    {"quit": true}                              (none)

"ended" may also answer any other request. The program ends by itself after the benchmark whose "next" is null. But if
its first message has "can_fork", and "begin" has "fork", a fork of it takes the round, and the program stays.
"""

import json
import math
import os
import select
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from bot.measure.harnesses.harness import (
    TURN_SECONDS,
    BenchmarkError,
    Harness,
    Memory,
    OwnToolOnlyError,
    Pace,
    Schedule,
    SkippedError,
    Turns,
)
from bot.measure.process.launcher import Command, CommandError, Launcher, too_long
from bot.measure.reach.change import Footprint, Places
from bot.measure.workspace.side import SideSetup
from bot.model import Benchmark

MESSAGE_SECONDS = 0.0001  # to ask for a turn, and to reply
SLOW_CALL = 0.02  # seconds. Such a call is too slow to be made only to learn its pace.
NEEDS_NO_WARM_UP = 0.25  # seconds of a call, if the first one took no longer
FEWEST_CALLS = 3  # with fewer, a process has none to spare for a trace or a warm-up
WATCHED_SLOWER = 20  # times, at worst, that a call takes longer while its memory is watched
LATER_CALLS_SECONDS = 0.04  # under the trace, to see what only some calls run


class Session:
    """A running program, and the two named pipes to the hook in it."""

    def __init__(self, launcher: Launcher, command: Command, folder: Path, tool: str) -> None:
        self._launcher, self._title, self._tool = launcher, command.title, tool
        self._stack = ExitStack()
        self._requests, self._replies = (self._new_pipe(folder / name) for name in ("requests", "replies"))
        self._stack.enter_context(launcher.running(command))
        self._unread = b""
        self._greeting: dict[str, Any] = {}

    def _new_pipe(self, path: Path) -> int:
        path.unlink(missing_ok=True)
        os.mkfifo(path)
        pipe = os.open(path, os.O_RDWR)  # opened both ways, it does not wait for the other end
        self._stack.callback(os.close, pipe)
        return pipe

    @property
    def running(self) -> bool:
        return self._launcher.busy

    @property
    def greeting(self) -> dict[str, Any]:
        self._greeting = self._greeting or self.receive(self._launcher.default_timeout)
        return self._greeting

    def send(self, **request: object) -> None:
        os.write(self._requests, json.dumps(request).encode() + b"\n")

    def receive(self, timeout: float) -> Any:
        """Raises CommandError if the program ends or takes too long."""
        while b"\n" not in self._unread:
            readable = select.select([self._replies, self._launcher.fileno()], [], [], timeout)[0]
            if self._replies not in readable:
                with self._stack:
                    if readable:
                        self._launcher.finish(self._title)
                ending = f"ended before {self._tool} had run the benchmarks" if readable else too_long(timeout)
                raise self._launcher.error(self._title, ending)
            self._unread += os.read(self._replies, 1 << 16)
        line, _, self._unread = self._unread.partition(b"\n")
        return json.loads(line)

    def close(self, patience: float) -> None:
        """Give the program this long to tidy up and end. Its exit status says nothing that the replies haven't."""
        with self._stack:
            if self.running and patience:
                self.send(quit=True)
                if self._replies in select.select([self._launcher.fileno(), self._replies], [], [], patience)[0]:
                    raise self._launcher.failure(f"The command starts {self._tool} more than once. Give one all paths.")


class LiveHarness(Harness):
    tool: ClassVar[str]  # its name in messages
    turns_reset = False

    def __init__(self, side: SideSetup, timeout: float) -> None:
        super().__init__(side, timeout)
        self.folder = side.scratch / "hook"
        self.folder.mkdir(exist_ok=True)
        self.session: Session | None = None
        self.begun: dict[str, Any] = {}  # the reply to the latest "begin"
        self._files: dict[str, str] = {}  # of each benchmark
        self._waiting: list[str] = []  # the benchmarks that this round has yet to begin
        self._seed = 1
        self._first_calls: dict[str, float] = {}  # seconds
        self._latest: dict[str, Any] = {}  # each benchmark's latest turn
        self._excused: set[str] = set()  # they fail after taking turns, but not under their own tool
        self._calls_left: int | None = None  # of the benchmark that has begun

    @abstractmethod
    def command(self, settings: dict[str, Any], seed: int) -> Command:
        """The user's command with the hook loaded. It may add to the settings."""

    def list_benchmarks(self, seed: int) -> list[str]:
        """The program stays alive, and serves the first round."""
        if self.session:
            self.session.close(patience=0)
        self._seed, self._waiting = seed, []
        self.session = self._launch()
        self._files, self.failures = self.session.greeting["collected"], dict(self.session.greeting["errors"])
        self.can_fork = bool(self.session.greeting.get("can_fork"))
        if not self._files:
            self.session.close(self.timeout)
            problems = (f"could not collect {file}: {why}" for file, why in self.failures.items())
            problem = next(problems, "found no benchmark")
            raise self.side.launcher.failure(f"On {self.side.name}, {self.tool} {problem}.")
        return list(self._files)

    @contextmanager
    def round(self, names: Sequence[str], seed: int) -> Iterator[None]:
        self._waiting = list(names)
        if names and not self.session:
            self._seed = seed
            self.session = self._launch()  # not waited for, so that both sides start up at once
        try:
            yield
        except BaseException:
            self._end_program(patience=0)
            raise
        if self._waiting or not self.has_kept(()):
            self._end_program(0 if names and self._waiting == list(names) else self.timeout)  # it may still be starting

    def has_kept(self, names: Sequence[str]) -> bool:
        if not (self.forking and self.session and self.session.running):
            return False
        return bool(self.session.greeting["can_fork"]) and self.session.greeting["collected"].keys() >= set(names)

    def rest(self) -> None:
        if self.can_fork:  # another tool may keep a program for reasons of its own
            self._end_program(self.timeout)

    def _end_program(self, patience: float) -> None:
        session, self.session = self.session, None
        if session:
            session.close(patience)

    def begin(self, name: str, *, traced: bool) -> None:
        if not (self.session and self.session.running):  # the benchmark before this one crashed or hung
            self.session = self._launch()
        collected = self.session.greeting["collected"]
        self._waiting.remove(name)
        if name not in collected:
            raise BenchmarkError(f"{self.tool} does not collect it every time. Do its parameters have stable ids?")
        following = next((each for each in self._waiting if each in collected), None)
        self.begun = self.ask(begin=name, next=following, traced=traced, fork=self.forking)
        self._calls_left = self.begun["most_calls"]
        if name in self._latest and not self.counting:
            self._warm_up(name)

    def _warm_up(self, name: str) -> None:
        call, first = self._latest[name]["call"], self._first_calls.get(name, math.inf)
        if self._has_spare_calls() and not (call > NEEDS_NO_WARM_UP and first < 2 * call):
            self.call(name, 1)
            if call < TURN_SECONDS and self._calls_left is None:  # so that an interpreter can specialise the code
                self.call(name, math.ceil(TURN_SECONDS / call))

    def _has_spare_calls(self) -> bool:
        return self._calls_left is None or self._calls_left >= FEWEST_CALLS

    def trace(self, name: str, *, traced: bool) -> Footprint:
        if not self._has_spare_calls():
            return Footprint(complete=False)
        first = self.call(name, 1, trace=traced)
        self._first_calls[name] = first["call"]
        return Footprint(_places(first["lines"]), _places(first["set_up"]), first["complete"], first["generator"])

    def trace_later_calls(self, name: str) -> Places | None:
        if not self._has_spare_calls():
            return None
        places, calls, seconds = set[tuple[str, int]](), 1, 0.0
        while not seconds or (seconds < LATER_CALLS_SECONDS / 4 and self._calls_left is None):
            turn = self.call(name, calls, trace=True)
            places |= _places(turn["lines"])
            calls, seconds = calls * 4, turn["elapsed"]
        return frozenset(places)

    def try_out(self, name: str, *, closely: bool) -> Pace:
        turns = [self._latest.get(name) or {"call": SLOW_CALL, "waited": True, "threads": True}]
        if self._calls_left is not None:
            if self._calls_left > (1 if turns[0]["call"] < SLOW_CALL else 3) * FEWEST_CALLS:
                turns.append(self.call(name, 1))
        elif turns[0]["call"] < SLOW_CALL:
            calls = 1
            while (turn := self.call(name, calls))["elapsed"] < TURN_SECONDS / 2:
                calls = math.ceil(min(0.8 * TURN_SECONDS / turn["call"], 100 * calls))
            # Another turn, since one that met a rare cost would set a wrong pace.
            turns = [turn, self.call(name, calls)] if calls > 1 else [*turns, turn]
        call = min(turn["call"] for turn in turns)
        for_memory = int(self.sees_memory and (self._calls_left or 0) > FEWEST_CALLS)
        return Pace(
            call,
            max(round(TURN_SECONDS / call), 1),
            MESSAGE_SECONDS,
            one_core=not any(turn["threads"] for turn in turns),
            waits=all(turn["waited"] for turn in turns),
            most_calls=self._calls_left and self._calls_left - for_memory,
        )

    @contextmanager
    def turns(self, name: str, schedule: Schedule) -> Iterator[Turns]:
        yield LiveTurns(self, name, schedule)

    def memory(self, name: str, calls: int, *, closely: bool) -> Memory | None:
        if self._calls_left is not None:
            if self._calls_left < calls:
                return Memory()
            self._calls_left -= calls
        reply = self.ask(WATCHED_SLOWER, calls=calls, memory=True, closely=closely)
        return None if reply["peak"] is None and reply["kept"] is None else Memory(reply["peak"], reply["kept"])

    def end(self, name: str) -> None:
        try:
            self.ask(end=True, excused=name in self._excused)
        except OwnToolOnlyError:
            self._excused.add(name)
        except SkippedError:
            pass

    def call(self, name: str, calls: int, **options: object) -> dict[str, Any]:
        """One turn."""
        turn: dict[str, Any] = self.ask(calls=calls, **options)
        if self._calls_left is not None:
            self._calls_left -= calls
        turn["call"] = max(turn["elapsed"] / calls, 1e-10)
        self._latest[name] = turn
        return turn

    def ask(self, slower: float = 1, /, **request: object) -> Any:
        assert self.session
        self.session.send(**request)
        try:
            reply = self.session.receive(slower * self.timeout)
        except CommandError as error:
            raise BenchmarkError(f"it {error.ending}") from error
        if "ended" not in reply:
            return reply
        if reply["own_tool_only"]:
            raise OwnToolOnlyError(reply["ended"])
        raise SkippedError if reply["ended"] is None else BenchmarkError(reply["ended"] or "it failed")

    def _launch(self) -> Session:
        settings = {
            "requests": str(self.folder / "requests"),
            "replies": str(self.folder / "replies"),
            "files": list(dict.fromkeys(self._files[name] for name in self._waiting)),  # empty for all
        }
        command = self.command(settings, self._seed)
        command = replace(command, environment={**command.environment, "BENCHWARDEN_PLUGIN": json.dumps(settings)})
        session = Session(self.side.launcher, command, self.folder, self.tool)
        self.side.launcher.kept.callback(session.close, patience=0)
        return session


def _places(pairs: Sequence[Sequence[Any]]) -> Places:
    return frozenset((file, line) for file, line in pairs)


class LiveTurns:
    def __init__(self, harness: LiveHarness, name: str, schedule: Schedule) -> None:
        self._harness, self._name, self._calls = harness, name, schedule.calls
        # The side wakes up on the shared core. It stays there only if it starts nothing that could use another.
        self._options = {"core": schedule.core, "stay": schedule.pace.one_core and not schedule.pace.waits}
        self._samples: list[float] = []

    def take(self) -> None:
        self._samples.append(self._harness.call(self._name, self._calls, **self._options)["seconds"] / self._calls)

    def finish(self) -> list[Benchmark]:
        return [Benchmark(self._name, np.array(self._samples))]
