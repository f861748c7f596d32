"""Base and head from one input: by the names of its files, or by the branches of its table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from posixpath import basename

from bot.formats.contents import Contents
from bot.formats.input.file_names import natural_order
from bot.formats.merge import brief, merge
from bot.formats.repeats import fingerprint, is_distinctive
from bot.formats.results import Part
from bot.formats.rounds import Manifest, round_of
from bot.model import Design, InputError, Run, Sides, shards
from bot.model.words import some

_BASES = ("main", "master", "base", "baseline")


def of_rounds(contents: Contents) -> Sides | None:
    return _of_shards(contents) if contents.is_sharded and len(contents.manifests) > 1 else _of_one_job(contents)


def _of_shards(contents: Contents) -> Sides:
    """Each has a folder of its own. One without a whole round counts as missing."""
    folders: dict[str, list[Part]] = defaultdict(list)
    for part in contents.parts:
        name = basename(part.path)
        folders[part.path.removesuffix(name)].append(replace(part, path=name))
    jobs = (
        replace(contents, parts=folders[folder], manifests={"": manifest})
        for folder, manifest in contents.manifests.items()
        if len({found.side for part in folders[folder] if (found := round_of(part.path))}) == 2
    )
    measured = [each for each in map(_of_one_job, jobs) if each]
    if not measured:
        raise InputError("none of its shards holds a complete round. Measure again.")
    whole = shards.merged(measured)
    others = [
        _left_out(folder + parts[0].path) for folder, parts in folders.items() if folder not in contents.manifests
    ]
    return replace(whole, warnings=brief([*whole.warnings, *others]))


def _left_out(path: str) -> str:
    return f"Results that belong to neither base nor head were left out, such as {path[-200:]!a}."


def _of_one_job(contents: Contents) -> Sides | None:
    rounds: dict[str, dict[int | None, list[Part]]] = {"base": defaultdict(list), "head": defaultdict(list)}
    others = []
    for part in contents.parts:
        if found := round_of(part.path):
            rounds[found.side][found.number].append(replace(part, path=found.rest))
        else:
            others.append(part.path)
    if not contents.manifest and not _names(rounds["base"]) & _names(rounds["head"]):
        return None

    complete = rounds["base"].keys() & rounds["head"].keys()
    numbers: Sequence[int | None] = sorted(number for number in complete if number is not None) or list(complete)
    if not numbers:
        raise InputError("it holds no complete round, such as base-1.json with head-1.json. Measure again.")
    manifest = contents.manifest or Manifest()
    warnings = list(manifest.warnings)
    if lone := (rounds["base"].keys() | rounds["head"].keys()) - set(numbers):
        warnings.append(
            f"Rounds that lack one side were left out: {some(sorted(map(str, lone), key=natural_order), 10)}."
        )
    if not contents.manifest and (copied := _copied(rounds, numbers)):
        warnings.append(f"Rounds that are copies of earlier ones were left out: {some(map(str, copied), 10)}.")
        numbers = [number for number in numbers if number not in copied]
    if others:
        warnings.append(_left_out(others[0]))

    def side(name: str, commit: str | None) -> list[Run]:
        # A commit.txt outside both sides names the commit that the job checked out, which is the head.
        commits = {path: sha for path, sha in contents.commits.items() if _side_of(path, "head") == name}
        cpus = {path: cpu for path, cpu in contents.cpus.items() if _side_of(path, name) == name}
        source = replace(contents, commits=commits, cpus=cpus)
        runs = [source.run(rounds[name][number]) for number in numbers]
        return [replace(run, commit=commit or run.commit, cpu=manifest.cpu or run.cpu) for run in runs]

    return Sides(
        side("base", manifest.base),
        side("head", manifest.head),
        "same-machine" if numbers == [None] else "paired",
        sequential=manifest.sequential,
        warnings=brief(warnings),
        layout_allowance=manifest.layout_allowance,
        survey=manifest.survey,
        duet=manifest.mode == "duet",
    )


def _copied(rounds: dict[str, dict[int | None, list[Part]]], numbers: Sequence[int | None]) -> list[int | None]:
    """The rounds in which both sides have exactly the figures of an earlier round."""
    first: dict[object, int | None] = {}
    copied = []
    for number in numbers:
        results = [each for side in rounds.values() for part in side[number] for each in part.run.benchmarks]
        if any(map(is_distinctive, results)) and first.setdefault((*map(fingerprint, results),), number) != number:
            copied.append(number)
    return copied


def _names(rounds: dict[int | None, list[Part]]) -> set[str]:
    runs = [part.run for parts in rounds.values() for part in parts]
    plain = {name for run in runs for each in run.benchmarks for name in (each.name, *each.identity[:1])}
    return plain.union(*(run.failures for run in runs))


def _side_of(path: str, otherwise: str) -> str:
    found = round_of(path)
    return found.side if found else otherwise


def branches(contents: Contents) -> list[str]:
    return list(dict.fromkeys(part.place.branch for part in contents.parts if part.place.branch))


def of_branches(contents: Contents, base: str | None, head: str | None) -> Sides:
    names = branches(contents)
    base, head = _choose(names, base, head, "branches")
    *history, base_jobs = commits(contents, base)
    *outdated, head_jobs = commits(contents, head)
    warnings = list(contents.warnings)
    if outdated:
        warnings.append(f"The table has {len(outdated) + 1} commits of {head!r}. Only the newest was compared.")
    if any(not part.place.branch for part in contents.parts):
        warnings.append("Results that name no branch were left out.")

    base_ids, head_ids = ([job[0].place.job for job in jobs] for jobs in (base_jobs, head_jobs))
    design: Design = "separate"
    if base_ids == head_ids and not history:
        design = "paired" if len(base_ids) > 1 else "same-machine"
    earlier = [merge(job) for jobs in history for job in jobs]
    return Sides([*map(merge, base_jobs)], [*map(merge, head_jobs)], design, earlier, warnings=brief(warnings))


def of_benchmarks(run: Run, base: str | None, head: str | None) -> Sides:
    """Two benchmarks of one run against each other, as from `hyperfine -n base ... -n head ...`."""
    names = list(dict.fromkeys(benchmark.name for benchmark in run.benchmarks))
    if not (base or head or (len(names) == 2 and _defaults(names))):
        raise InputError(
            "it holds only one side. Give BASE and HEAD, a table with two branches in a `branch` column, "
            "or the folder that `benchwarden run` wrote."
        )
    base, head = _choose(names, base, head, "benchmarks (and no branches)")
    both = f"{head} against {base}"

    def side(name: str) -> list[Run]:
        chosen = [replace(each, name=both, identity=()) for each in run.benchmarks if each.name == name]
        return [replace(run, benchmarks=tuple(chosen), failures={})]

    return Sides(side(base), side(head))


def commits(contents: Contents, branch: str) -> list[list[list[Part]]]:
    """A branch's commits, oldest first. Each is a list of jobs, and each job a list of parts."""
    found: dict[int, dict[int, list[Part]]] = defaultdict(lambda: defaultdict(list))
    for part in contents.parts:
        if part.place.branch == branch:
            found[part.place.age][part.place.attempt].append(part)
    return [[job for _, job in sorted(found[age].items())] for age in sorted(found, reverse=True)]


