"""`run --harness` with default settings on four published suites, beside each suite's own run.

Usage: python benchmarks/real_suites.py FOLDER [PROJECT CHANGE TRIALS]

It takes trials until FOLDER has so many of that kind, and then scores all that FOLDER has. CHANGE is `nothing`, which
adds a page, or `unused`, which adds a function that no benchmark runs. Or it says where about a tenth more work comes
from: `function`, `constant`, `data` or `dependency`. It needs Go and Debian's apt-get.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from targets import Targets

CLEAN = ("nothing", "unused")
PYTEST = ("pytest", "pytest-benchmark", "pytest-codspeed")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


@dataclass(frozen=True)
class Project:
    source: str  # a requirement, or a Debian package
    packages: tuple[str, ...]
    command: str  # {python} has the packages
    own_options: str  # that make the tool itself measure
    file: str
    line: str  # the work is added before its first occurrence
    steps: int
    function: str
    benchmark: str  # which the work makes about a tenth slower


PROJECTS = {
    "yarl": Project(
        "yarl==1.25.1",
        (*PYTEST, "pytest-cov", "pytest-xdist", "idna", "multidict", "propcache", "hypothesis"),
        "{python} -m pytest tests/test_*_benchmarks.py",
        "-n0 --no-cov -p no:codspeed",
        "yarl/_url.py",
        "        user = human_quote(self.user",
        45,
        "URL.human_repr",
        "test_human_repr",
    ),
    "graphql-core": Project(
        "graphql-core==3.3.2",
        (*PYTEST[:2], "pytest-asyncio", "pytest-describe", "pytest-timeout", "anyio"),
        "{python} -m pytest tests/benchmarks",
        "--benchmark-enable",
        "src/graphql/language/parser.py",
        "    parser = Parser(\n",
        5_500,
        "parse",
        "test_parse_kitchen_sink",
    ),
    "attrs": Project(
        "attrs==26.1.0",
        ("pytest", "pytest-codspeed", "hypothesis"),
        "{python} -m pytest bench -k 'not first_access'",  # which sleeps for 100 s a call
        "--codspeed",
        "src/attr/_funcs.py",
        "    attrs = fields(inst.__class__)\n    rv = []\n",
        16,
        "astuple",
        "test_astuple_complicated",
    ),
    "fastjson": Project(
        "golang-github-valyala-fastjson-dev",
        (),
        "go test -run NONE -bench . .",
        "",
        "arena.go",
        "\ta.b = a.b[:0]\n",
        25,
        "Arena.Reset",
        "BenchmarkArenaTypicalUse",
    ),
}
GO_WORK = "\tfor step := 0; step < {}; step++ {{\n\t\ta.b = append(a.b[:0], byte(step))\n\t}}\n"
# The set-up installs the version that the project asks for.
INSTALL = "mkdir deps && echo STEPS = $(cut -d= -f3 requirements-planted.txt) > deps/planted.py"


def shell(line, folder, check=True):
    subprocess.run(line, shell=True, cwd=folder, check=check, env=ENVIRONMENT, stdout=subprocess.DEVNULL)


def commit(root, files):
    for name, text in files.items():
        (root / name).write_text(text)
    shell(
        "git add --all && git -c user.name=trial -c user.email=trial@example.com commit -q --allow-empty -m Trial", root
    )


def download(project, home):
    """Returns the repository, whose tag `published` has the source with any extension built."""
    root = home / "source"
    if root.exists():
        return root
    home.mkdir(parents=True, exist_ok=True)
    if project.packages:
        name = project.source.partition("=")[0]
        shell(f"{sys.executable} -m venv env && env/bin/pip -q install {' '.join(project.packages)}", home)
        shell(f"env/bin/pip -q download --no-deps --no-binary={name} {project.source}", home)
        shell("mkdir unpacked && tar --no-same-owner --strip-components=1 -C unpacked -xf *.tar.gz", home)
        shell(f"env/bin/pip -q install --no-deps --target built {project.source}", home)
        shell(
            "cp -r *.dist-info ../unpacked; find . -name '*.so' -exec cp --parents {} ../unpacked ';'", home / "built"
        )
    else:
        shell(
            f"apt-get download -qq {project.source} && dpkg -x *.deb . && mv usr/share/gocode/src/*/*/* unpacked", home
        )
    (home / "unpacked/.gitignore").write_text("__pycache__\n.*_cache\n.codspeed\n.benchmarks\n.hypothesis\n")
    shell("git init -q", home / "unpacked")
    commit(home / "unpacked", {})
    shell("git tag published", home / "unpacked")
    return (home / "unpacked").rename(root)


def create(project, root, change):
    """Base has a place for more work, and head fills it."""
    shell("git reset -q --hard published && git clean -qfd", root)
    source, is_go = (root / project.file).read_text(), not project.packages

    def files(steps):
        size = steps if change == "function" else "steps" if is_go else "STEPS"
        indent = project.line[: len(project.line) - len(project.line.lstrip())]
        work = GO_WORK.format(size) if is_go else f"{indent}sum(range({size}))\n"
        found = {project.file: source.replace(project.line, work + project.line, 1)}
        if is_go:
            return found | {
                "planted.go": f"package {root.parent.name}\n\nconst steps = {steps * (change != 'function')}\n"
            }
        if change != "function":
            found[project.file] += "\nfrom planted import STEPS\n"
        if change == "data":
            return found | {"planted.py": "STEPS = int(open('steps.json').read())", "steps.json": str(steps)}
        if change == "dependency":
            return found | {"requirements-planted.txt": f"planted=={steps}"}
        return found | {"planted.py": f"STEPS = {steps * (change != 'function')}"}

    if change in CLEAN:
        unused = "\nfunc unused() int { return 1 }\n" if is_go else "\n\ndef unused():\n    return 1\n"
        commit(root, {})
        commit(root, {"NOTES.md": "Words.", project.file: source + unused * (change == "unused")})
    else:
        commit(root, files(0))
        commit(root, files(project.steps))


def timed(line, root):
    started = time.monotonic()
    shell(f"{line} 2>&1", root, check=False)
    return time.monotonic() - started


def take_trials(folder, name, change, trials):
    project, home = PROJECTS[name], folder / name
    root, out = download(project, home), home / "out"
    command = "PYTHONPATH=.:src:deps " * bool(project.packages) + project.command.format(python=home / "env/bin/python")
    if not (own := home / "own-run").exists():
        shell("git reset -q --hard published", root)
        own.write_text(str(timed(f"{command} {project.own_options}", root)))
    create(project, root, change)
    variables, _, words = command.partition(" ") if project.packages else ("", "", command)
    options = f"--base HEAD~ --out {out} --harness {'pytest' if project.packages else 'go'}"
    options += f" --setup '{INSTALL}'" * (change == "dependency")
    for path in (folder / f"{name}-{change}-{number}.json" for number in range(trials)):
        if not path.exists():
            seconds = timed(f"{variables} {sys.executable} -m bot run {options} -- {words}", root)
            compare = [sys.executable, "-m", "bot", "compare", out]
            report = json.loads(subprocess.run([*compare, "--format=json"], capture_output=True).stdout)
            text = subprocess.run(compare, capture_output=True, text=True).stdout
            trial = {"project": name, "change": change, "seconds": seconds, "own": float(own.read_text()), "text": text}
            path.write_text(json.dumps(trial | report))


def outcome(trial):
    """Whether it was right, the change that it read, and the share of timings that it left undecided."""
    project = PROJECTS[trial["project"]]
    rows = [row for row in trial["benchmarks"] if row["metric"] == "time"]
    [slowed] = [row for row in rows if row["name"].endswith(project.benchmark)]
    if trial["change"] in CLEAN:
        right = trial["state"] == "clear"
    else:
        right = slowed["verdict"] == "regressed" and (
            trial["change"] != "function" or project.function in trial["text"]
        )
    undecided = sum(row["verdict"] in ("suspect", "inconclusive") for row in rows) / len(rows)
    return right, slowed["change"]["estimate"], undecided


def score(folder):
    groups = defaultdict(list)
    for trial in (json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))):
        groups[trial["change"], trial["project"]].append(trial)
    targets, results = Targets(), defaultdict(list)
    for (change, name), trials in sorted(groups.items()):
        right, read, undecided = zip(*map(outcome, trials), strict=True)
        seconds, own = median(trial["seconds"] for trial in trials), trials[0]["own"]
        print(f"{name}, {change}: right in {sum(right)} of {len(right)}, read as {median(read):+.1%}, ", end="")
        print(f"{seconds:.1f} s against {own:.1f} s, {sum(undecided) / len(trials):.1%} undecided")
        results["clean" if change in CLEAN else change if change == "function" else "indirect"] += right
        if share := {"nothing": 0.25, "unused": 0.25, "function": 0.5}.get(change):
            targets.at_most("  time, against the suite's own run", seconds / own, share)
            targets.at_most("  undecided", sum(undecided) / len(trials), 0.05)
    for kind, right in results.items():
        targets.at_least(
            f"{kind}: right, of {len(right)}", sum(right) / len(right), 0.9 if kind == "indirect" else 0.95
        )
    targets.exit()


if __name__ == "__main__":
    if sys.argv[2:]:
        take_trials(Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3], int(sys.argv[4]))
    score(Path(sys.argv[1]))
