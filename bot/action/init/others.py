"""The benchmark tools of Node, Java and .NET. They write result files, which Benchwarden reads."""

import re
import shlex
from collections.abc import Iterator

from bot.action.init.project import Project, Recipe, WorkflowStep, place

_INSTALLS = {
    "pnpm-lock.yaml": "npx --yes pnpm install --frozen-lockfile",
    "yarn.lock": "npx --yes corepack yarn install",
    "package-lock.json": "npm ci",
}


def node(project: Project) -> Iterator[Recipe]:
    for path in project.search(r"(^|/)package\.json$", '"(vitest|benchmark)" *:'):
        folder, package = path.parent, project.text(path)
        benches = [
            each for each in project.files if folder in each.parents and re.search(r"\.bench(mark)?\.", each.name)
        ]
        vitest = re.search(r'"vitest" *: *"\D{0,9}(\d*)', package)
        script = re.search(r'"(bench(?:marks?)?)" *: *"[a-z]+ ', package)  # a command, where a version has no space
        if vitest and benches:
            flags = "--outputJson " if vitest[1] and int(vitest[1]) < 5 else "--reporter=json --outputFile="
            tool, found, command = "vitest", place(benches), f"npx vitest bench --run {flags}{{out}}"
        elif script and re.search(r'"benchmark" *: *"\W?\d', package):
            tool, found, command = "benchmark.js", f"the script `{script[1]}`", f"npm run {script[1]} > {{out}}"
        else:
            continue
        locks = (name for name in _INSTALLS for each in (folder, *folder.parents) if each / name in project.files)
        yield Recipe(
            tool,
            f"{tool} benchmarks in {found}",
            command,
            setup=f"{_INSTALLS.get(next(locks, ''), 'npm install')} && npm run build --if-present",
            folder=folder,
            toolchain=(WorkflowStep("actions/setup-node", {"node-version": "lts/*"}),),
        )


def jmh(project: Project) -> Iterator[Recipe]:
    for path in project.search(r"(^|/)pom\.xml$", "<artifactId>jmh-core<"):
        jar = shlex.quote(str(path.parent / "target/benchmarks.jar"))
        yield Recipe(
            "jmh",
            f"JMH, by {path}",
            f"java -jar {jar} -rf json -rff {{out}}",
            setup="mvn --batch-mode package -DskipTests",
            slow=True,
            guesses=(f"The name {jar} is a guess.",),
        )
    for path in project.search(r"(^|/)build\.gradle(\.kts)?$", r"me\.champeau\.(gradle\.)?jmh"):
        yield Recipe(
            "jmh",
            f"JMH, by {path}",
            f"./gradlew jmh && cp {shlex.quote(str(path.parent / 'build/results/jmh/results.json'))} {{out}}",
            slow=True,
            guesses=(f'{path} must set `jmh {{ resultFormat = "JSON" }}`.',),
        )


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