def default_branch(names: Sequence[str]) -> str:
    defaults = names if len(names) == 1 else _defaults(names)
    if len(defaults) != 1:
        raise InputError(f"it has the branches {_listed(names)}. Keep only the rows of the base branch.")
    return defaults[0]


def _choose(names: Sequence[str], base: str | None, head: str | None, what: str) -> tuple[str, str]:
    for name in (base, head):
        if name is not None and name not in names:
            raise InputError(f"it has no {name!r} among its {what}: {_listed(names)}. Name one of those.")
    if base is None:
        others = [name for name in names if name != head]
        candidates = others if head and len(others) == 1 else _defaults(others)
        if len(candidates) != 1:
            raise InputError(f"it has the {what} {_listed(names)}. Say which is the base with --base-branch.")
        base = candidates[0]
    if head is None:
        candidates = [name for name in names if name != base]
        if len(candidates) != 1:
            raise InputError(f"it has the {what} {_listed(names)}. Say which is the head with --head-branch.")
        head = candidates[0]
    if base == head:
        raise InputError(f"base and head are both {base!r}. Name two different ones.")
    return base, head


def _defaults(names: Iterable[str]) -> list[str]:
    return [name for name in names if name.lower().removeprefix("refs/heads/").removeprefix("origin/") in _BASES]


def _listed(names: Sequence[str]) -> str:
    return some((repr(name[:100]) for name in names), 8)
