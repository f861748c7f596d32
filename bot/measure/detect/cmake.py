"""Google Benchmark in a CMake project. Only CMake knows which programs there are, so it is asked."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from bot.measure.detect.project import Project, Recipe, WorkflowStep, place
from bot.measure.process.launcher import Command, CommandError, Launcher
from bot.measure.workspace.checkout import check_out, scratch_root
from bot.model import InputError

BUILD = "build-benchmarks"  # some projects keep sources in `build`
TIMEOUT = 600  # seconds
_CASE = r"^ *BENCHMARK(?:_F|_CAPTURE|_TEMPLATE\w*|_REGISTER_F)?\((?!\")|\bRegisterBenchmark\("
_OPTION = re.compile(r"^[ \t]{0,80}\w{0,40}option\s{0,9}\(\s{0,80}(\w{1,200})[\s)]", re.IGNORECASE | re.MULTILINE)
_SWITCHED_OFF = re.compile(r"^(\w+):BOOL=(?:OFF|FALSE|NO|0|)$", re.IGNORECASE | re.MULTILINE)
_NOT_A_SWITCH = re.compile(r"^BENCHMARK_|DISABLE|SKIP|(^|_)NO_|SYSTEM|EXTERNAL|INSTALL", re.IGNORECASE)


def google_benchmark(project: Project) -> Iterator[Recipe]:
    counts = project.search(r"\.(cc|cpp|cxx)$", _CASE)
    lists = [path for path in project.files if path.name == "CMakeLists.txt" or path.suffix == ".cmake"]
    above = {folder for path in counts for folder in path.parents}
    tops = [path.parent for path in lists if path.suffix == ".txt" and path.parent in above]
    if not tops:
        return
    cmake = re.sub("#.*", "", "\n".join(map(project.text, lists)))
    installed = re.search(r"find_package\s{0,9}\(\s{0,80}benchmark\b", cmake, re.IGNORECASE)
    library = WorkflowStep(run="sudo apt-get update && sudo apt-get install --yes libbenchmark-dev")
    recipe = Recipe(
        "google-benchmark",
        f"Google Benchmark in {place(counts)}, built with CMake",
        "",
        harness_command="",
        folder=min(tops, key=lambda path: len(path.parts)),
        toolchain=(library,) if installed else (),
        size=sum(counts.values()),
    )
    yield replace(recipe, ask=partial(_ask, project, recipe, counts, _OPTION.findall(cmake)))


def _ask(project: Project, recipe: Recipe, counts: Mapping[PurePosixPath, int], options: list[str]) -> Recipe:
    """Configures a copy, since CMake may write among the sources."""
    with TemporaryDirectory(prefix="benchwarden-", dir=scratch_root()) as scratch:
        copy = Path(scratch).resolve() / project.root.name
        check_out(project.root, None, copy, without=copy)
        sources = {copy / path: count for path, count in counts.items()}
        with Launcher(copy / recipe.folder, log=Path(scratch, "log"), timeout=TIMEOUT) as launcher:
            configure, programs = _search(launcher, copy / recipe.folder, sources, options)
    (_, target, program), *others = sorted(programs, key=lambda each: (-each[0], each[1]))
    return replace(
        recipe,
        command=f"{shlex.quote(program)} --benchmark_repetitions=10 --benchmark_out={{out}}",
        harness_command=shlex.quote(program),
        setup=f'{shlex.join(configure)} && cmake --build {BUILD} --parallel "$(getconf _NPROCESSORS_ONLN)" '
        f"--target {shlex.quote(target)}",
        guesses=(f"It runs only {target}, and not {', '.join(each[1] for each in others)}.",) if others else (),
        ask=None,
    )


def _search(
    launcher: Launcher, source: Path, sources: Mapping[Path, int], options: list[str]
) -> tuple[list[str], list[tuple[int, str, str]]]:
    """Switches on what is named after benchmarks. Tests go off, since they need more, unless benchmarks need them."""
    build, failure = source / BUILD, None
    (build / ".cmake/api/v1/query").mkdir(parents=True, exist_ok=True)
    (build / ".cmake/api/v1/query/codemodel-v2").touch()
    for tests in ("OFF", "OFF", "ON"):  # the second time with the options that only the cache shows
        usable = [name for name in dict.fromkeys(options) if not _NOT_A_SWITCH.search(name)]
        switches = {name: tests for name in usable if re.search(r"(^|_)TEST(S|ING)?$", name, re.IGNORECASE)}
        switches |= {name: "ON" for name in usable if re.search("BENCH(MARK)?(S|ING)?$|PERF(_TESTS)?$", name.upper())}
        configure = ["cmake", "-S", ".", "-B", BUILD, "-DCMAKE_BUILD_TYPE=Release"]
        configure += [f"-D{name}={value}" for name, value in switches.items()]
        try:
            launcher.run(Command(configure, os.environ, "CMake"))
        except CommandError as error:
            failure = failure or error
        else:
            if programs := list(_programs(source, sources)):
                return configure, programs
        if (cache := build / "CMakeCache.txt").exists():
            options = [*options, *_SWITCHED_OFF.findall(cache.read_text(errors="replace"))]
            cache.unlink()
    if failure:
        raise InputError(f"The project could not be configured. Install what it lacks, or its submodules. {failure}")
    raise InputError(f"CMake has no program that is built from {next(iter(sources)).name}. It may need an option.")


def _programs(source: Path, sources: Mapping[Path, int]) -> Iterator[tuple[int, str, str]]:
    """From CMake's file API: each program's number of benchmarks, its target and its path."""
    for reply in (source / BUILD / ".cmake/api/v1/reply").glob("target-*.json"):
        target = json.loads(reply.read_bytes())
        count = sum(sources.get(source / each["path"], 0) for each in target.get("sources", ()))
        if count and target["type"] == "EXECUTABLE":
            yield count, target["name"], f"./{os.path.relpath(source / BUILD / target['artifacts'][0]['path'], source)}"
