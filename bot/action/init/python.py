"""Python's benchmark tools, and how a project installs: with pip, uv or Poetry."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from bot.action.init.project import Project, Recipe, WorkflowStep, place, table

PACKAGE_FILES = ("pyproject.toml", "setup.py")
VERSION = "3.13"
MAX_LISTED = 5  # files on the command line
_TAKES_FIXTURE = r"^[ \t]*(?:async )?def (?:test|bench_)\w*\((?:[^()]|\([^()]{0,100}\)){0,500}\bbenchmark\b"


def pytest(project: Project) -> Iterator[Recipe]:
    counts = project.search(r"\.py$", _TAKES_FIXTURE)
    for folder, files in _by_package(project, counts).items():
        installer, setup, toolchain = _environment(project, folder, "pytest-benchmark", files)
        command = f".venv/bin/pytest {shlex.join(_targets([file.relative_to(folder) for file in files]))}"
        yield Recipe(
            "pytest",
            f"pytest benchmarks in {place(files)}, installed with {installer}",
            f"{command} --benchmark-enable --benchmark-only --benchmark-json {{out}}",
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
        targets = {posixpath.commonpath(targets) or "."}
    # pytest passes over other names in a folder, even if they are also given by themselves.
    others = [file for file in files if file not in collected]
    if any(PurePosixPath(target) in file.parents for target in targets for file in others):
        return sorted(map(str, files))
    return sorted([*targets, *map(str, others)])


def _by_package(project: Project, files: Iterable[PurePosixPath]) -> dict[PurePosixPath, list[PurePosixPath]]:
    """A pyproject.toml that only holds a tool's settings gives way to a package above it."""
    groups: dict[PurePosixPath, list[PurePosixPath]] = {}
    for folder, owned in project.by_owner(files, *PACKAGE_FILES).items():
        package = next((each for each in (folder, *folder.parents) if _is_package(project, each)), folder)
        groups.setdefault(package, []).extend(owned)
    return groups


def _is_package(project: Project, folder: PurePosixPath) -> bool:
    settings = project.toml(folder / "pyproject.toml")
    declared = settings.keys() & {"project", "build-system"} or "poetry" in table(settings, "tool")
    return bool(declared) or folder / "setup.py" in project.files


def pyperf(project: Project) -> Iterator[Recipe]:
    for folder, files in _by_package(project, project.search(r"\.py$", r"^ *(import|from) pyperf\b")).items():
        installer, setup, toolchain = _environment(project, folder, "pyperf", files)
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
        _, setup, toolchain = _environment(project, folder, "asv", [])
        results = re.search(r'^\s{0,20}"results_dir" *: *"([^"]+)"', project.text(config), re.MULTILINE)
        own = config.relative_to(folder)
        yield Recipe(
            "asv",
            f"asv benchmarks, by {config}",
            f".venv/bin/asv machine --yes && .venv/bin/asv run --config {shlex.quote(str(own))} --python same "
            '--record-samples --set-commit-hash "$(git rev-parse HEAD)" && '
            f"cp -r {shlex.quote(str(own.parent / (results[1] if results else 'results')))} {{out}}",
            setup=setup,
            folder=folder,
            toolchain=toolchain,
            slow=True,
        )


def _environment(
    project: Project, folder: PurePosixPath, tool: str, benchmarks: Sequence[PurePosixPath]
) -> tuple[str, str, tuple[WorkflowStep, ...]]:
    """The installer's name, a set-up that makes .venv with the project and `tool` in it, and the steps before that."""
    settings = project.toml(folder / "pyproject.toml")
    optional = table(settings, "project", "optional-dependencies")
    extra = _best(optional, tool)
    group = _best(table(settings, "dependency-groups") | table(settings, "tool", "poetry", "group"), tool)
    extras = sorted(optional.keys() & _imported(project, benchmarks) | ({extra} if extra and not group else set()))
    python = WorkflowStep("actions/setup-python", _version(project, folder, settings))

    if any(each / "uv.lock" in project.files for each in (folder, *folder.parents)):
        choice = [f"--group={group}"] * bool(group) + [f"--extra={name}" for name in extras]
        # In a workspace, uv would put the environment at the top.
        here = "" if folder / "uv.lock" in project.files else 'UV_PROJECT_ENVIRONMENT="$PWD/.venv" '
        sync = shlex.join(["uv", "sync", "--frozen", *choice])
        return "uv", f"{here}{sync} && uv pip install {tool}", (python, WorkflowStep(run="pipx install uv"))
    if "poetry" in table(settings, "tool") or folder / "poetry.lock" in project.files:
        choice = [f"--with={group}"] * bool(group) + [f"--extras={name}" for name in extras]
        install = shlex.join(["poetry", "install", *choice])  # Poetry uses a .venv that it finds
        setup = f"python -m venv .venv && {install} && .venv/bin/pip install {tool}"
        return "Poetry", setup, (python, WorkflowStep(run="pipx install poetry"))

    # Editable, since pytest often imports the package from the source folder, which must then have what is compiled.
    packaged = _is_package(project, folder)
    wanted = ["-e", f".[{','.join(extras)}]" if extras else "."] if packaged else []
    steps = ["python -m venv .venv"]
    if group:
        steps.append(".venv/bin/pip install 'pip>=25.1'")  # for --group
        wanted += ["--group", group]
    listed = {
        str(path.relative_to(folder)): project.text(path)
        for path in project.files
        if folder in path.parents and re.search(r"requirements[^/]{0,255}+(/[^/]{0,255}+)?(?<=\.txt)$", str(path))
    }
    files = ["requirements.txt"] if not packaged and "requirements.txt" in listed else []
    files += filter(None, [None if extra or group else _best(listed, tool)])
    wanted += [word for name in dict.fromkeys(files) for word in ("-r", name)]
    steps.append(f".venv/bin/pip install {shlex.join([*wanted, tool])}")
    return "pip", " && ".join(steps), (python,)


def _imported(project: Project, files: Sequence[PurePosixPath]) -> set[str]:
    """The words of the files' imports. An extra is often named after the module that needs it."""
    lines = (
        line for file in files for line in project.text(file).splitlines() if line.startswith(("import ", "from "))
    )
    return {word for line in lines for word in re.findall(r"\w+", line)}


def _best(choices: Mapping[str, Any], tool: str) -> str | None:
    """The list of requirements that is most likely to have what the benchmarks import."""
    texts = {name: str(content).lower().replace("_", "-") for name, content in choices.items()}
    # pytest-codspeed has the same fixture.
    needles = (tool, "pytest-codspeed", "pytest") if tool == "pytest-benchmark" else (tool,)
    for needle in needles:
        if names := [name for name, text in texts.items() if needle in text]:
            return min(names, key=lambda name: ("bench" not in name, "test" not in name, len(name)))
    return None


def _version(project: Project, folder: PurePosixPath, settings: Mapping[str, Any]) -> dict[str, str]:
    if folder / ".python-version" in project.files:
        return {"python-version-file": str(folder / ".python-version")}
    for_poetry = table(settings, "tool", "poetry", "dependencies").get("python", "")
    required = str(table(settings, "project").get("requires-python", for_poetry)).replace(" ", "")
    if re.search(r"(^|<=?|==|~=?)3\.|(>=?|\^)3\.(1[4-9]|[2-9]\d)", required):  # it may rule out VERSION
        return {"python-version-file": str(folder / "pyproject.toml")}
    return {"python-version": VERSION}
