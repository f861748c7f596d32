"""Python's benchmark tools."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from bot.measure.detect.existing_commands import ExistingCommands
from bot.measure.detect.project import Project, Recipe, place
from bot.measure.detect.python_install import environment, is_package, needs_wheel

MAX_LISTED = 40  # files on the command line
PYTEST_SETTINGS = ("pyproject.toml", "pytest.ini", "pytest.toml", "setup.cfg")
# With these in its settings, pytest doesn't start without the plugin.
PLUGINS = {"pytest-cov": "--cov", "pytest-xdist": "--numprocesses|-n[ =]?auto", "pytest-asyncio": "asyncio_mode"}
_TAKES_FIXTURE = (
    r"^[ \t]*(?:async )?def (?:test|bench_)\w*\((?:[^()]|\([^()]{0,100}\)){0,500}\b(?:codspeed_)?benchmark\b"
)
_MARKED = r"^[ \t]*(?:@|pytestmark\b.{0,200})pytest\.mark\.(?:codspeed_)?benchmark\b"


def pytest(project: Project) -> Iterator[Recipe]:
    with_fixture = project.search(r"\.py$", _TAKES_FIXTURE)
    counts = project.search(r"\.py$", _MARKED) | with_fixture
    for folder, owned in _by_package(project, sorted(counts)).items():
        usual = ExistingCommands(project).arguments("pytest")
        named = {folder / word for word in usual if not word.startswith("-")}
        files = [file for file in owned if named & {file, *file.parents}] or owned
        # Only pytest-codspeed measures a test that has the mark and not the fixture.
        codspeed = "--codspeed" in usual or with_fixture.keys().isdisjoint(files)
        codspeed = codspeed or any("codspeed" in project.text(file) for file in files)
        tool = "pytest-codspeed" if codspeed else "pytest-benchmark"
        settings = "".join(re.sub("#.*", "", project.text(folder / name)) for name in PYTEST_SETTINGS)
        plugins = [name for name, sign in PLUGINS.items() if re.search(sign, settings)]
        installer, setup, toolchain = environment(project, folder, tool, files, plugins)
        options = ["--import-mode=append"] * needs_wheel(project, folder)  # or the unbuilt source would be imported
        options += ["--override-ini=addopts="] * ("no:benchmark" in settings)  # those are for the other tests
        command = shlex.join([".venv/bin/pytest", *options, *_targets([file.relative_to(folder) for file in files])])
        results = "--benchmark-enable --benchmark-only --benchmark-json {out}"
        yield Recipe(
            "pytest",
            f"pytest benchmarks in {place(files)}, installed with {installer}",
            f"{command} {'--codspeed && cp -r .codspeed {out}' if codspeed else results}",
            harness_command=command,
            setup=setup,
            folder=folder,
            toolchain=toolchain,
            size=sum(counts[file] for file in files),
        )


def _targets(files: Sequence[PurePosixPath]) -> list[str]:
    """A folder where possible, so that a later file in it is measured too."""
    collected = [file for file in files if file.name.startswith("test_") or file.stem.endswith("_test")]
    targets = {
        str(next((each for each in reversed(file.parents) if re.search("bench|perf", each.name)), file))
        for file in collected
    }
    if len(targets) > MAX_LISTED:
        targets = {str(file.parent) for file in collected}
    # pytest passes over other names in a folder, even if they are also given by themselves.
    others = [file for file in files if file not in collected]
    if any(PurePosixPath(target) in file.parents for target in targets for file in others):
        return sorted(map(str, files))
    return sorted([*targets, *map(str, others)])


def _by_package(project: Project, files: Iterable[PurePosixPath]) -> dict[PurePosixPath, list[PurePosixPath]]:
    """A pyproject.toml that only holds a tool's settings gives way to a package above it."""
    groups: dict[PurePosixPath, list[PurePosixPath]] = {}
    for folder, owned in project.by_owner(files, "pyproject.toml", "setup.py").items():
        package = next((each for each in (folder, *folder.parents) if is_package(project, each)), folder)
        groups.setdefault(package, []).extend(owned)
    return groups


def pyperf(project: Project) -> Iterator[Recipe]:
    for folder, files in _by_package(project, project.search(r"\.py$", r"^ *(import|from) pyperf\b")).items():
        installer, setup, toolchain = environment(project, folder, "pyperf", files)
        script = files[0].relative_to(folder)
        yield Recipe(
            "pyperf",
            f"pyperf benchmarks in {place(files)}, installed with {installer}",
            f".venv/bin/python {shlex.quote(str(script))} --processes 1 --output {{out}}",
            setup=setup,
            folder=folder,
            toolchain=toolchain,
            guesses=(f"It runs only {script}. Choose the script that matters most.",) if files[1:] else (),
        )


def asv(project: Project) -> Iterator[Recipe]:
    for folder, (config, *_) in _by_package(project, project.search(r"asv\.conf\.jsonc?$", "{")).items():
        settings = dict(re.findall(r'^\s{0,20}"(\w+_dir)" *: *"([^"]+)"', project.text(config), re.MULTILINE))
        suite = config.parent / settings.get("benchmark_dir", "benchmarks")
        counts = project.search(rf"^{re.escape(str(suite))}/.*\.py$", r"^\s{0,80}def time_")
        installer, setup, toolchain = environment(project, folder, "asv", list(counts))
        own = config.relative_to(folder)
        command = shlex.join([".venv/bin/asv", "run", "--python=same", *[f"--config={own}"] * bool(own.parent.parts)])
        yield Recipe(
            "asv",
            f"asv benchmarks, by {config}, installed with {installer}",
            f'.venv/bin/asv machine --yes && {command} --record-samples --set-commit-hash "$(git rev-parse HEAD)" && '
            f"cp -r {shlex.quote(str(own.parent / settings.get('results_dir', 'results')))} {{out}}",
            harness_command=command,
            setup=setup,
            folder=folder,
            toolchain=toolchain,
            size=sum(counts.values()),
        )
