"""What head changes, as git sees it."""

import re
from pathlib import Path

from bot.measure.plan import Plan, Version
from bot.measure.workspace.git import everything, git
from bot.model import InputError, Sides
from bot.model.diff import Diff, with_head_profiles

_OPTIONS = ("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--find-renames", "--dst-prefix=b/")
_NEW_PATH = re.compile(r"^\+\+\+ b/(.+?)\t?$", re.MULTILINE)


def between(root: Path, *commits: str) -> Diff:
    """With one commit, between that and the working tree."""
    text = git(root, "-c", "core.quotePath=false", "diff", *_OPTIONS, "--end-of-options", *commits, "--")
    patches = re.split(r"^diff --git ", text, flags=re.MULTILINE)
    return Diff({path[1]: patch for patch in patches if (path := _NEW_PATH.search(patch))})


def marked(sides: Sides, folder: Path) -> Sides:
    """With the changed functions marked in head's profiles, if the results name two commits of this repository."""
    base, head = (runs[-1].commit if runs else None for runs in (sides.base, sides.head))
    if not base or not head:
        return sides
    try:
        return with_head_profiles(sides, between(folder, base, head).marked)
    except InputError:
        return sides


def changed_files(plan: Plan, base: str, head: Version) -> list[str]:
    names = git(plan.root, "diff", "--name-only", "--no-renames", "--no-relative", "-z", base, head.sha, "--").split(
        "\0"
    )
    if head.uncommitted:
        selection = everything(plan.root, without=plan.out)
        status = git(plan.root, "status", "--porcelain", "--no-renames", "--untracked-files=all", "-z", *selection)
        names += [entry[3:] for entry in status.split("\0")]
    return sorted(set(names) - {""})


def of_head(plan: Plan, copy: Path) -> Diff:
    """`copy` is head's, whose index is ours to change."""
    if not plan.head.uncommitted:
        return between(plan.root, plan.base.sha, plan.head.sha)
    installed = (f":(exclude,glob)**/{folder}/**" for folder in ("site-packages", "node_modules"))
    git(copy, "add", "--intent-to-add", "--", ".", *installed)  # so that new files count
    return between(copy, plan.base.sha)
