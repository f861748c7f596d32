"""A line of commits, each checked out and set up when it is first needed."""

from collections.abc import Callable
from pathlib import Path

from bot.measure.plan import Version
from bot.measure.workspace.copies import Workspace
from bot.measure.workspace.git import git
from bot.measure.workspace.proof import Pair
from bot.measure.workspace.side import SideSetup
from bot.model import InputError


def line(root: Path, good: str, bad: str) -> list[str]:
    """From `good` to `bad`, by first parents, so that a merged branch is one step."""
    if good == bad:
        raise InputError("GOOD and BAD are the same commit. Give an earlier commit that was fast, then a slow one.")
    descendants = git(root, "rev-list", "--ancestry-path", "--parents", f"{good}..{bad}")
    parents = {sha: others for sha, *others in map(str.split, descendants.splitlines())}
    if not parents:
        raise InputError(
            f"GOOD ({good[:7]}) is not an ancestor of BAD ({bad[:7]}). Give the older commit first. "
            "In a shallow clone, run `git fetch --unshallow`."
        )
    commits = [bad]
    while commits[-1] != good:
        commits.append(next(parent for parent in parents[commits[-1]] if parent in parents or parent == good))
    return commits[::-1]


class Commits:
    def __init__(self, space: Workspace, say: Callable[[str], None]) -> None:
        self._space, self._say = space, say
        self._sides: dict[str, SideSetup] = {}

    def pair(self, base: str, head: str) -> Pair:
        """Raises InputError if one can't be set up."""
        return self._space.pair(self._side(base), self._side(head), base, Version(head))

    def _side(self, sha: str) -> SideSetup:
        if sha not in self._sides:
            side = self._space.check_out(sha[:12], Version(sha))
            self._space.set_up(side, self._say)
            # What the first pair has learned about Python's imports holds for every commit.
            side.import_from = next((other.import_from for other in self._sides.values()), [])
            self._sides[sha] = side
        return self._sides[sha]
