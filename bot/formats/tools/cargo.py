"""What the logs of libtest and criterion share: `cargo bench` runs one program after another."""

import re
from collections import defaultdict
from collections.abc import Iterable

_RUNNING = re.compile(r"Running .*[/\\]([\w-]+)-[0-9a-f]{16}(?:\.exe)?\)?")


def program(line: str) -> str | None:
    """The program that starts at this line, if one does."""
    match = _RUNNING.fullmatch(line)
    return match[1] if match else None


def full_names(cases: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """A name for each (program, name). Only a name that two programs use needs the program's."""
    programs: dict[str, set[str]] = defaultdict(set)
    for owner, name in cases:
        programs[name].add(owner)
    return {
        (owner, name): f"{name} [{owner}]" if len(owners) > 1 else name
        for name, owners in programs.items()
        for owner in owners
    }
