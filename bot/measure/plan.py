"""What to measure, and for how long."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from bot.measure.workspace import git

Mode: TypeAlias = Literal["alternate", "duet", "count"]

BENCHMARK_TIMEOUT = 60  # seconds for one call of a harness's benchmark, with its set-up
PROFILE_BUDGET = 60  # seconds


@dataclass(frozen=True)
class Version:
    sha: str
    uncommitted: bool = False  # the working tree, which differs from this commit

    def __str__(self) -> str:
        return f"{self.sha[:7]} with uncommitted changes" if self.uncommitted else self.sha[:7]


@dataclass(frozen=True)
class Plan:
    root: Path
    folder: Path  # where the commands run, relative to the root
    base: Version
    head: Version
    command: Sequence[str]
    setup: str | None
    mode: Mode | None  # None: whichever suits the command
    rounds: int | None  # None: until decided
    budget: float  # seconds for the rounds, if their number is open
    timeout: float  # seconds for any one command
    out: Path
    harness: str | None = None  # None: the command is timed whole, or writes to {out}
    benchmark_timeout: float = BENCHMARK_TIMEOUT
    profile_budget: float = PROFILE_BUDGET


def head_version(root: Path, ref: str | None, out: Path) -> Version:
    if ref:
        return Version(git.resolve(root, ref))
    return Version(git.resolve(root, "HEAD"), uncommitted=git.is_dirty(root, without=out))


def base_version(root: Path, ref: str | None, head: Version) -> Version:
    return Version(git.resolve(root, ref) if ref else git.default_base(root, head.sha))
