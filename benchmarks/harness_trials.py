"""Takes the measurements that harness.py scores, and keeps each trial as a JSON file. A stopped run can be resumed.

Usage: python benchmarks/harness_trials.py FOLDER METHOD TRIALS [PERCENT]

In every trial, head has an unrelated edit that is imported or linked in. With PERCENT, one of its six benchmarks also
does that much more work. A busy neighbour shares the one core that a trial may use.
"""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from duet_trials import busy_neighbour

from bot.formats import load

PROJECTS = Path(__file__).with_name("harness_projects")
KINDS = ("arithmetic", "counting", "objects", "sorting", "encoding", "matching")
KIND = "{kind}"  # stands for the kind of work whose turn it is
STEPS = 100  # in one call of a benchmark, so that one more is 1% more work
TIMED = ("--budget=20", "--min-change=1%")
COUNTED = ("--mode=count", "--min-change=0.5%")
PYTEST = ("pytest", "-q", "-p", "no:cacheprovider")
GO_PROGRAM = "./work.test -test.run NONE -test.bench . -test.benchtime 50ms > {out}"
# scripts/setup.sh puts the current Google Benchmark there.
PROGRAMS = f"{sys.prefix}/programs"
LIBRARY = f"-I{PROGRAMS}/include -L{PROGRAMS}/lib -Wl,-rpath,{PROGRAMS}/lib -lbenchmark -pthread"
COMPILE = f"c++ -std=c++17 -O2 {{}}.cc {LIBRARY} -o work"
SUITE = COMPILE.format("work")
# All trials share one build of criterion, by hard links. The project's own files and Cargo's locks are no part of it.
CRATES = f"{sys.prefix}/criterion-target"
CARGO = (
    f"[ -d {CRATES} ] || {{ cargo bench --no-run --target-dir {CRATES} && "
    f"rm -rf {CRATES}/release/*/work-* {CRATES}/release/.fingerprint/work-* {CRATES}/release/.cargo*lock; }}; "
    f"cp -al {CRATES} target"
)
BENCHSTAT = "golang.org/x/perf/cmd/benchstat@v0.0.0-20260929162123-406019bb8b68"
ASV = ("asv", "run", "--python=same")
# scripts/setup.sh puts JMH there.
JMH_JARS = f"{sys.prefix}/jmh/*"
PROCESSORS = f"-processorpath \"$(echo {JMH_JARS}.jar | tr ' ' :)\""
JAVAC = f"javac -J-XX:TieredStopAtLevel=1 -cp '{JMH_JARS}' {PROCESSORS} -d classes work/*.java"
JMH = ("java", "-cp", f"classes:{JMH_JARS}", "org.openjdk.jmh.Main")
# And the packages for Node there.
NPM = f"ln -s {sys.prefix}/programs/npm/{{}}/node_modules ."
NODE = {
    "vitest": (NPM.format("vitest4"), ["npx", "vitest", "bench"]),
    "tinybench": (NPM.format("vitest5"), ["node", "tinybench.js"]),
    "mitata": (NPM.format("vitest5"), ["node", "mitata.js"]),
}
# For each method, its project and the arguments of `benchwarden run`.
METHODS = {
    "pytest": ("python", [*TIMED, "--harness=pytest", "--", *PYTEST]),
    "pytest-10s": ("python", ["--budget=10", "--min-change=1%", "--harness=pytest", "--", *PYTEST]),
    "pytest-10s-fine": ("python", ["--budget=10", "--min-change=0.5%", "--harness=pytest", "--", *PYTEST]),
    "pytest-out": ("python", [*TIMED, "--", *PYTEST, "--benchmark-max-time=0.05", "--benchmark-json={out}"]),
    "pytest-compare-fail": ("python", []),
    "pytest-count": ("python", [*COUNTED, "--harness=pytest", "--", *PYTEST]),
    "command-count": ("cpp", [*COUNTED, f"--setup={COMPILE.format('command')}", "--", "./work", KIND]),
    "asv": ("python", [*TIMED, "--harness=asv", "--", "env", "ASV_PYTHONPATH=.", *ASV]),
    "asv-compare": ("python", []),
    "jmh": ("java", ["--budget=105", "--min-change=1%", "--harness=jmh", f"--setup={JAVAC}", "--", *JMH]),
    "jmh-errors": ("java", []),
    "go": ("go", [*TIMED, "--harness=go", "--", "go", "test", "-bench", ".", "./..."]),
    "google-benchmark": ("cpp", [*TIMED, "--harness=google-benchmark", f"--setup={SUITE}", "--", "./work"]),
    "google-benchmark-compare": ("cpp", []),
    "criterion": ("rust", [*TIMED, "--harness=criterion", f"--setup={CARGO}", "--", "cargo", "bench"]),
    "criterion-baseline": ("rust", []),
    "go-benchstat": ("go", []),
    "go-out": ("go", [*TIMED, "--setup=go test -c -o work.test", "--", GO_PROGRAM]),
}
for tool, (setup, command) in NODE.items():
    METHODS[tool] = ("javascript", [*TIMED, f"--harness={tool}", f"--setup={setup}", "--", *command])
    METHODS[f"{tool}-twice"] = ("javascript", [])


