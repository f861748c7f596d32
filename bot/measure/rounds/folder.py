"""The folder of results. At any moment it holds whole rounds, and a manifest that says whether they are all."""

import fcntl
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from bot.formats import native
from bot.formats.rounds import Manifest
from bot.measure.process.signals import undisturbed
from bot.model import InputError, Run, Sides
from bot.model.profile import Profile

MANIFEST = "manifest.json"
RESULT = re.compile(r"(base|head)-\d+\.json|profiles\.json")
UNFINISHED = "The measurement was cut short. These are the rounds that it finished."


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Make sure, before anything slow, that results can go there, and keep another measurement's from mixing in."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _require_only_results(folder)
        except BlockingIOError:
            raise InputError(f"Another run is writing to {folder}. Wait for it, or give another --out.") from None
        except OSError as error:
            raise InputError(f"Can't keep results in {folder}: {error.strerror}. Give another --out.") from None
        yield


def _require_only_results(folder: Path) -> None:
    names = {path.name for path in folder.iterdir()}
    manifest = folder / MANIFEST
    if manifest.is_file() and b'"benchwarden_rounds"' in manifest.read_bytes():
        names = {name for name in names if name != MANIFEST and not RESULT.fullmatch(name)}
    if names:
        raise InputError(f"{folder} holds other files, such as {min(names)!r}. Give --out a new or empty folder.")


def write_rounds(folder: Path, sides: Sides, written: Sides | None, manifest: Manifest) -> None:
    """An earlier measurement is deleted only now, with the first round, so that it survives a failed set-up."""
    known = {*written.base, *written.head} if written else set()
    with undisturbed():
        if not written:
            for path in folder.iterdir():
                if RESULT.fullmatch(path.name):
                    path.unlink()
        if not written or manifest.survey:
            finish(folder, replace(manifest, warnings=(*manifest.warnings, UNFINISHED)))
        for number, (base, head) in enumerate(zip(sides.base, sides.head, strict=True), start=1):
            if not {base, head} <= known:
                _write_round({folder / f"base-{number}.json": base, folder / f"head-{number}.json": head})


def _write_round(files: Mapping[Path, Run]) -> None:
    try:
        for path, run in files.items():
            path.write_text(native.dumps(run), encoding="utf-8")
    except OSError:
        for path in files:
            path.unlink(missing_ok=True)
        raise


def add_profiles(folder: Path, profiles: Sequence[Profile]) -> None:
    from bot.formats.profiles import stored  # pydantic is slow to import

    if profiles:
        with undisturbed():
            (folder / stored.NAME).write_text(stored.dumps(profiles), encoding="utf-8")


def finish(folder: Path, manifest: Manifest) -> None:
    with undisturbed():
        (folder / MANIFEST).write_text(manifest.dumps(), encoding="utf-8")
