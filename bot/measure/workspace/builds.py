"""Saves time on set-ups: which can run at once, base's build from an earlier run, and Cargo's built dependencies."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import time
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from bot.measure.plan import Plan
from bot.measure.process.signals import undisturbed
from bot.measure.workspace.git import git
from bot.measure.workspace.side import SideSetup

HOUR = 3600
REUSED_FOR = 8 * HOUR  # so that a change that we can't see, as to a system library, soon takes effect
KEPT_FOR = 7 * 24 * HOUR
# These read the copy and the registries, and write to the copy and to caches. Any other command may do anything.
_STAYS_IN_COPY = re.compile(
    r"cd |python[\d.]* -m venv |\.?venv/bin/(python -m )?pip install |uv (sync|venv|pip install --python=\.venv)\b"
    r"|poetry install\b|(npm|pnpm|yarn|npx --yes (pnpm\S*|corepack yarn)) (ci|install|run build)\b"
    r"|cargo (build|bench)\b|cmake (-S|-B|--build) |mvn (?!.*\b(install|deploy)\b)|\./gradlew --no-daemon \S*jmhJar$"
)
_HARMLESS = re.compile(
    r'(UV_PROJECT_ENVIRONMENT|VIRTUAL_ENV)="\$PWD/.venv" |"?\$\((nproc|getconf \w+)\)"?|\$PWD(/\w+)*'
)
_REACHES_OUT = re.compile(r"""[$`~|<>&](?<![\w\]][<>~])|[\s="']/|\s(-g|--global|--user|--system|--active)\b""")
# Maven's and npx's caches are not made for two writers. Cargo's second build can take the first one's dependencies.
_TAKES_TURNS = re.compile(r"\b(cargo|mvn|gradlew|npx|poetry|yarn)\b")
_OF_THE_TERMINAL = re.compile(r"_|OLDPWD|PWD|SHLVL|COLUMNS|LINES|WINDOWID|(SSH|TERM|TMUX|VSCODE|ITERM)\w*")
_LOCK_FILES = {"Cargo.lock", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "uv.lock", "poetry.lock"}


def stays_in_copy(script: str) -> bool:
    script = _HARMLESS.sub("", script)
    steps = [step.strip("() \t") for step in re.split(r"&&|[;\n]", script.strip())]
    return all(_STAYS_IN_COPY.match(step) and not _REACHES_OUT.search(step) for step in steps)


def can_run_twice_at_once(script: str) -> bool:
    return stays_in_copy(script) and not _TAKES_TURNS.search(script)


def lend_crates(source: Path, copy: Path) -> None:
    """Give a copy the crates of registries that Cargo has built in another. The project's own are built again."""
    for marker in (*source.glob("target/*/.fingerprint"), *source.glob("*/target/*/.fingerprint")):
        with suppress(OSError, ValueError, KeyError):  # Cargo builds what is missing
            crates = tomllib.loads((marker.parents[2] / "Cargo.lock").read_text())["package"]
            own = shutil.ignore_patterns(
                *(f"{each['name']}-{'[0-9a-f]' * 16}" for each in crates if "source" not in each)
            )
            for built in (marker.with_name("deps"), marker.with_name("build"), marker):  # the marks of success last
                shutil.copytree(built, copy / built.relative_to(source), symlinks=True, ignore=own)


def cache_of(root: Path) -> Path:
    """The folder for what one working tree's runs leave behind."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve()
    return home / "benchwarden" / f"{root.name}-{hashlib.sha256(os.fsencode(root)).hexdigest()[:8]}"


def key(plan: Plan, base: SideSetup) -> str:
    """A digest of what goes into base's set-up. Its copy may hold head's benchmarks."""
    variables = sorted(each for each in os.environ.items() if not _OF_THE_TERMINAL.fullmatch(each[0]))
    # Installing or upgrading a tool changes the time of its folder.
    tools = [folder.stat().st_mtime_ns for folder in map(Path, os.get_exec_path()) if folder.is_dir()]
    digest = hashlib.sha256(
        ascii([plan.base, plan.setup, plan.harness, plan.folder, variables, tools, git(base.copy, "tag")]).encode()
    )
    for name, file in sorted(_entries(base.copy)):
        if file.is_file(follow_symlinks=False):
            with Path(file).open("rb") as content:
                digest.update(os.fsencode(name) + hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()


class KeptBuild:
    """Base's copy as an earlier run left it. A build holds its own path, so each run puts base in the same place."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.copy, self._record = folder, folder / "kept" / name, folder / "kept.json"
        self._noted: dict[str, Any] | None = None

    def matches(self, key: str) -> bool:
        """Whether it was made from the same input, and nothing has changed a file of it since."""
        with suppress(OSError, ValueError, KeyError):
            record = json.loads(self._record.read_bytes())
            is_recent = 0 <= time.time() - record["at"] < REUSED_FOR
            return bool(record["key"] == key and is_recent and record["files"].items() <= _listing(self.copy).items())
        return False

    def restore(self, base: SideSetup, head: SideSetup) -> bool:
        """It is not reused if head was just set up with other packages: base might now get those releases too."""
        read = list(filter(head.files.was_read, head.files.names))
        same = _packages(self.copy) == _packages(head.copy)
        head.files.as_if_set_up(read)
        if not same:
            return False
        record = json.loads(self._record.read_bytes())
        with undisturbed():
            shutil.rmtree(base.copy)
            self.copy.rename(base.copy)
            self._noted = record
        for name, entry in reversed(list(_entries(base.copy))):
            if name not in record["files"]:  # the benchmarks wrote it, and head doesn't have it
                (os.rmdir if entry.is_dir(follow_symlinks=False) else os.unlink)(entry)
        base.files.as_if_set_up(record["read"])
        return True

    def note(self, key: str, base: SideSetup) -> None:
        """Right after base's set-up."""
        read = list(filter(base.files.was_read, base.files.names))
        if base.files.set_ups == 1 and not base.files.read_pointers():  # a second set-up ran on other benchmark files
            self._noted = {"key": key, "at": time.time(), "files": _listing(base.copy), "read": read}

    def tidy(self) -> None:
        if self._noted:
            self._record.unlink(missing_ok=True)
            shutil.rmtree(self.copy.parent, ignore_errors=True)
            with suppress(OSError):  # the next run then builds again
                (self.folder / "base").rename(self.copy.parent)
                self._record.write_text(json.dumps(self._noted))
        for side in ("base", "head"):
            shutil.rmtree(self.folder / side, ignore_errors=True)


@contextmanager
def kept_build(plan: Plan) -> Iterator[KeptBuild | None]:
    """None if this set-up's build can't be trusted later, or if the folder is in use or can't be written."""
    with ExitStack() as stack:
        kept = None
        if plan.keep and plan.root not in plan.keep.parents and stays_in_copy(plan.setup or ""):
            with suppress(OSError):
                (folder := plan.keep / "builds").mkdir(parents=True, exist_ok=True)
                fcntl.flock(stack.enter_context((folder / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
                for lock in plan.keep.parent.glob("*/builds/lock"):
                    if time.time() - lock.stat().st_mtime > KEPT_FOR:
                        shutil.rmtree(lock.parent, ignore_errors=True)
                kept = KeptBuild(folder, plan.root.name)
                kept.tidy()  # after a run that was killed
                stack.callback(undisturbed()(kept.tidy))
        yield kept


def _entries(folder: Path | str, prefix: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each folder comes before what is in it."""
    for entry in list(os.scandir(folder)):
        if entry.name != ".git":
            yield prefix + entry.name, entry
            if entry.is_dir(follow_symlinks=False):
                yield from _entries(entry.path, f"{prefix}{entry.name}/")


def _listing(copy: Path) -> dict[str, str]:
    def state(entry: os.DirEntry[str]) -> str:
        # Cargo writes these again whenever it starts, and Python checks its own.
        if entry.is_dir(follow_symlinks=False) or entry.name.endswith((".rustc_info.json", ".pyc")):
            return ""
        status = entry.stat(follow_symlinks=False)
        return f"{status.st_size} {status.st_mtime_ns}"

    return {name: state(entry) for name, entry in _entries(copy)}


def _packages(copy: Path) -> dict[str, bytes]:
    """What was installed from registries. A package with a direct URL is the project itself."""
    found = {}
    for name, entry in _entries(copy):
        if entry.name in _LOCK_FILES and entry.is_file():
            found[name] = Path(entry).read_bytes()
        elif entry.name.endswith(".dist-info") and not Path(entry, "direct_url.json").exists():
            found[name] = b""
    return found
