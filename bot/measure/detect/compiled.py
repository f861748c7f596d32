"""The benchmarks of Go and Cargo projects."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from bot.measure.detect.habits import Habits, values
from bot.measure.detect.project import Project, Recipe, WorkflowStep, array, place, table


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
        if "criterion" not in project.text(folder / "Cargo.toml"):
            continue
        command = shlex.join(["cargo", "bench", *_cargo_options(project, folder, files)])
        yield Recipe(
            "criterion",
            f"criterion benchmarks in {place(files)}",
            f"CRITERION_HOME={{out}} {command}",
            harness_command=command,
            setup=f"{command} --no-run",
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


def _cargo_options(project: Project, folder: PurePosixPath, files: list[PurePosixPath]) -> list[str]:
    manifest = project.toml(folder / "Cargo.toml")
    targets = {str(table(each).get("name")): table(each) for each in array(manifest, "bench")}
    options = []
    # Benchmarks for another tool may not even build, as those that need a nightly compiler.
    others = project.search(rf"^{re.escape(f'{folder}/'.removeprefix('./'))}.*\.rs$", r"^ *#\[bench\]|\b(iai|gungraun)")
    if others:
        own = {name for file in files for name in (file.stem, file.parent.name, str(file.relative_to(folder)))}
        targets = {name: each for name, each in targets.items() if name in own or str(each.get("path")) in own}
        options += [f"--bench={name}" for name in targets]
    # Without the features that it requires, Cargo skips a benchmark in silence.
    features = {str(name) for each in targets.values() for name in array(each, "required-features")}
    usual = values(Habits(project).arguments("cargo (?:codspeed build|bench)"), "--features", "-F")
    features |= table(manifest, "features").keys() & set(re.split("[ ,]", ",".join(usual))) - {"codspeed"}
    return [*options, *(["--features", ",".join(sorted(features))] if features else [])]
