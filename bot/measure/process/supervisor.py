"""Runs one side's commands, accounts for what they use, and ends whatever they leave running.

This is a program of its own, on the standard library alone, so that it can adopt orphans and can still clean up when
Benchwarden is killed. It speaks lines of JSON: a request, a process id, "go", a result, and after one side of a duet
"rest", "resting". SIGUSR1 ends the command that is running. When stdin closes, the supervisor stops.
"""

import ctypes
import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO

LINUX = sys.platform == "linux"
PR_SET_CHILD_SUBREAPER = 36
ADDR_NO_RANDOMIZE = 0x40000
PERSONALITY = ctypes.CDLL(None).personality(-1) if LINUX else 0  # -1 only asks
RSS_UNIT = 1 if sys.platform == "darwin" else 1024
WATCH_INTERVAL = 0.002
LOG_BYTES, LOG_TAIL, LOG_INTERVAL = 64_000_000, 100_000, 0.1  # a longer log is cut to its tail; seconds between checks
GRACE = 2.0  # seconds between SIGTERM and SIGKILL

# A shell that reports its process id, waits for a line, and becomes the command. Its stdin is a socket to us.
GATE = ["/bin/sh", "-c", 'echo $$ >&0 && read -r _ && exec "$@" </dev/null', "sh"]
# Linux starts a process's peak memory at the size of its parent. So a small shell forks it, and we adopt it.
SMALL_PARENT = ["/bin/sh", "-c", '"$@"; exit', "sh"]


