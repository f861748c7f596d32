"""Result files to runs. docs/formats.md says what is read, and how."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from posixpath import basename, commonpath, dirname

from bot.formats import sides
from bot.formats.contents import Contents, scan
from bot.formats.input.file_names import natural_order
from bot.formats.input.files import naming
from bot.formats.results import Part
from bot.model import InputError, Run, Sides

__all__ = ["load", "load_history", "load_sides", "load_suites", "read"]


def read(path: str | PathLike[str], *, name: str | None = None) -> Run | Sides:
    """Read a file, folder or zip that holds one run or both sides. `name` is what messages call it."""
    with naming(name or str(path)):
        contents = scan(Path(path))
        return contents.profiles.attached(_arrange(contents))


def load(path: str | PathLike[str]) -> Run:
    """Read the results of one job or invocation from a file, folder or zip."""
    with naming(str(path)):
        contents = scan(Path(path))
        if len(sides.branches(contents)) > 1 or sides.of_rounds(contents):
            raise InputError("it holds both base and head. Give it as the only input: `benchwarden compare RESULTS`.")
        return contents.profiles.attached(_newest(contents))


def load_sides(path: str | PathLike[str], *, base: str | None = None, head: str | None = None) -> Sides:
    """Read an input that holds both sides. `base` and `head` name a table's branches or criterion's baselines."""
    with naming(str(path)):
        contents = scan(Path(path))
        if isinstance(found := _arrange(contents, base, head), Sides):
            return contents.profiles.attached(found)
        if any(basename(part.path) == "sample.json" for part in contents.parts):
            from bot.formats.tools import criterion

            saved = Contents(criterion.saved_baselines(Path(path), {base, head}))
            if len(sides.branches(saved)) > 1:
                return sides.of_branches(saved, base, head)
        return contents.profiles.attached(sides.of_benchmarks(found, base, head))


def load_history(paths: Iterable[str | PathLike[str]], *, like: Run | None = None) -> list[Run]:
    """Read runs, oldest first.

    Each path is one run, unless it is a data.js or a table of several jobs. A folder or zip that is given alone has
    one run in each of its entries, in the order of their names. A data.js takes the full names of the run `like`.
    """
    from bot.formats.tools import github_action_benchmark

    given = [Path(path) for path in paths]
    runs = []
    for path in given:
        with naming(str(path)):
            if suites := github_action_benchmark.suites_in(path):
                runs += github_action_benchmark.align(github_action_benchmark.by_commit(suites), like or Run(()))
            else:
                runs += _history(scan(path), split=len(given) == 1)
    return runs


def load_suites(path: str | PathLike[str]) -> dict[str, list[Run]]:
    """Like `load_history`, but the suites of a data.js stay apart. Anything else is one suite without a name."""
    from bot.formats.tools import github_action_benchmark

    with naming(str(path)):
        return github_action_benchmark.suites_in(Path(path)) or {"": _history(scan(Path(path)), split=True)}


def _arrange(contents: Contents, base: str | None = None, head: str | None = None) -> Run | Sides:
    if len(sides.branches(contents)) > 1:
        return sides.of_branches(contents, base, head)
    return sides.of_rounds(contents) or _newest(contents)


def _newest(contents: Contents) -> Run:
    newest = [part for part in contents.parts if part.place.age == 0]
    if len(newest) < len(contents.parts):
        contents.warnings.append("The table holds several commits. Only the newest was read.")
    return contents.run(newest)


def _history(contents: Contents, *, split: bool) -> list[Run]:
    if rounds := sides.of_rounds(contents):
        return list(rounds.base)
    names = sides.branches(contents)
    if len(names) > 1 or any(part.place.age or part.place.attempt for part in contents.parts):
        branch = sides.default_branch(names) if names else ""
        return [contents.run(job) for jobs in sides.commits(contents, branch) for job in jobs]
    return _entries(contents) if split else [contents.run()]


def _entries(contents: Contents) -> list[Run]:
    root = commonpath(dirname(part.path).lstrip("/") for part in contents.parts)
    start = len(root) + 1 if root else 0
    entries: dict[str, list[Part]] = defaultdict(list)
    for part in contents.parts:
        entry = part.path[:start] + part.path[start:].partition("/")[0]
        entries[entry].append(replace(part, path=part.path[len(entry) :] or "results"))

    keys = [{key for part in parts for key in part.run.by_key} for parts in entries.values()]
    if sum(map(len, keys)) == len(set().union(*keys)):  # no benchmark recurs, so these are shards of one run
        return [contents.run()]
    return [contents.within(f"{entry}/").run(entries[entry]) for entry in sorted(entries, key=natural_order)]
