"""What to measure, and for how long."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from bot.measure.workspace import git

Mode: TypeAlias = Literal["alternate", "duet", "count"]

BENCHMARK_TIMEOUT = 60  # seconds for one call of a harness's benchmark, with its set-up
BUDGET = 300  # seconds
PROFILE_BUDGET = 60  # seconds


@dataclass(frozen=True)
class Version:
    sha: str
    uncommitted: bool = False  # the working tree, which differs from this commit
    left: str = field(default="", compare=False)  # the branch that head left here, if that has moved on since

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
    budget: float | None  # seconds for all that follows the set-up, if the number of rounds is open
    timeout: float  # seconds for any one command
    out: Path
    harness: str | None = None  # None: the command is timed whole, or writes to {out}
    benchmark_timeout: float = BENCHMARK_TIMEOUT
    profile_budget: float = PROFILE_BUDGET
    shard: tuple[int, int] | None = None  # which part of a harness's suite, from 1 on, and of how many
    keep: Path | None = None  # the folder in which base's build may stay for the next run

    @property
    def seconds(self) -> float:
        return math.inf if self.rounds else self.budget or BUDGET


def head_version(root: Path, ref: str | None, out: Path) -> Version:
    if ref:
        return Version(git.resolve(root, ref))
    return Version(git.resolve(root, "HEAD"), uncommitted=git.is_dirty(root, without=out))


def base_version(root: Path, ref: str | None, head: Version) -> Version:
    """A branch stands for the commit where head left it, so that head isn't charged for what the branch has gained."""
    if not ref:
        return Version(git.default_base(root, head.sha))
    tip = git.resolve(root, ref)
    fork = git.merge_base(root, tip, head.sha) if git.is_branch(root, ref) else None
    if fork in (None, tip) or (fork == head.sha and not head.uncommitted):  # head is then a part of that branch
        return Version(tip)
    return Version(str(fork), left=ref)