def serve() -> None:
    if LINUX:
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    signal.signal(signal.SIGCHLD, lambda *_: None)  # only a handled signal is written to the pipe
    signal.signal(signal.SIGUSR1, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    while line := sys.stdin.readline():
        request = json.loads(line)
        if select.select([signals], [], [], 0)[0]:
            os.read(signals, 4096)  # these were meant for an earlier command
        reply(execute(request, signals))
        if request["duet"]:
            occupy(request["core"])


def reply(message: object) -> None:
    os.write(sys.stdout.fileno(), json.dumps(message).encode() + b"\n")


def occupy(core: int) -> None:
    """Keep the core busy until the next line. With a core to itself, a duet's longer side would seem too quick."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    while not select.select([sys.stdin], [], [], 0)[0]:
        pass
    os.sched_setaffinity(0, allowed)
    sys.stdin.readline()
    reply("resting")


def execute(request: dict[str, Any], signals: int) -> dict[str, Any]:
    if LINUX:  # the command inherits this
        ctypes.CDLL(None).personality(PERSONALITY | ADDR_NO_RANDOMIZE * request["same_addresses"])
    ours, theirs = socket.socketpair()
    counts_memory = LINUX and not request["pipe"]  # a program that takes turns is started often, and reports for itself
    Path(request["log"]).unlink(missing_ok=True)  # ext4 waits for the disk when a file is overwritten
    with theirs, Path(request["log"]).open("ab") as log, ExitStack() as stack:
        shell = subprocess.Popen(
            [*(SMALL_PARENT if counts_memory else []), *GATE, *request["argv"]],
            cwd=request["cwd"],
            env=request["env"],
            stdin=theirs.fileno(),
            stdout=stack.enter_context(open_for_packets(request["pipe"])) if request["pipe"] else log,
            stderr=log,
            start_new_session=True,
        )
    try:
        with ours:
            pid = int(ours.recv(32))
            if pid != shell.pid:
                shell.kill()
                shell.wait()
            if request["core"] is not None:
                os.sched_setaffinity(pid, {request["core"]})
            if request["batch"]:
                with suppress(OSError):  # a sandbox may forbid it, which only adds noise
                    os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0))
            reply(pid)
            if not sys.stdin.readline():
                sys.exit()
            started = time.perf_counter()
            ours.send(b"\n")
        result = wait(pid, started, request, signals)
    finally:
        orphans_cpu = sweep(shell.pid)
    return {**result, "cpu": result["cpu"] + orphans_cpu}


def open_for_packets(fifo: str) -> BinaryIO:
    """In packet mode, each write to a pipe stays apart from the next (see pipe(2))."""
    pipe = Path(fifo).open("wb")  # noqa: SIM115
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_DIRECT)
    return pipe


def wait(pid: int, started: float, request: dict[str, Any], signals: int) -> dict[str, Any]:
    """Wait for the command. If watched, keep counting its runnable threads, which a busy machine doesn't distort."""
    readings: list[tuple[float, int]] = []
    programs: set[str] = set()
    stopped, read_at = False, started
    while True:
        ended, status, usage = os.wait4(pid, os.WNOHANG)
        wall = time.perf_counter() - started
        if ended or stopped or wall >= request["timeout"]:
            return {
                "status": os.waitstatus_to_exitcode(status) if ended else None,
                "wall": wall,
                "cpu": usage.ru_utime + usage.ru_stime if ended else 0.0,
                "memory": usage.ru_maxrss * RSS_UNIT,
                "readings": readings,
                "programs": sorted(programs),
            }
        cut_log(Path(request["log"]))
        pause = max(WATCH_INTERVAL, wall / 200) if request["watch"] else request["timeout"] - wall
        readable, _, _ = select.select([sys.stdin.fileno(), signals], [], [], min(pause, LOG_INTERVAL))
        if signals in readable:
            stopped = signal.SIGUSR1 in os.read(signals, 4096)
        elif readable:
            sys.exit()
        elif request["watch"]:
            children, now = list(descendants(os.getpid())), time.perf_counter()
            states = [state for child in children for state in map(state_of, threads(child))]
            if set(states) - {b"Z", b""}:  # otherwise it has just ended
                readings.append((now - read_at, states.count(b"R")))
            read_at = now
            if not request["duet"]:
                programs.update(*map(mapped_programs, children))


def cut_log(log: Path) -> None:
    with suppress(OSError):
        if log.stat().st_size > LOG_BYTES:
            with log.open("r+b") as file:
                file.seek(-LOG_TAIL, os.SEEK_END)
                tail = file.read(LOG_TAIL)
                file.truncate(0)
                file.seek(0)
                file.write(tail)


def mapped_programs(pid: int) -> list[str]:
    """The program and the libraries of a live process."""
    try:
        lines = os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes()).splitlines()
    except OSError:
        return []
    return [line[line.index("/") :] for line in lines if " r-xp " in line and "/" in line]


def sweep(group: int) -> float:
    """End and reap every descendant, also those that left the process group. Returns the CPU time of those reaped."""
    cpu, deadline = 0.0, time.monotonic() + GRACE
    end(group, signal.SIGTERM)
    with suppress(ChildProcessError):
        while True:
            ended, _, usage = os.wait4(-1, os.WNOHANG)
            if ended:
                cpu += usage.ru_utime + usage.ru_stime
                continue
            if time.monotonic() > deadline:
                end(group, signal.SIGKILL)
            time.sleep(0.005)
    end(group, signal.SIGKILL)  # where orphans can't be adopted, nothing above waited for them
    return cpu


def end(group: int, how: signal.Signals) -> None:
    for target in (-group, *descendants(os.getpid())):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(target, how)


def descendants(pid: int) -> Iterator[int]:
    for thread in threads(pid):
        with suppress(OSError):  # it may end at any moment
            for child in map(int, (thread / "children").read_bytes().split()):
                yield child
                yield from descendants(child)


def threads(pid: int) -> list[Path]:
    try:
        return list(Path(f"/proc/{pid}/task").iterdir())
    except OSError:
        return []


def state_of(thread: Path) -> bytes:
    try:
        return (thread / "stat").read_bytes().rpartition(b") ")[2][:1]
    except OSError:
        return b""


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        serve()
