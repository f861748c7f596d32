"""vitest, tinybench and mitata. The program runs in its own order, and the hook offers each benchmark that it comes to.

So a benchmark meets whatever the script or the test has set up around it. These messages go beyond those of ../live.py:

    from the hook                                   answer
    {"offer": NAME, "group": NAME, "pid": N}        {"begin": true}, or {"once": B} to pass it by, with one call or none
    {"files": [FILE]}, when vitest is ready         {"run": INDEX}, or {"quit": true}
    {"idle": WHY}, when vitest has run a file       the same; WHY is null unless the file failed

{"loaded": true} asks for {"loaded": [FILE]}, and {"stop_inlining": true} before a profile for {"cold": B}.
A turn's reply also has "helpers": the CPU seconds of the other threads.
"""

import json
import math
import os
import shlex
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from bot.measure.harnesses.harness import BenchmarkError, Pace
from bot.measure.harnesses.javascript import packages
from bot.measure.harnesses.live import NEEDS_NO_WARM_UP, LiveHarness, Session
from bot.measure.process.launcher import Command, CommandError
from bot.measure.profilers.node import NodeTurns, with_flags
from bot.measure.profilers.profiler import Profiler
from bot.measure.reach.change import Footprint
from bot.measure.reach.edits import SuiteFiles
from bot.measure.workspace.side import SideSetup
from bot.model import InputError

SOURCES = ("*.js", "*.mjs", "*.cjs", "*.jsx", "*.ts", "*.mts", "*.cts", "*.tsx")
# Seconds of calls. A warm-up ends when the compiler's threads have rested for a while. The longest is tinybench's own.
WARM_UP, RESTED, WARM_UP_TURN = (0.04, 0.25), 0.02, 0.004
COMPILING = 0.0002  # CPU seconds of other threads in one turn
# Each can move a time by a tenth, so both sides get the same: the seed of V8's hashes, and the megabytes for young
# objects. V8 would grow those by what survives, so an unrelated edit could double them on one side.
FLAGS = "--hash-seed={seed} --min-semi-space-size=16"
TIDYING_UP = 10  # seconds for vitest to end


class Offer(NamedTuple):
    """The same in every process."""

    part: int  # vitest's file. A script is one part
    group: str  # only shown if two groups share a name
    name: str
    repeat: int