def python_files(sizes, lengths):
    functions = [f"def f{i}(x):\n" + "    x = [x, 'text']\n" * length for i, length in enumerate(lengths)]
    data = f"DATA = [[str(n) * 3] * (n % 9) for n in range({sum(lengths)})]\n"
    return {"sizes.py": f"SIZES = {sizes}\n", "unrelated.py": "".join(functions) + data}


def go_files(sizes, lengths):
    functions = [
        f"//go:noinline\nfunc f{i}() {{\n" + "sink = sink*31 + len(text)\n" * n + "}\n" for i, n in enumerate(lengths)
    ]
    calls = "".join(f"f{i}()\n" for i in range(len(lengths)))
    return {
        "sizes.go": f"package work\nvar sizes = map[string]int{json.dumps(sizes)}\n",
        "unrelated.go": f"package work\n{''.join(functions)}func unrelated() {{\n{calls}}}\n",
    }


def cpp_files(sizes, lengths):
    functions = [f"[[gnu::noinline]] void f{i}() {{{'sink = sink * 31;' * n}}}\n" for i, n in enumerate(lengths)]
    calls = "".join(f"f{i}();" for i in range(len(lengths)))
    return {
        "sizes.h": "".join(f"const int size_of_{kind} = {size};\n" for kind, size in sizes.items()),
        "unrelated.h": f"volatile long sink;\n{''.join(functions)}void unrelated() {{{calls}}}\n",
    }


def rust_files(sizes, lengths):
    functions = [f"#[inline(never)] fn f{i}() {{{f'black_box({i});' * n}}}\n" for i, n in enumerate(lengths)]
    calls = "".join(f"f{i}();" for i in range(len(lengths)))
    return {
        "sizes.rs": "".join(f"const {kind.upper()}: usize = {sizes[kind]};\n" for kind in KINDS),
        "unrelated.rs": f"{''.join(functions)}fn unrelated() {{{calls}}}\n",
    }


def java_files(sizes, lengths):
    methods = [f"static void f{i}() {{{'sink = sink * 31 + 1;' * n}}}\n" for i, n in enumerate(lengths)]
    calls = "".join(f"f{i}();" for i in range(len(lengths)))
    fields = ", ".join(f"{kind} = {size}" for kind, size in sizes.items())
    unrelated = f"static long sink;\n{''.join(methods)}static void run() {{{calls}}}\n"
    return {
        "work/Sizes.java": f"package work;\nclass Sizes {{ static int {fields}; }}\n",
        "work/Unrelated.java": f"package work;\nclass Unrelated {{\n{unrelated}}}\n",
    }


def javascript_files(sizes, lengths):
    functions = [f"export function f{i}(x) {{{'x = [x, `text`];' * n} return x }}\n" for i, n in enumerate(lengths)]
    calls = "".join(f"f{i}(n), " for i in range(len(lengths)))
    data = f"export const DATA = Array.from({{ length: {sum(lengths)} }}, (_, n) => [{calls}]);\n"
    return {"sizes.js": f"export const SIZES = {json.dumps(sizes)};\n", "unrelated.js": "".join(functions) + data}


GENERATED = {
    "javascript": javascript_files,
    "python": python_files,
    "java": java_files,
    "go": go_files,
    "cpp": cpp_files,
    "rust": rust_files,
}


def commit(repository, files):
    for name, text in files.items():
        (repository / name).write_text(text)
    git = ["git", "-C", repository, "-c", "user.name=trial", "-c", "user.email=trial@example.com"]
    for arguments in (["init", "--quiet"], ["add", "--all"], ["commit", "--quiet", "--message=Trial"]):
        subprocess.run([*git, *arguments], check=True)


