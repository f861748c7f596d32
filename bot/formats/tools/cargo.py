"""What the logs of libtest and criterion share: `cargo bench` runs one program after another."""

import re
from collections import defaultdict
from collections.abc import Iterable

from bot.formats.results import Results

_RUNNING = re.compile(r"Running .*[/\\]([\w-]+)-([0-9a-f]{16})(?:\.exe)?\)?")


def program(line: str, builds: dict[str, dict[str, int]]) -> str | None:
    """The program that starts at this line, if one does. `builds` collects the hashes that each name has had.

    Crates of a workspace may call their programs the same. Hashes change between commits, so those are numbered.
    """
    if not (match := _RUNNING.fullmatch(line)):
        return None
    hashes = builds.setdefault(match[1], {})
    number = hashes.setdefault(match[2], len(hashes) + 1)
    return match[1] if number == 1 else f"{match[1]} #{number}"


def full_names(cases: Iterable[tuple[str, str]], results: Results) -> dict[tuple[str, str], str]:
    """A name for each (program, name). Only a name that two programs use needs the program's."""
    programs: dict[str, set[str]] = defaultdict(set)
    for owner, name in cases:
        programs[name].add(owner)
    for name, owners in programs.items():
        if len({owner.partition(" #")[0] for owner in owners}) < len(owners):
            results.warn(f"Programs of one name each have a {name!r}. They are numbered and matched in order.")
    return {
        (owner, name): f"{name} [{owner}]" if len(owners) > 1 else name
        for name, owners in programs.items()
        for owner in owners
    }
