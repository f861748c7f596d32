"""Copies of a commit or of the working tree.

Each is a repository of its own that borrows the original's objects. Unlike a git worktree, it leaves no record in the
original, and shares no refs, config or stash that a command could change.
"""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from bot.measure.workspace.git import everything, find, git, submodules
from bot.model import InputError

NO_DOWNLOADS = {"GIT_LFS_SKIP_SMUDGE": "1"}
LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:.*\n)*?oid sha256:([0-9a-f]{64})\r?\n")
POINTER_BYTES = 1024  # at most


def scratch_root() -> str | None:
    """Where copies go, if not to the usual temporary folder. On GitHub's runners that is a small disk in memory."""
    return os.environ.get("TMPDIR") or os.environ.get("RUNNER_TEMP")


def check_out(root: Path, commit: str | None, copy: Path, *, without: Path) -> list[str]:
    """Make `copy` hold the commit or, for None, the working tree, less what git ignores and the folder `without`.

    Returns the files of Git LFS whose content this machine lacks.
    """
    if commit:
        _copy_commit(root, commit, copy)
    else:
        _copy_working_tree(root, copy, without)
    for link in _links(copy):
        _retarget(link, root, copy)
    return [str(file.relative_to(copy)) for file in _fill_pointers(root, copy)]


def _fill_pointers(root: Path, copy: Path) -> Iterator[Path]:
    """From the objects that are there. Yields the pointers that are left."""
    if not (copy / ".git").exists():
        return
    store = root / git(root, "rev-parse", "--git-common-dir") / "lfs/objects"
    for name in filter(None, git(copy, "ls-files", "-z", "--", ":(attr:filter=lfs)").split("\0")):
        file = copy / name
        small = file.is_file() and not file.is_symlink() and file.stat().st_size <= POINTER_BYTES
        if small and (pointer := LFS_POINTER.match(file.read_bytes())):
            digest = pointer[1].decode()
            if (content := store / digest[:2] / digest[2:4] / digest).is_file():
                shutil.copyfile(content, file)
            else:
                yield file
    for name in submodules(copy, "HEAD"):
        yield from _fill_pointers(root / name, copy / name)


def _copy_commit(root: Path, commit: str, copy: Path) -> None:
    _start_repository(root, commit, copy)
    # The original writes the files, since it has the settings for line endings and filters such as git-crypt.
    index = {"GIT_INDEX_FILE": str(copy / ".git" / "index")}
    git(root, "read-tree", commit, variables=index)
    git(root, "checkout-index", "--all", f"--prefix={copy}/", variables=index | NO_DOWNLOADS)
    for name, its_commit in submodules(root, commit).items():
        _copy_submodule(root / name, its_commit, copy / name)


def _copy_submodule(root: Path, commit: str, copy: Path) -> None:
    if not (root / ".git").exists():
        return  # not initialised, so it is empty on both sides
    if not find(root, commit):
        raise InputError(f"The submodule {root} lacks a commit. In it, run `git fetch origin {commit}`.")
    _copy_commit(root, commit, copy)


def _copy_working_tree(root: Path, copy: Path, without: Path) -> None:
    commit = find(root, "HEAD")
    if commit:
        _start_repository(root, commit, copy)
        git(root, "read-tree", commit, variables={"GIT_INDEX_FILE": str(copy / ".git" / "index")})
    names = git(
        root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *everything(root, without=without)
    )
    for name in sorted(set(names.split("\0")) - {""}):
        source, target = root / name, copy / name
        if source.parent.resolve() != source.parent:
            continue  # the index remembers a folder that is now a link
        if source.is_symlink() or source.is_file():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target, follow_symlinks=False)
        elif (source / ".git").exists():
            _copy_working_tree(source, target, without)
        elif source.is_dir():
            target.mkdir(parents=True, exist_ok=True)


def _start_repository(root: Path, commit: str, copy: Path) -> None:
    """Give the copy the history and the tags, from which many builds take their version."""
    original = root / git(root, "rev-parse", "--git-common-dir")
    hashes = git(root, "rev-parse", "--show-object-format")
    git(root, "init", "--quiet", "--template=", f"--object-format={hashes}", str(copy))
    (copy / ".git/objects/info/alternates").write_bytes(os.fsencode(original / "objects") + b"\n")
    if (original / "shallow").exists():
        shutil.copy(original / "shallow", copy / ".git")
    tags = git(root, "for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
    git(copy, "update-ref", "--stdin", feed=tags and f"{tags}\n")
    git(copy, "update-ref", "--no-deref", "HEAD", commit)


def _links(copy: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(copy):
        yield from filter(Path.is_symlink, (Path(folder, name) for name in (*folders, *files)))


def _retarget(link: Path, root: Path, copy: Path) -> None:
    """A link into the working tree must lead into the copy, and one that leaves it must still arrive."""
    written = link.readlink()
    if not written.is_absolute() and Path(os.path.normpath(link.parent / written)).is_relative_to(copy):
        return
    target = Path(os.path.realpath(root / link.parent.relative_to(copy) / written))
    link.unlink()
    link.symlink_to(copy / target.relative_to(root) if target.is_relative_to(root) else target)