class JavaScript(LiveHarness):
    sees_memory = True

    def __init__(self, side: SideSetup, timeout: float) -> None:
        super().__init__(side, timeout)
        packages.lend(side)
        self._hook = self.folder / packages.INSTALLED / "benchwarden"  # where the tools leave it as it is
        shutil.copytree(Path(__file__).with_name("hook"), self._hook, dirs_exist_ok=True)
        self._flags = self.folder / "flags"
        self._offers: dict[str, Offer] = {}
        self._last_in_process: set[str] = set()
        self._loaded: list[list[str]] = []  # the files of each process, until they are checked
        # Those that get one call when they are passed by, since what comes later may need what they leave behind.
        self._called: set[Offer] = set()
        self._was_called = False  # the one that has begun is among them
        self._part: int | None = None  # that is running
        self._seen: Counter[tuple[str, str]] = Counter()  # in that part so far
        self._why: str | None = None  # the latest part failed
        self._pid = 0
        self._core: int | None = None

    def command(self, settings: dict[str, Any], seed: int) -> Command:
        command, lock = self.side.command(), self.folder / "lock"
        shutil.rmtree(lock, ignore_errors=True)
        options = command.environment.get("NODE_OPTIONS", "")
        settings.update(tool=self.tool, own_options=options)
        settings.update(lock=str(lock), flags=str(self._flags), repository=str(self.side.copy))
        preload = json.dumps(str(self._hook / "preload.cjs"), ensure_ascii=False)
        environment = {
            **command.environment,
            "NODE_OPTIONS": f"{options} --require {preload}",
            "pnpm_config_verify_deps_before_run": "false",  # or it would install into packages that were lent
        }
        return self.adapted(replace(command, environment=environment))

    def adapted(self, command: Command) -> Command:
        return with_flags(command, f"$(cat {shlex.quote(str(self._flags))})", self.folder)

    def parts(self) -> Sequence[str]:
        return [self.side.title]

    def start(self, part: int) -> None:
        self._open()

    def list_benchmarks(self, seed: int) -> list[str]:
        self._close()
        self._seed, self.failures = seed, {}
        processes: dict[Offer, int] = {}
        for part, title in enumerate(self.parts()):
            found = self._list(part, once=False)
            if found and self._why:  # it may check what its benchmarks did
                found = self._list(part, once=True)
                self._called |= set() if self._why else found.keys()
            if self._why:
                self.failures[title] = self._why
            processes |= found
        if not processes:
            problems = (f"could not load {title}: {why}" for title, why in self.failures.items())
            problem = next(problems, "ran no benchmark. It must run under Node 20.6 or newer, and get NODE_OPTIONS")
            raise self.side.launcher.failure(f"On {self.side.name}, {self.tool} {problem}.")
        self._offers = _named(list(processes))
        self._last_in_process = {*{processes[offer]: name for name, offer in self._offers.items()}.values()}
        return list(self._offers)

    def _list(self, part: int, *, once: bool) -> dict[Offer, int]:
        """Each benchmark, with the id of its process."""
        found: dict[Offer, int] = {}
        self._restart(part)
        try:
            while offer := self._next_offer():
                if self._pid not in found.values():
                    self._note_loaded()
                found[offer] = self._pid
                self._session.send(once=once)
        except CommandError as error:
            if not found and len(self.parts()) == 1:
                raise
            self._why = f"it {error.ending}"
        return found

    @contextmanager
    def round(self, names: Sequence[str], seed: int) -> Iterator[None]:
        self._seed = seed
        self._check_loaded()
        try:
            yield
        except BaseException:
            self._close()
            raise
        self._finish_part()
        self._check_loaded()

    def begin(self, name: str, *, traced: bool) -> None:
        wanted = self._offers[name]
        self._was_called = wanted in self._called
        self._called.discard(wanted)  # until it has worked again
        if self._part != wanted.part or self._seen[wanted.group, wanted.name] >= wanted.repeat:
            self._finish_part()
            self._restart(wanted.part)
        try:
            while (offer := self._next_offer()) and offer != wanted:
                self._session.send(once=offer in self._called)
        except CommandError as error:
            raise BenchmarkError(f"its program {error.ending}") from error
        if not offer:
            raise BenchmarkError(self._why or f"{self.tool} does not come to it every time. Is its name stable?")
        self._core = None
        self._calls_left = self.ask(begin=True)["most_calls"]
        if name in self._latest:
            self._warm_up(name)

    def trace(self, name: str, *, traced: bool) -> Footprint:
        generator = False
        if self._has_spare_calls():
            first = self.call(name, 1)
            self._first_calls[name], generator = first["call"], first["generator"]
        if name in self._last_in_process:  # a benchmark may import the project only when it runs
            self._note_loaded()
        return Footprint(complete=False, generator=generator)

    def try_out(self, name: str, *, closely: bool) -> Pace:
        self._let_compile(name)
        return super().try_out(name, closely=closely)

    def _warm_up(self, name: str) -> None:
        if self._calls_left is None and self._latest[name]["call"] < NEEDS_NO_WARM_UP:
            self.call(name, 1)
            self._let_compile(name)
        else:
            super()._warm_up(name)

    def _let_compile(self, name: str) -> None:
        if self._calls_left is not None or (turn := self._latest[name])["call"] >= NEEDS_NO_WARM_UP:
            return
        spent = rested = 0.0
        while spent < WARM_UP[0] or (rested < RESTED and spent < WARM_UP[1]):
            before, turn = turn, self.call(name, math.ceil(WARM_UP_TURN / turn["call"]))
            compiling = turn["helpers"] is None or turn["helpers"] - before["helpers"] > COMPILING
            spent, rested = spent + turn["elapsed"], 0.0 if compiling else rested + turn["elapsed"]

    def call(self, name: str, calls: int, **options: Any) -> dict[str, Any]:
        if "profile" in options and self.ask(stop_inlining=True)["cold"]:
            self._warm_up(name)
        if options.get("stay"):
            self._pin(options["core"])
        return super().call(name, calls, **options)

    def _pin(self, core: int | None) -> None:
        """Node can't do it itself. This moves only its main thread, so the compiler keeps the other cores."""
        if core != self._core:
            self._core = core
            with suppress(OSError):  # it has crashed, which the next request finds out
                os.sched_setaffinity(self._pid, os.sched_getaffinity(0) if core is None else {core})

    def end(self, name: str) -> None:
        self._pin(None)
        super().end(name)
        if self._was_called or self._first_calls.get(name, math.inf) < NEEDS_NO_WARM_UP:
            self._called.add(self._offers[name])

    def ask(self, slower: float = 1, /, **request: object) -> Any:
        try:
            reply = super().ask(slower, **request)
        except BenchmarkError:
            self._pin(None)
            if not self._session.running:
                self._close()
            raise
        if reply.keys() & {"offer", "idle", "files"}:  # the command has gone on without it
            self._close()
            raise BenchmarkError("its process ended")
        return reply

    def profilers(self, pace: Pace) -> Sequence[Profiler]:
        return [NodeTurns(self._hook)]

    def _note_loaded(self) -> None:
        self._session.send(loaded=True)
        self._loaded.append(self._session.receive(self.timeout)["loaded"])

    def _check_loaded(self) -> None:
        while self._loaded:
            packages.check_loaded(self.side, self._loaded.pop())

    def _restart(self, part: int) -> None:
        self._flags.write_text(FLAGS.format(seed=self._seed))
        self.start(part)
        self._part, self._seen, self._why = part, Counter(), None

    def _next_offer(self) -> Offer | None:
        """None when the part has ended."""
        assert self._part is not None
        try:
            message = self._session.receive(self.side.launcher.default_timeout)
        except CommandError:
            self._close()
            if self.side.launcher.succeeded:
                return None
            raise
        if "files" in message:
            raise InputError("The command starts vitest more than once. Give one all paths or projects.")
        if "idle" in message:
            self._part, self._why = None, message["idle"]
            return None
        self._pid, key = message["pid"], (str(message["group"]), str(message["offer"]))
        self._seen[key] += 1
        return Offer(self._part, *key, self._seen[key])

    def _finish_part(self) -> None:
        """Let it tidy up. What it makes of the results that it was given is of no interest."""
        with suppress(CommandError):
            while self._part is not None and (offer := self._next_offer()):
                self._session.send(once=offer in self._called)

    @property
    def _session(self) -> Session:
        assert self.session
        return self.session

    def _open(self) -> None:
        self.session = self._launch()
        self.side.launcher.kept.callback(self._close)

    def _close(self) -> None:
        session, self.session = self.session, None
        patience, self._part = TIDYING_UP if self._part is None else 0, None
        if session:
            session.close(patience)