def create(repository, project, number, percent, in_function=False):
    """The same number gives the same two commits. Returns the kind of work that head does more of, if any.

    The work comes from a table of sizes, which reaches all six benchmarks, or else from an edit to one function.
    """
    chance = random.Random(f"{number} {percent}")
    slowed = KINDS[number % len(KINDS)] if percent else None
    lengths = [chance.randint(1, 30) for _ in range(chance.randint(5, 9))]
    shutil.copytree(PROJECTS / project, repository, ignore=shutil.ignore_patterns("__pycache__"))
    commit(repository, GENERATED[project](dict.fromkeys(KINDS, STEPS), lengths[: chance.randint(1, 4)]))
    sizes, edited = {kind: STEPS + percent * (kind == slowed) for kind in KINDS}, {}
    if in_function:
        sizes, size = dict.fromkeys(KINDS, STEPS), f'SIZES["{slowed}"]'
        edited = {"work.py": (repository / "work.py").read_text().replace(size, f"{size} + {percent}")}
    commit(repository, GENERATED[project](sizes, lengths) | edited)
    return slowed


def run_benchwarden(repository, arguments, out):
    benchwarden = [sys.executable, "-m", "bot"]
    done = subprocess.run(
        [*benchwarden, "run", "--base=HEAD~", f"--out={out}", *arguments],
        cwd=repository,
        capture_output=True,
        text=True,
    )
    if done.returncode > 1:
        sys.exit(done.stderr)
    threshold = [word for word in arguments if word.startswith("--min-change")]
    report = subprocess.run([*benchwarden, "compare", "--format=json", *threshold, out], capture_output=True)
    return {"rows": json.loads(report.stdout)["benchmarks"], "rounds": len(list(out.glob("base-*")))}


def run_compare_fail(repository):
    """pytest-benchmark's own way. Returns the change of each figure that --benchmark-compare-fail can judge."""
    stats = []
    for version, options in (("HEAD~", []), ("-", ["--benchmark-compare", "--benchmark-compare-fail=median:1%"])):
        subprocess.run(["git", "checkout", "--quiet", version], cwd=repository, check=True)
        done = subprocess.run([*PYTEST, "--benchmark-autosave", *options], cwd=repository, capture_output=True)
        saved = json.loads(max(repository.glob(".benchmarks/*/*.json")).read_text())
        stats.append({each["name"]: each["stats"] for each in saved["benchmarks"]})
    base, head = stats
    changes = {name: {key: head[name][key] / base[name][key] - 1 for key in ("min", "median")} for name in base}
    return {"changes": changes, "failed": bool(done.returncode)}


def run_asv_compare(repository):
    """asv's own way, with as many samples as fit into the time. It judges by a U test and a least factor."""
    variables = {**os.environ, "ASV_PYTHONPATH": str(repository), "HOME": str(repository.parent)}
    call = partial(subprocess.run, cwd=repository, env=variables, capture_output=True, text=True, check=True)
    call(["asv", "machine", "--yes"])
    commits = call(["git", "rev-parse", "HEAD~", "HEAD"]).stdout.split()
    for sha in commits:
        call(["git", "checkout", "--quiet", sha])
        call([*ASV, f"--set-commit-hash={sha}", "--record-samples", "-a", "rounds=4", "-a", "repeat=30"])
    table = call(["asv", "compare", "--factor=1.01", *commits]).stdout
    return {"flagged": [line for line in table.splitlines() if line.startswith("| +")]}


def run_jmh_errors(repository):
    """JMH compares nothing itself. Its users look whether the two scores, each with its error, are apart."""
    ranges = []
    for version in ("HEAD~", "-"):
        subprocess.run(["git", "checkout", "--quiet", version], cwd=repository, check=True)
        subprocess.run(JAVAC, shell=True, cwd=repository, check=True)
        options = ["-f", "2", "-wi", "3", "-w", "400ms", "-i", "5", "-r", "400ms", "-rf", "json"]
        subprocess.run([*JMH, *options], cwd=repository, check=True, capture_output=True)
        scores = json.loads((repository / "jmh-result.json").read_text())
        ranges.append({each["benchmark"]: each["primaryMetric"]["scoreConfidence"] for each in scores})
    base, head = ranges  # of throughput
    return {"flagged": [name for name in base if head[name][1] < base[name][0]]}


