"""The benchmarks of Go, Cargo and CMake projects."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from bot.action.init.project import Project, Recipe, WorkflowStep, array, place

_LINKS = re.compile(r"target_link_libraries\s{0,9}\(\s{0,80}([^\s()]{1,200})([^()]{0,2000})\)", re.IGNORECASE)
_LIBRARY = re.compile(r"(?<!\S)(benchmark::)?benchmark(_main)?(?!\S)")
_OPTION = re.compile(r"^[ \t]{0,80}\w{0,40}option\s{0,9}\(\s{0,80}(\w{1,200})", re.IGNORECASE | re.MULTILINE)


def go(project: Project) -> Iterator[Recipe]:
    counts = project.search(r"_test\.go$", r"^func Benchmark\w*\(\w* ?\*testing\.B\)")
    for folder, files in project.by_owner(counts, "go.mod").items():
        command = "go test -run '^$' -bench . -benchmem"
        yield Recipe(
            "go",
            f"Go benchmarks in {place(files)}",
            f"{command} -count 10 ./... > {{out}}",
            harness_command=f"{command} ./...",
            folder=folder,
            # go.mod names the oldest Go that works, which is seldom the one in use.
            toolchain=(WorkflowStep("actions/setup-go", {"go-version": "stable"}),),
            size=sum(counts[file] for file in files),
            guesses=() if folder / "go.mod" in project.files else ("There is no go.mod. Run `go mod init`.",),
        )


def cargo(project: Project) -> Iterator[Recipe]:
    counts = project.search(r"\.rs$", r"\bcriterion_group!|\.bench_(function|with_input)\(")
    for folder, files in project.by_owner(counts, "Cargo.toml").items():
        manifest = project.toml(folder / "Cargo.toml")
        if "criterion" not in project.text(folder / "Cargo.toml"):
            continue
        # Without the features that it requires, Cargo skips a benchmark in silence.
        features = sorted({str(name) for each in array(manifest, "bench") for name in array(each, "required-features")})
        command = shlex.join(["cargo", "bench", *(["--features", ",".join(features)] if features else [])])
        yield Recipe(
            "criterion",
            f"criterion benchmarks in {place(files)}",
            f"CRITERION_HOME={{out}} {command}",
            harness_command=command,
            folder=folder,
            size=sum(counts[file] for file in files),
        )
    for folder, files in project.by_owner(project.search(r"\.rs$", r"^ *#\[bench\]"), "Cargo.toml").items():
        yield Recipe(
            "libtest",
            f"#[bench] functions in {place(files)}",
            "cargo +nightly bench > {out} 2>&1",
            setup="cargo +nightly bench --no-run",
            folder=folder,
            toolchain=(WorkflowStep(run="rustup toolchain install nightly --profile minimal"),),
        )


def google_benchmark(project: Project) -> Iterator[Recipe]:
    counts = project.search(r"\.(cc|cpp|cxx)$", r"^ *BENCHMARK(_F|_CAPTURE|_TEMPLATE\w*|_REGISTER_F)?\((?!\")")
    lists = [path for path in project.files if path.name == "CMakeLists.txt"]
    if not counts or not lists:
        return
    folder = min(lists, key=lambda path: len(path.parts)).parent
    cmake = re.sub("#.*", "", "\n".join(map(project.text, lists)))
    targets = [name for name, libraries in _LINKS.findall(cmake) if _LIBRARY.search(libraries) and "$" not in name]
    target = targets[0] if targets else _likely_target(list(counts))
    switches = [
        f"-D{name}=ON"
        for name in dict.fromkeys(_OPTION.findall(cmake))
        if "BENCH" in name.upper() and not re.search("^BENCHMARK_|DISABLE|SKIP|(^|_)NO_", name.upper())
    ]
    configure = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release"
    program = shlex.quote(f"build/bin/{target}")
    installed = re.search(r"find_package\s{0,9}\(\s{0,80}benchmark\b", cmake, re.IGNORECASE)
    guesses = [] if targets else [f"The name of the CMake target, {target}, is a guess."]
    if others := [name for name in dict.fromkeys(targets) if name != target]:
        guesses.append(f"It runs only {target}. Add a step for each of the others: {', '.join(others)}.")
    yield Recipe(
        "google-benchmark",
        f"Google Benchmark in {place(counts)}, built with CMake",
        f"{program} --benchmark_repetitions=10 --benchmark_out={{out}}",
        harness_command=program,
        setup=" ".join([configure, '-DCMAKE_RUNTIME_OUTPUT_DIRECTORY="$PWD/build/bin"', *switches])
        + f' && cmake --build build --parallel "$(nproc)" --target {shlex.quote(target)}',
        folder=folder,
        toolchain=(WorkflowStep(run="sudo apt-get update && sudo apt-get install --yes libbenchmark-dev"),)
        if installed
        else (),
        size=sum(counts.values()),
        guesses=tuple(guesses),
    )


def _likely_target(sources: list[PurePosixPath]) -> str:
    return sources[0].stem if len(sources) == 1 else "benchmarks"
