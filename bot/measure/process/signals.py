"""Being told to stop, without leaving a mess."""

import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Stopped(SystemExit):
    """Carries the status that a shell gives to a process ended by the signal."""


def stoppable() -> AbstractContextManager[None]:
    """Make a cancelled job and a closed terminal unwind the stack, as Ctrl-C does."""

    def stop(number: int) -> None:
        raise Stopped(128 + number)

    return _handling(stop)


@contextmanager
def undisturbed() -> Iterator[None]:
    """Hold a signal back until the block has ended."""
    received: list[int] = []
    with _handling(received.append):
        yield
    if received:
        signal.raise_signal(received[0])


@contextmanager
def _handling(handler: Callable[[int], None]) -> Iterator[None]:
    heeded = [stop for stop in STOPS if signal.getsignal(stop) != signal.SIG_IGN]  # nohup ignores one on purpose
    earlier = {stop: signal.signal(stop, lambda number, _: handler(number)) for stop in heeded}
    try:
        yield
    finally:
        for stop, previous in earlier.items():
            signal.signal(stop, previous)
