"""Questions to git. None of them changes the repository."""

import os
import shlex
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bot.measure.workspace.workflow_event import WorkflowEvent
from bot.model import InputError

# Git sets these for hooks and aliases. Left alone, they would aim commands in a copy at the original.
LOCATORS = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}
SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "core.sparseCheckout=false")
SUBMODULE_MODE = "160000"


class GitError(InputError):
    pass


def git(folder: Path, *arguments: str, feed: str = "", variables: Mapping[str, str] | None = None) -> str:
    environment = {name: value for name, value in os.environ.items() if name not in LOCATORS}
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *(word for each in SETTINGS for word in ("-c", each)), *arguments],
            cwd=folder,
            env={**environment, **(variables or {})},
            input=os.fsencode(feed),
            capture_output=True,
        )
    except FileNotFoundError:
        raise InputError("git was not found. Install it, or put it on PATH.") from None
    if done.returncode:
        raise GitError(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def root_of(folder: Path) -> Path:
    try:
        return Path(git(folder, "rev-parse", "--show-toplevel")).resolve()
    except GitError as error:
        raise InputError(f"Run this inside the git repository whose commits you want to compare.\n{error}") from None


def find(root: Path, ref: str) -> str | None:
    try:
        return git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    except GitError:
        return None


def resolve(root: Path, ref: str) -> str:
    if commit := find(root, ref):
        return commit
    problem = f"{ref!r} is not a commit of this repository."
    if ref == "HEAD":
        raise InputError("This repository has no commit yet. Commit the code that you want as the base.")
    if find(root, f"origin/{ref}"):
        raise InputError(f"{problem} Did you mean origin/{ref}?")
    if git(root, "rev-parse", "--is-shallow-repository") == "true":
        raise InputError(
            f"{problem} The clone is shallow: give actions/checkout `fetch-depth: 0`, or run "
            "`git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`."
        )
    raise InputError(f"{problem} Check the spelling with `git log {shlex.quote(ref)}`, or `git fetch` it.")


def is_branch(root: Path, ref: str) -> bool:
    name = git(root, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", ref)
    return ref != "HEAD" and name.startswith(("refs/heads/", "refs/remotes/"))


def merge_base(root: Path, first: str, second: str) -> str | None:
    try:
        return git(root, "merge-base", first, second)
    except GitError:  # no common history, or too little of it in a shallow clone
        return None


def parents(root: Path, commit: str) -> list[str]:
    # Read from the object itself, since a shallow clone hides its parents from everything else.
    header = git(root, "cat-file", "commit", commit).partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in header.splitlines() if line.startswith("parent ")]


def default_branch(root: Path) -> str:
    refs = git(root, "for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes/origin")
    targets = dict(line.split(" ") for line in refs.splitlines())
    if target := targets.get("refs/remotes/origin/HEAD"):
        return target.removeprefix("refs/remotes/origin/")
    for name in ("main", "master"):
        if targets.keys() & {f"refs/heads/{name}", f"refs/remotes/origin/{name}"}:
            return name
    return git(root, "branch", "--show-current") or "main"


def fork_point(root: Path, head: str) -> str:
    """Where head left the default branch. If that branch is both local and remote, the later point counts."""
    branch = default_branch(root)
    tips = [tip for remote in ("origin", "upstream") if (tip := find(root, f"refs/remotes/{remote}/{branch}"))]
    if not tips or git(root, "branch", "--show-current") != branch:
        tips += filter(None, [find(root, f"refs/heads/{branch}")])
    with suppress(GitError):
        return git(root, "merge-base", head, *tips)
    raise InputError(
        f"Head shares no history with {branch} in this clone. Say what to compare with, such as --base HEAD~1, or run "
        "`git fetch --unshallow`."
    )


def default_base(root: Path, head: str) -> str:
    """What head would be merged into: a merge queue's base, a merge commit's first parent, or the default branch."""
    event = WorkflowEvent.from_environment()
    # An entry of a queue that squashes or rebases is no merge commit, and may be several commits.
    base: str | None = (
        event.get("merge_group.base_sha") if event and event.get("merge_group.head_sha") == head else None
    )
    if not base and len(merged := parents(root, head)) > 1:
        base = merged[0]
    if not base and not event:
        return fork_point(root, head)
    if not base:
        raise InputError(
            "Say what to compare with, such as --base origin/main. In a workflow, it can be left out only in a merge "
            "queue, or on a merge commit such as a pull_request workflow checks out."
        )
    if not find(root, base):
        raise InputError(
            f"The base, {base[:7]}, is missing from this shallow clone. "
            f"Give actions/checkout `fetch-depth: 2`, or run `git fetch --depth=1 origin {base}`."
        )
    return base


def submodules(root: Path, commit: str) -> dict[str, str]:
    """The commit that each submodule is at, by its path."""
    entries = (entry.partition("\t") for entry in git(root, "ls-tree", "-r", "-z", commit).split("\0"))
    return {path: details.split()[2] for details, _, path in entries if details.startswith(SUBMODULE_MODE)}


def file_at(root: Path, commit: str, path: str) -> bytes | None:
    try:
        return os.fsencode(git(root, "cat-file", "blob", f"{commit}:{path}"))
    except GitError:
        return None


def is_dirty(root: Path, *, without: Path) -> bool:
    return bool(git(root, "status", "--porcelain", "--untracked-files=normal", *everything(root, without=without)))


def everything(root: Path, *, without: Path) -> list[str]:
    """The arguments that select the whole working tree but one folder, which may lie outside it."""
    return ["--", ".", f":(exclude,literal){without.relative_to(root)}"] if root in without.parents else []
