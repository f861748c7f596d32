"""The benchmarks of Go, Cargo, Java and .NET projects."""

import re
import shlex
from collections.abc import Iterator
from html import escape
from pathlib import PurePosixPath

from bot.measure.detect.existing_commands import ExistingCommands, values
from bot.measure.detect.project import Project, Recipe, WorkflowStep, array, place, table

MAVEN = "mvn --batch-mode --quiet -DskipTests -Dmaven.javadoc.skip"
CLASS_PATH = "target/class-path.txt"
_BOTH = (
    "<project><modelVersion>4.0.0</modelVersion><groupId>both</groupId><artifactId>both</artifactId><version>1</version>"
    "<packaging>pom</packaging><modules><module>pom.xml</module><module>{}</module></modules></project>"
)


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
    usual = values(ExistingCommands(project).arguments("cargo (?:codspeed build|bench)"), "--features", "-F")
    features |= table(manifest, "features").keys() & set(re.split("[ ,]", ",".join(usual))) - {"codspeed"}
    return [*options, *(["--features", ",".join(sorted(features))] if features else [])]


def jmh(project: Project) -> Iterator[Recipe]:
    counts = project.search(r"\.(java|kt|scala)$", r"^\s{0,80}@Benchmark\b")
    for folder, files in project.by_owner(counts, "pom.xml", "build.gradle", "build.gradle.kts").items():
        if folder / "pom.xml" in project.files:
            setup, command = _maven(project, folder)
        else:
            gradle = "./gradlew" if PurePosixPath("gradlew") in project.files else "gradle"
            setup = shlex.join([gradle, "--no-daemon", ":".join(["", *folder.parts, "jmhJar"])])
            command = f"java -jar {shlex.quote(str(folder / 'build/libs'))}/*-jmh.jar"
        yield Recipe(
            "jmh",
            f"JMH benchmarks in {place(files)}",
            f"{command} -rf json -rff {{out}}",
            harness_command=command,
            setup=setup,
            size=sum(counts[file] for file in files),
        )


def _maven(project: Project, folder: PurePosixPath) -> tuple[str, str]:
    """Maven is asked for the class path, since a project need not build a jar with everything in it."""
    setup = f"{MAVEN} package dependency:build-classpath -Dmdep.outputFile={CLASS_PATH}"
    classes = [folder / "target/classes", folder / "target/test-classes"]
    top, module = project.text(PurePosixPath("pom.xml")), f"<module>{folder.parts[0]}" if folder.parts else ""
    if module and module in top:
        profiles = (each for each in top.split("<profile>")[1:] if module in each.partition("</profile>")[0])
        profile = re.findall(r"<id>([\w.-]+)<", next(profiles, ""))[:1]
        setup += " " + shlex.join(["-pl", str(folder), "-am", *(f"-P{name}" for name in profile)])
    elif module and top:
        # One build of both lets the benchmarks find the project, which would otherwise have to be installed.
        both = _BOTH.format(escape(str(folder)))
        setup = f"echo {shlex.quote(both)} > both.xml && {setup} -f both.xml"
        classes.insert(0, PurePosixPath("target/classes"))  # they may name a release of it
    elif module:
        setup += f" -f {shlex.quote(str(folder))}"
    path = f'{shlex.quote(":".join(map(str, classes)))}:"$(cat {shlex.quote(str(folder / CLASS_PATH))})"'
    return setup, f"java -cp {path} org.openjdk.jmh.Main"


def benchmark_dotnet(project: Project) -> Iterator[Recipe]:
    for path in project.search(r"\.[cf]sproj$", '"BenchmarkDotNet"'):
        yield Recipe(
            "benchmarkdotnet",
            f"BenchmarkDotNet, by {path}",
            f"dotnet run -c Release --project {shlex.quote(str(path))} -- --filter '*' --exporters fulljson && "
            "mkdir {out} && cp BenchmarkDotNet.Artifacts/results/*.json {out}",
            slow=True,
            guesses=("The program must hand its arguments to BenchmarkDotNet.",),
        )
