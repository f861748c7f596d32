"""Plants regressions in real Python and Go code, and counts how often the profiles name the edited function.

    python benchmarks/causes.py FOLDER [python|go|planted|unrelated]

Each trial is kept in FOLDER, so a stopped run can be resumed. Every head also holds harmless edits to other functions.
A head with only those is profiled as if a false alarm had called it 10% slower.
"""

import json
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from cause_plants import PLANTS, PROJECTS
from targets import Targets

from bot.analysis import compare_suites
from bot.analysis.causes.attribute import attribute
from bot.cli.measuring import profile_benchmarks
from bot.formats import load_sides
from bot.measure.plan import Plan, Version
from bot.measure.profilers import profiling
from bot.measure.progress import Progress
from bot.measure.rounds.measurement import measured

UNRELATED = 3  # trials for each project
FALSE_ALARM = 0.1
# Rounds, not seconds, end the profiling, so that the load of the machine doesn't decide the result.
LOOKS = {"planted": (6, 9, 13, 20), "unrelated": (6, 9, 13)}
GO_BENCHMARK = 'package {}\n\nimport (\n\t"strings"\n\t"testing"\n)\n{}\nfunc BenchmarkWork(b *testing.B) {{\n\tfor range b.N {{\n\t\twork()\n\t}}\n}}\n'  # noqa: E501


def commit(root):
    identity = ["-c", "user.name=author", "-c", "user.email=author@example.com"]
    for arguments in (["init", "--quiet"], ["add", "--all"], [*identity, "commit", "--quiet", "--message=Change"]):
        subprocess.run(["git", *arguments], cwd=root, check=True)
    return Version(subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=root, text=True).strip())


def create(project, root):
    """Returns the command, and its harness."""
    if project.language == "go":
        source = Path(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip(), "src", project.source)
        for file in set(source.glob("*.go")) - set(source.glob("*_test.go")):
            shutil.copyfile(file, root / file.name)
        (root / "go.mod").write_text("module example.com/lib\n\ngo 1.26\n")
        (root / "work_test.go").write_text(GO_BENCHMARK.format(source.name, project.workload))
        return ["go", "test", "-bench", "."], "go"
    source = Path(sysconfig.get_path("stdlib"), project.source)
    if source.is_dir():
        shutil.copytree(source, root / "lib", ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copyfile(source, root / "lib.py")
    (root / "work.py").write_text(f"import lib\n{project.workload}\n")
    return [sys._base_executable, "work.py"], None


def edit(root, old, new):
    file = next(file for file in sorted([*root.rglob("*.py"), *root.glob("*.go")]) if old in file.read_text())
    file.write_text(file.read_text().replace(old, new.replace("@", old), 1))


def trial(project, edits, out, kind):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        command, harness = create(project, root)
        base = commit(root)
        for old, new in edits:
            edit(root, old, new)
        plan = Plan(root, Path(), base, commit(root), command, None, None, 4, 300, 1800, out, harness, 600, 3600)
        profiling.LOOKS = LOOKS[kind]
        with Progress(plan, str) as progress, measured(plan, lambda _: {}, progress) as done:
            rows = compare_suites({"": load_sides(out)}).rows
            row = next(row for row in rows if row.metric in ("time", "cpu"))
            slowdown = row.change.estimate if kind == "planted" else FALSE_ALARM
            profile_benchmarks(plan, done, {row.name: slowdown}, progress.say)
    (out.parent / f"{out.name}.json").write_text(json.dumps({"measured": row.change.estimate, "given": slowdown}))


def trials():
    """Name, project, edits, and the plant if there is one."""
    for number, plant in enumerate(PLANTS):
        project = PROJECTS[plant.project]
        harmless = [each for each in project.harmless if each[0] not in plant.old]
        yield f"planted-{number}", project, [(plant.old, plant.new), *harmless], plant
    for number in range(UNRELATED):
        for name, project in PROJECTS.items():
            yield f"unrelated-{name}-{number}", project, project.harmless[number : number + 1] or project.harmless, None


def main(folder, only=None):
    targets, ranks, named = Targets(), [], []
    for name, project, edits, plant in trials():
        record, kind = folder / f"{name}.json", "planted" if plant else "unrelated"
        if not record.exists() and only in (None, project.language, kind):
            (folder / name).mkdir(parents=True, exist_ok=True)
            trial(project, edits, folder / name, kind)
        if not record.exists():
            continue
        change, profiles = json.loads(record.read_text()), load_sides(folder / name).head[-1].profiles
        causes = [cause.function.name for cause in attribute(*profiles, change["given"]).causes]
        what = f"{plant.project}, {plant.kind} in {plant.function}" if plant else name
        print(f"{change['measured']:+5.0%}  {profiles[0].costs.shape[1]:2} rounds  {what}: {causes}", flush=True)
        if plant:
            ranks.append(causes.index(plant.function) if plant.function in causes else len(PLANTS))
        else:
            named.append(bool(causes))
    if only != "unrelated":
        targets.at_least(f"First, of {len(ranks)} planted", sum(rank == 0 for rank in ranks) / len(ranks), 0.8)
        targets.at_least("Among the first three", sum(rank < 3 for rank in ranks) / len(ranks), 0.95)
    if only != "planted":
        targets.at_most(f"A cause named, of {len(named)} unrelated", sum(named) / len(named), 0.05)
    targets.exit()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