def run_twice(tool, repository):
    """One plain run of each side. `vitest bench --compare` shows their ratio, and the other two compare nothing."""
    setup, command = NODE[tool]
    subprocess.run(setup, shell=True, cwd=repository, check=True)
    medians = []
    for version in ("HEAD~", "-"):
        subprocess.run(["git", "checkout", "--quiet", version], cwd=repository, check=True)
        subprocess.run([*command, "--outputJson=own.json"], cwd=repository, check=True, capture_output=True)
        medians.append({each.name: each.median for each in load(repository / "own.json").benchmarks})
    base, head = medians
    return {"changes": {name: {"median": head[name] / base[name] - 1} for name in base}}


def run_google_compare(repository):
    """What its compare.py works out: a U test of nine repetitions at 5%. Here the median must also rise by 1%."""
    from scipy.stats import mannwhitneyu

    runs = []
    for version in ("HEAD~", "-"):
        subprocess.run(["git", "checkout", "--quiet", version], cwd=repository, check=True)
        subprocess.run(SUITE, shell=True, cwd=repository, check=True)
        options = ["--benchmark_repetitions=9", "--benchmark_min_time=0.15s", "--benchmark_out=own.json"]
        subprocess.run(["./work", *options], cwd=repository, check=True, capture_output=True)
        runs.append({each.name: each for each in load(repository / "own.json").benchmarks if each.metric == "time"})
    base, head = runs
    slower = (name for name in base if head[name].median > 1.01 * base[name].median)
    return {"flagged": [name for name in slower if mannwhitneyu(base[name].samples, head[name].samples).pvalue < 0.05]}


def run_criterion_baseline(repository):
    """criterion's own way: each run is compared with the one before."""
    variables = {**os.environ, "CARGO_PROFILE_BENCH_DEBUG": "1", "CARGO_PROFILE_BENCH_STRIP": "none"}  # as under `run`
    call = partial(subprocess.run, shell=True, cwd=repository, env=variables, capture_output=True, check=True)
    call(CARGO)
    for version in ("HEAD~", "-"):
        call(f"git checkout --quiet {version}")
        output = call("cargo bench -- --warm-up-time=0.5 --measurement-time=1.7 --nresamples=10000", text=True).stdout
    reports = re.findall(r"^(\w+) +time:(.*(?:\n .*)*)", output, re.MULTILINE)
    return {"flagged": [name for name, report in reports if "Performance has regressed" in report]}


def run_benchstat(repository):
    """Ten runs of each side in turns, as its manual advises. Here the median must also rise by 1%."""
    call = partial(subprocess.run, shell=True, cwd=repository, capture_output=True, text=True, check=True)
    call("git checkout -q HEAD~ && go test -c -o ../base && git checkout -q - && go test -c -o ../head")
    for side in ("base", "head") * 10:
        call(f"../{side} -test.run NONE -test.bench . -test.benchtime 100ms >> ../{side}.txt")
    table = call(f"go run {BENCHSTAT} ../base.txt ../head.txt").stdout
    changes = re.findall(r"^(Work/\w+).* \+([\d.]+)% \(p=", table, re.MULTILINE)
    return {"flagged": [name for name, percent in changes if float(percent) > 1]}


OWN_WAYS = {"pytest-compare-fail": run_compare_fail, "asv-compare": run_asv_compare, "jmh-errors": run_jmh_errors}
OWN_WAYS |= {"google-benchmark-compare": run_google_compare, "criterion-baseline": run_criterion_baseline}
OWN_WAYS |= {"go-benchstat": run_benchstat}
OWN_WAYS |= {f"{tool}-twice": partial(run_twice, tool) for tool in NODE}


def main(folder, method, trials, percent="0"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    project, arguments = METHODS[method]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number in range(int(trials)):
        path = Path(folder, f"{method}-{percent}-{number}.json").resolve()
        if path.exists():
            continue
        with tempfile.TemporaryDirectory() as scratch, nullcontext() if "count" in method else busy_neighbour():
            repository, started = Path(scratch, "work"), time.monotonic()
            slowed = create(repository, project, number, int(percent), in_function=method.startswith("pytest-10s"))
            words = [word.replace(KIND, KINDS[number % len(KINDS)]) for word in arguments]
            result = run_benchwarden(repository, words, path.with_suffix("")) if words else OWN_WAYS[method](repository)
        trial = {"method": method, "percent": int(percent), "slowed": slowed, "seconds": time.monotonic() - started}
        path.write_text(json.dumps(trial | result))
        print(f"{path.stem}: {trial['seconds']:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
