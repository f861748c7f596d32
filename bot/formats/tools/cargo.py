"""What the logs of libtest and criterion share: `cargo bench` runs one program after another."""

import re
from collections import Counter
from collections.abc import Iterable

from bot.formats.results import Results
from bot.formats.siblings import Name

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


def warn_of_twins(names: Iterable[Name], results: Results) -> None:
    uses = Counter((name.plain, name.qualifier.partition(" #")[0]) for name in dict.fromkeys(names))
    for (plain, _), count in uses.items():
        if count > 1:
            results.warn(f"Programs of one name each have a {plain!r}. They are numbered and matched in order.")
