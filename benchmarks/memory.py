"""Memory on four published suites: what is caught, the false alarms, and the time that it adds.

Usage: python benchmarks/memory.py FOLDER [planted|unrelated|time [PROJECT [TRIAL]]]

Each trial is kept in FOLDER, and all that it has are scored. Only `time` takes whole runs. The others take the first
round of a few benchmarks, since memory is decided in that round. It needs what real_suites.py needs.
"""

import ast
import json
import os
import re
import shlex
import sys
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

from memory_plants import PLANTS
from real_suites import PROJECTS, commit, create, download, shell
from targets import Targets

from bot import analysis
from bot.analysis.causes.attach import memory_profile_for, representatives, using_more_memory
from bot.analysis.result import is_memory
from bot.cli.measuring import profile_benchmarks
from bot.formats import load_sides
from bot.measure.plan import Plan, Version
from bot.measure.progress import Progress
from bot.measure.rounds.measurement import measured
from bot.measure.rounds.memory import MemoryWatch
from bot.measure.rounds.suite import Suite
from bot.measure.workspace import git
from bot.model.memory import MEMORY

# The trials of a project take one part of its suite each, so together they cover it.
UNRELATED = {"yarl": 18, "graphql-core": 10, "attrs": 8, "fastjson": 8}
MOST_PARTS = 14
GO_PARTS = [
    "Arena|Raw",
    "ObjectGet/items_100$",
    "MarshalTo/small|MarshalTo/twitter",
    "Validate/small",
    "Validate/twitter",
]
GO_PARTS += [f"^BenchmarkParse$/{size}" for size in ("small", "large", "twitter")]
TAKES_MINUTES = "first_access"  # a benchmark of attrs
QUICK_START = [
    "-o",
    "addopts=",
    "--assert=plain",
    *(f"-pno:{each}" for each in ("hypothesispytest", "xdist", "pytest_cov")),
]
EVERY = 4  # of so many functions, one is edited


def run(name, home, selected="", *, shard=None, whole=False):
    """Returns the rows, the seconds of the run, and those of them that went to memory and imports."""
    root, is_go = home / "source", not PROJECTS[name].packages
    words = shlex.split(PROJECTS[name].command.format(python=home / "env/bin/python"))
    words += ["-bench", selected or "."] if is_go else ["-k", selected or f"not {TAKES_MINUTES}"]
    if selected and name == "graphql-core":  # its other files are slow to collect
        word = f"def test_{selected.split()[0]}"
        words[3:4] = [
            str(each.relative_to(root)) for each in (root / words[3]).glob("*.py") if word in each.read_text()
        ]
    words += QUICK_START if not (is_go or whole) else []
    words = [
        str(each).removeprefix(f"{root}/")
        for word in words
        for each in (sorted(root.glob(word)) if "*" in word else [word])
    ]
    base, head = (Version(git.resolve(root, ref)) for ref in ("HEAD~", "HEAD"))
    budget, out = None if whole else 300, home / "memory-out"
    out.mkdir(exist_ok=True)
    plan = Plan(
        root, Path(), base, head, words, None, None, None, budget, 600, out, "go" if is_go else "pytest", shard=shard
    )
    added, started = [], time.monotonic()
    with ExitStack() as stack:
        for owner, method in (MemoryWatch, "check_quickly"), (Suite, "_watch_memory"), (Suite, "_time_imports"):
            stack.enter_context(patch.object(owner, method, timed(getattr(owner, method), added)))
        progress = stack.enter_context(Progress(plan, str).silent())
        done = stack.enter_context(measured(plan, analysis.undecided if whole else lambda _: {}, progress))
        seconds = time.monotonic() - started
        worse = representatives(using_more_memory(analysis.compare_suites({"": load_sides(out)}).rows))
        profile_benchmarks(plan, done, {}, progress.say, [(row.name, memory_profile_for(row)) for row in worse])
    rows = [row.to_dict() for row in analysis.compare_suites({"": load_sides(out)}).rows if is_memory(row)]
    return {"rows": rows, "seconds": seconds, "added": sum(added), "warnings": load_sides(out).warnings}


def timed(function, seconds):
    def wrapper(*arguments):
        started = time.monotonic()
        result = function(*arguments)
        seconds.append(time.monotonic() - started)
        return result

    return wrapper