def _named(offers: Sequence[Offer]) -> dict[str, Offer]:
    """Those that share a name are numbered, as when the tool's results are read."""
    groups = Counter(name for name, _ in {(offer.name, offer.group) for offer in offers})
    named, uses = {}, Counter[str]()
    for offer in offers:
        name = f"{offer.group} > {offer.name}" if offer.group and groups[offer.name] > 1 else offer.name
        uses[name] += 1
        named[name if uses[name] == 1 else f"{name} #{uses[name]}"] = offer
    return named


class Tinybench(JavaScript):
    tool = "tinybench"
    suite_files = SuiteFiles(SOURCES, r"""(from|require\(|import\() *["']tinybench["']""")


class Mitata(JavaScript):
    tool = "mitata"
    suite_files = SuiteFiles(SOURCES, r"""(from|require\(|import\() *["']mitata["']""")


class Vitest(JavaScript):
    """Its main process takes longer to start than all the rest of a round, so it stays. Each worker is fresh."""

    tool = "vitest"
    suite_files = SuiteFiles(
        tuple(f"*.{kind}{each[1:]}" for kind in ("bench", "benchmark") for each in SOURCES), "bench"
    )

    def adapted(self, command: Command) -> Command:
        """The hook gives each worker the flags. vitest leaves files behind when it has to be stopped."""
        return replace(command, environment={**command.environment, "TMPDIR": str(self.side.output)})

    def parts(self) -> Sequence[str]:
        if not self.session:
            self._open()
        try:
            files: list[str] = self._session.greeting["files"]
        except CommandError:
            self._close()
            raise
        return files

    def start(self, part: int) -> None:
        self.parts()
        self._session.send(run=part)
