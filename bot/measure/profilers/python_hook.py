"""Runs cProfile inside a measured Python, and writes what it saw as JSON.

As `sitecustomize`, a copy of this profiles the whole process into its own folder, by the clock if a file `waits` lies
there. Under another name, it serves a harness's hook. It must work on any Python from 3.7 on.
"""

from __future__ import annotations

import atexit
import cProfile
import dis
import importlib.machinery
import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

HERE = Path(__file__).parent
PAUSE = 1_000_000  # nanoseconds between two calls or returns, in which another program may have had the core


def own_clock() -> Any:
    """The clock, less the time in which this thread was ready to run but had no core. Only Linux tells that."""
    read, statistics = time.perf_counter_ns, Path("/proc/thread-self/schedstat")
    last = lost = 0

    def clock() -> int:
        nonlocal last, lost
        now = read()
        if now - last > PAUSE:  # asking at every call would be slow
            with suppress(OSError):
                lost = max(lost, min(int(statistics.read_bytes().split()[1]), lost + now - last))
        last = now
        return now - lost

    return clock


def new_profile(*, by_clock: bool) -> cProfile.Profile:
    return cProfile.Profile(own_clock() if by_clock else time.process_time_ns, 1e-9)


def describe(code: CodeType | str) -> list[Any]:
    """Name, file, first line and last line."""
    if isinstance(code, str):
        return [code, "", 0, 0]
    first = code.co_firstlineno
    if code.co_name == "<module>":  # a script's own statements tend to follow its definitions
        definitions = [each for each in nested(code) if not each.co_name.startswith("<")]
        first = min(max(map(last_line, definitions), default=0) + 1, last_line(code))
    return [getattr(code, "co_qualname", code.co_name), code.co_filename, first, last_line(code)]


def nested(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


def last_line(code: CodeType) -> int:
    return max(
        [code.co_firstlineno, *(line or 0 for _, line in dis.findlinestarts(code)), *map(last_line, nested(code))]
    )


def write(profile: cProfile.Profile, folder: Path | str) -> None:
    profile.disable()
    entries: Any = profile.getstats()
    index = {entry.code if isinstance(entry.code, str) else id(entry.code): n for n, entry in enumerate(entries)}

    def callees(entry: Any) -> list[tuple[int, int]]:
        keys = [(call.code if isinstance(call.code, str) else id(call.code), call) for call in entry.calls or ()]
        return [(index[key], round(call.totaltime * 1e9)) for key, call in keys if key in index]

    rows = [[*describe(each.code), each.callcount, round(each.inlinetime * 1e9), callees(each)] for each in entries]
    Path(folder, f"{os.getpid()}.json").write_text(json.dumps(rows))


def run_hidden_sitecustomize() -> None:
    spec: Any = importlib.machinery.PathFinder.find_spec(__name__, [path for path in sys.path if path != str(HERE)])
    if spec:
        exec(spec.loader.get_code(__name__), {"__name__": __name__, "__file__": spec.origin})


if __name__ == "sitecustomize":
    PROFILE = new_profile(by_clock=(HERE / "waits").exists())
    atexit.register(write, PROFILE, HERE)
    run_hidden_sitecustomize()
    PROFILE.enable()
