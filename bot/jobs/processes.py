"""Child processes for reading and analysing, which would stall the event loop and let leases lapse."""

import asyncio
import multiprocessing
import os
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
MAX_SECONDS = 300


class Processes:
    def __init__(self, count: int, memory_mb: int) -> None:
        self._count = count
        self._memory_mb = memory_mb
        self._pool = self._new_pool()
        # One process is always left for the other repositories.
        self._lanes: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(max(1, count - 1)))

    async def run(self, lane: str, function: Callable[..., T], *arguments: Any) -> T:
        async with self._lanes[lane]:
            pool = self._pool
            try:
                return await asyncio.wrap_future(pool.submit(_limited, function, *arguments))
            except BrokenProcessPool:
                if pool is self._pool:
                    self._pool = self._new_pool()
                raise

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        for child in multiprocessing.active_children():
            child.kill()

    def _new_pool(self) -> ProcessPoolExecutor:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each thread's buffers would count against the memory cap
        pool = ProcessPoolExecutor(self._count, multiprocessing.get_context("spawn"), _prepare, (self._memory_mb,))
        pool.submit(int)  # starts the first child now, so that the first report doesn't wait for its imports
        return pool


def _prepare(memory_mb: int) -> None:
    os.nice(5)  # webhooks come first
    if sys.platform == "linux":  # macOS doesn't enforce it
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mb * 2**20, memory_mb * 2**20))
    os.setpgrp()  # out of reach of Ctrl-C, so that jobs can drain
    signal.signal(signal.SIGALRM, _out_of_time)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for module in "bot.jobs.reading", "bot.jobs.judgement", "scipy.special":
        import_module(module)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _out_of_time(*_: object) -> None:
    raise InputError(f"It takes over {MAX_SECONDS // 60} minutes to process. Upload fewer or smaller result files.")


def _limited(function: Callable[..., T], *arguments: Any) -> T:
    signal.alarm(MAX_SECONDS)
    try:
        return function(*arguments)
    except MemoryError:
        raise InputError("It needs more memory than the server allows. Upload fewer or smaller result files.") from None
    finally:
        signal.alarm(0)
