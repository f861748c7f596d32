"""Prints figures beside their targets."""

import os
import platform
import sys
from typing import NoReturn


class Targets:
    def __init__(self) -> None:
        self._missed = False
        print(f"Python {platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")

    def at_least(self, what: str, value: float, target: float) -> None:
        self._show(what, value, f"at least {target:g}", met=value >= target)

    def at_most(self, what: str, value: float, target: float) -> None:
        self._show(what, value, f"at most {target:g}", met=value <= target)

    def exit(self) -> NoReturn:
        sys.exit(1 if self._missed else 0)

    def _show(self, what: str, value: float, target: str, *, met: bool) -> None:
        self._missed |= not met
        print(f"{'met' if met else 'MISSED':<7}{what}: {value:.2f} (target: {target})")