def planted(plant, home):
    text = (home / "source" / plant.file).read_text()
    assert plant.old in text, plant
    edited = text.replace(plant.old, plant.new.replace("@", plant.old), 1) + plant.appended
    base, head = (re.sub(r"(?<=\(|\s)\[\[(.* for .*)\]\](?=\))", form, edited) for form in (r"(\1)", r"[\1]"))
    commit(home / "source", {plant.file: base} if base != head else {})
    commit(home / "source", {plant.file: head})
    return run(plant.project, home, plant.benchmarks) | {"function": plant.function, "change": plant.kind}


def unrelated(name, number, home):
    """A statement without effect in a quarter of the project's functions, so that most benchmarks are reached."""
    root, project = home / "source", PROJECTS[name]
    files = (root / project.file).parent if name != "graphql-core" else root / "src"
    edited = {}
    for file in files.rglob("*.py") if project.packages else set(files.glob("*.go")) - set(files.glob("*_test.go")):
        lines = file.read_text().split("\n")
        for index, statement in sorted(places(file, lines), reverse=True)[number % EVERY :: EVERY]:
            lines.insert(index, statement)
        edited[file.relative_to(root)] = "\n".join(lines)
    commit(root, {})
    commit(root, edited)
    if project.packages:
        return run(name, home, shard=(number % MOST_PARTS + 1, min(UNRELATED[name], MOST_PARTS)))
    return run(name, home, GO_PARTS[number])


def places(file, lines):
    """Where a function can take another statement, and such a statement."""
    if file.suffix == ".go":
        return [(index + 1, '\t_ = len("")') for index, line in enumerate(lines) if re.match(r"func .*\{$", line)]
    functions = (node for node in ast.walk(ast.parse("\n".join(lines))) if isinstance(node, ast.FunctionDef))
    last = (node.body[-1] for node in functions if isinstance(node.body[-1], ast.Return))
    return [(each.lineno - 1, " " * each.col_offset + "_unused = [1, 2]") for each in last]


def whole_run(name, change, home):
    create(PROJECTS[name], home / "source", change)
    return run(name, home, whole=True)


def trials():
    for number, plant in enumerate(PLANTS):
        yield "planted", plant.project, number, partial(planted, plant)
    for name, count in UNRELATED.items():
        yield from (("unrelated", name, number, partial(unrelated, name, number)) for number in range(count))
        yield from (("time", name, change, partial(whole_run, name, change)) for change in ("nothing", "function"))


def main(folder, kind=None, project=None, only=None):
    os.environ |= {"PYTHONPATH": ".:src"}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    found = {"planted": [], "unrelated": [], "time": []}
    for its_kind, name, number, take in trials():
        record = folder / f"memory-{its_kind}-{name}-{number}.json"
        if not record.exists() and kind == its_kind and project in (None, name) and only in (None, str(number)):
            shell("git reset -q --hard published && git clean -qfd", download(PROJECTS[name], folder / name))
            record.write_text(json.dumps(take(folder / name)))
        if record.exists():
            found[its_kind].append(json.loads(record.read_text()) | {"name": f"{name} {number}"})
    score(**found)


def alarms(trial):
    return [row for row in trial["rows"] if row["gates"] and row["verdict"] in ("regressed", "suspect")]


def score(planted, unrelated, time):
    targets, first = Targets(), 0
    unrelated = [trial for trial in unrelated if trial["rows"]]  # a part of a small suite can be empty
    for trial in planted:
        causes = [row["causes"][0]["function"] for row in alarms(trial) if row["causes"]]
        first += bool(causes) and set(causes) == {trial["function"]}
        metrics = sorted({row["metric"] for row in alarms(trial)})
        print(f"{trial['name']}, {trial['change']} in {trial['function']}: {metrics} {sorted(set(causes))}")
    # Go's counters come from the timed turns, where one round decides nothing.
    unrelated = [trial | {"rows": [row for row in trial["rows"] if row["metric"] in MEMORY]} for trial in unrelated]
    for trial in filter(alarms, unrelated):
        print(f"{trial['name']}, unrelated: {[(row['name'], row['metric']) for row in alarms(trial)]}")
    if planted:
        targets.at_least(f"Caught, of {len(planted)}", sum(map(bool, map(alarms, planted))) / len(planted), 0.95)
        targets.at_least("The allocating function comes first", first / len(planted), 0.8)
    if unrelated:
        rows = sum(len(trial["rows"]) for trial in unrelated)
        targets.at_most(
            f"False alarms, in {len(unrelated)} edits and {rows} rows", sum(map(bool, map(alarms, unrelated))), 0
        )
    for trial in time:
        what = f"Time added to {trial['seconds'] - trial['added']:.0f} s, {trial['name']}"
        targets.at_most(what, trial["added"] / (trial["seconds"] - trial["added"]), 0.2)
    targets.exit()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
