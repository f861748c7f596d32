"""Child processes for reading and analysing, which would stall the event loop and let the locks expire."""

import asyncio
import ctypes
import gc
import multiprocessing
import os
import platform
import resource
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from importlib import import_module
from typing import Any, TypeVar

from bot.model import InputError

T = TypeVar("T")
MAX_SECONDS = 300  # of CPU time, so that a busy machine doesn't make an upload fail
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_MMAP_THRESHOLD = -3
_MEMORY = "needs more memory than the server allows"
_TIME = f"takes over {MAX_SECONDS // 60} minutes to process"
_REMEDIES = {_MEMORY: "raise `BENCHWARDEN_MEMORY_MB`, or give the server more", _TIME: "give it a faster machine"}


class OverCapacity(InputError):
    """A child process reached its memory or time limit. The operator must fix that, unless one upload caused it."""

    def __init__(self, need: str) -> None:
        super().__init__(need)
        self.need = need

    def __str__(self) -> str:
        return (
            f"The analysis {self.need}. That is a limit of the server, and no fault of this commit. "
            f"Whoever operates Benchwarden can {_REMEDIES[self.need]}."
        )


class _OutOfTime(BaseException):
    """Not an `Exception`, so that no reader catches it and blames the file."""


class Processes:
    """Each child is a pool of its own: when a process dies, its pool fails everything that it was running."""

    def __init__(self, count: int, memory_mb: int) -> None:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each thread's buffers would count against the memory cap
        os.environ.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")  # far fewer page faults for large tables
        if _GLIBC:  # otherwise freed blocks of up to 32 MB stay in the heaps of the pools' threads
            _GLIBC.mallopt(_M_MMAP_THRESHOLD, 2**20)
        self._memory_mb = memory_mb
        self._calls: set[asyncio.Task[Any]] = set()
        # One process is always left for the other repositories.
        self._lanes: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(max(1, count - 1)))
        # Last in, first out: a child that is never needed is never started.
        self._idle: asyncio.LifoQueue[ProcessPoolExecutor] = asyncio.LifoQueue()
        for _ in range(count):
            self._idle.put_nowait(child := self._new_child())
        child.submit(int)  # starts one now, so that the first report doesn't wait for its imports

    async def run(self, lane: str, function: Callable[..., T], *arguments: Any) -> T:
        call = asyncio.create_task(self._call(lane, function, *arguments))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        # If the caller gives up, the child still works on, and must go on counting against its lane.
        return await asyncio.shield(call)

    def close(self) -> None:
        for call in self._calls:
            call.cancel()
        for process in multiprocessing.active_children():
            process.kill()

    async def _call(self, lane: str, function: Callable[..., T], *arguments: Any) -> T:
        async with self._lanes[lane]:
            child = await self._idle.get()
            try:
                # A child may die by chance. If the next dies too, native code in this call has run out of memory.
                for _ in range(2):
                    try:
                        result = child.submit(_limited, function, *arguments)
                        child.submit(int)  # the pool holds on to a call's pickled arguments until it sends the next
                        return await asyncio.wrap_future(result)
                    except BrokenProcessPool:
                        child = self._new_child()
                raise OverCapacity(_MEMORY)
            except MemoryError:  # while its result was pickled
                raise OverCapacity(_MEMORY) from None
            finally:
                self._idle.put_nowait(child)
                give_back_memory()

    def _new_child(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare, (self._memory_mb,))


def _prepare(memory_mb: int) -> None:
    os.nice(5)  # webhooks have priority
    if sys.platform == "linux":  # macOS enforces neither
        # A low priority isn't enough: on a shared core, a webhook still waits for each time slice to end.
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, cores[1:] or cores)
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mb * 2**20, memory_mb * 2**20))
    os.setpgrp()  # Ctrl-C then doesn't reach it, so that running jobs can finish
    signal.signal(signal.SIGPROF, _out_of_time)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for module in "bot.server.results.read", "bot.server.results.conclude":
        import_module(module)
    gc.set_threshold(50_000)  # the analysis makes many objects but few cycles, so frequent collections only cost time


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _out_of_time(*_: object) -> None:
    raise _OutOfTime


def give_back_memory() -> None:
    """Return freed memory to the system. glibc would keep that of a call's arguments, which can be a whole history."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def _limited(function: Callable[..., T], *arguments: Any) -> T:
    signal.setitimer(signal.ITIMER_PROF, MAX_SECONDS)
    try:
        return function(*arguments)
    except MemoryError:
        need = _MEMORY
    except _OutOfTime:
        need = _TIME
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    raise OverCapacity(need)  # raised here, after the memory has been freed
