"""The benchmark tools of Java and .NET."""

import re
import shlex
from collections.abc import Iterator
from html import escape
from pathlib import PurePosixPath

from bot.measure.detect.project import Project, Recipe, place

MAVEN = "mvn --batch-mode --quiet -DskipTests -Dmaven.javadoc.skip"
CLASS_PATH = "target/class-path.txt"
_BOTH = (
    "<project><modelVersion>4.0.0</modelVersion><groupId>both</groupId><artifactId>both</artifactId><version>1</version>"
    "<packaging>pom</packaging><modules><module>pom.xml</module><module>{}</module></modules></project>"
)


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
