"""How to install a Python project with what its benchmarks need: with pip, uv or Poetry."""

import re
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from bot.measure.detect.existing_commands import ExistingCommands, values
from bot.measure.detect.project import Project, WorkflowStep, table

VERSION = "3.13"
INSTALLS = r"pip3? install|uv (?:sync|run)|poetry install"
_IMPORT = re.compile(r"^[ \t]*(?:from|import) ([\w.]+)", re.MULTILINE)
_REQUIREMENT = re.compile(r"([A-Za-z][\w.-]*)(\[[\w,-]+\])?([<>=~!]=?[\w.*,<>=!]+)?")
_INSTALLERS = {"pip", "uv", "tox", "tox-uv", "nox", "poetry", "wheel", "setuptools", "build"}


def is_package(project: Project, folder: PurePosixPath) -> bool:
    settings = project.toml(folder / "pyproject.toml")
    declared = settings.keys() & {"project", "build-system"} or "poetry" in table(settings, "tool")
    return bool(declared) or folder / "setup.py" in project.files


def needs_wheel(project: Project, folder: PurePosixPath) -> bool:
    """Whether an editable install may be a build for debugging, with line tracing or without optimisation."""
    found = project.search(r"(^|/)pyproject\.toml$", r"""^backend-path|^build-backend *= *["']maturin""")
    return any(folder in path.parents for path in found)


def environment(
    project: Project, folder: PurePosixPath, tool: str, benchmarks: Sequence[PurePosixPath], plugins: Sequence[str] = ()
) -> tuple[str, str, tuple[WorkflowStep, ...]]:
    """The installer's name, a set-up that makes .venv with the project and `tool` in it, and the steps before that."""
    settings = project.toml(folder / "pyproject.toml")
    usual = ExistingCommands(project).arguments(INSTALLS)
    lists = _lists(project, folder, settings)
    chosen = _choose(lists, usual, tool, _imported(project, benchmarks))
    extras, groups, files = ([name for kind, name in chosen if kind == each] for each in ("extra", "group", "file"))
    poetry_groups = [name for kind, name in chosen if kind == "poetry"]
    packages = list(
        dict.fromkeys([*_named(ExistingCommands(project).arguments("pip3? install"), settings), *plugins, tool])
    )
    packages[:0] = [word for name in files for word in ("-r", name)]
    python = WorkflowStep("actions/setup-python", _version(project, folder, settings))

    if any(each / "uv.lock" in project.files for each in (folder, *folder.parents)) and project.can_use("uv"):
        choice = [f"--group={name}" for name in groups] + [f"--extra={name}" for name in extras]
        choice += ["--all-packages"] * ("--all-packages" in usual) + ["--no-editable"] * needs_wheel(project, folder)
        # In a workspace, uv would put the environment at the top.
        here = "" if folder / "uv.lock" in project.files else 'UV_PROJECT_ENVIRONMENT="$PWD/.venv" '
        setup = f"{here}{shlex.join(['uv', 'sync', '--frozen', *choice])} && {_uv_pip(packages)}"
        return "uv", setup, (python, WorkflowStep(run="pipx install uv"))
    if ("poetry" in table(settings, "tool") or folder / "poetry.lock" in project.files) and project.can_use("poetry"):
        choice = [f"--with={name}" for name in (*poetry_groups, *groups)] + [f"--extras={name}" for name in extras]
        install = shlex.join(["poetry", "install", *choice])
        # Poetry uses a .venv that it finds, unless an environment is active, as it often is on a laptop.
        install = f'VIRTUAL_ENV="$PWD/.venv" {install}' if project.here else install
        setup = f"python3 -m venv .venv && {install} && .venv/bin/pip install {shlex.join(packages)}"
        return "Poetry", setup, (python, WorkflowStep(run="pipx install poetry"))

    wanted = [word for name in groups for word in ("--group", name)] + packages
    wanted += [name for group in poetry_groups for name in lists["poetry", group].split() if name not in packages]
    wanted += [word for name in values(usual, "-c") if folder / name in project.files for word in ("-c", name)][:2]
    if is_package(project, folder):
        # Editable, since pytest often imports the package from the source folder, which must have what is compiled.
        wanted[:0] = [*["-e"] * (not needs_wheel(project, folder)), f".[{','.join(extras)}]" if extras else "."]
        wanted += [f"--config-settings={each}" for each in values(usual, "--config-setting", "--config-settings", "-C")]
    elif ("file", "requirements.txt") in lists.keys() - chosen:
        wanted[:0] = ["-r", "requirements.txt"]
    if project.here and project.can_use("uv"):
        return "uv", f"uv venv .venv && {_uv_pip(wanted)}", ()
    steps = ["python3 -m venv .venv", *[".venv/bin/pip install 'pip>=25.1'"] * bool(groups)]  # for --group
    return "pip", " && ".join([*steps, f".venv/bin/pip install {shlex.join(wanted)}"]), (python,)


def _uv_pip(arguments: Sequence[str]) -> str:
    return shlex.join(["uv", "pip", "install", "--python=.venv", *arguments])  # and not an active environment


def _lists(project: Project, folder: PurePosixPath, settings: Mapping[str, Any]) -> dict[tuple[str, str], str]:
    """The project's lists of requirements, by their kind and name."""
    poetry = table(settings, "tool", "poetry")
    lists = {("group", name): str(each) for name, each in table(settings, "dependency-groups").items()}
    for name in table(poetry, "group"):
        lists["poetry", name] = " ".join(table(poetry, "group", name, "dependencies"))
    extras = table(settings, "project", "optional-dependencies") | table(poetry, "extras")
    lists |= {("extra", name): str(each) for name, each in extras.items()}
    for path in project.files:
        if folder in path.parents and re.search(r"requirements[^/]{0,255}+(/[^/]{0,255}+)?(?<=\.txt)$", str(path)):
            lists["file", str(path.relative_to(folder))] = re.sub("#.*", "", project.text(path))
    return lists


def _choose(
    lists: Mapping[tuple[str, str], str], usual: Sequence[str], tool: str, imported: Iterable[str]
) -> list[tuple[str, str]]:
    """The lists that the project's own benchmark job takes, or else that with the tool. Then those for the imports."""
    named = [*values(usual, "--extra", "--extras", "-E", "--group", "--with"), *re.findall(r"\.\[(.*?)\]", str(usual))]
    names = {*re.split("[, ]", ",".join(named)), *(re.sub(r"\.in$", ".txt", each) for each in values(usual, "-r"))}
    chosen = [key for key in lists if key[1] in names]
    has = {key: set(re.findall(r"[\w.]+", text.lower().replace("-", "_"))) for key, text in lists.items()}

    def add(needle: str) -> bool:
        keys = [key for key in lists if needle in has[key] and not re.search("doc|rtd|lint", key[1])]
        if keys and set(keys).isdisjoint(chosen):
            chosen.append(min(keys, key=lambda key: ("bench" not in key[1], "test" not in key[1], len(key[1]))))
        return bool(keys)

    # pytest-benchmark and pytest-codspeed have the same fixture.
    needles = (tool.replace("-", "_"), "pytest_codspeed", "pytest") if tool.startswith("pytest") else (tool,)
    next(filter(add, needles), None)
    for module in sorted(imported):
        if ("extra", module) in lists.keys() - chosen:  # an extra is often named after the module that needs it
            chosen.append(("extra", module))
        else:
            next(filter(add, (module, f"py{module}", f"python_{module}")), None)
    return chosen


def _imported(project: Project, files: Sequence[PurePosixPath]) -> set[str]:
    """The names in the imports of the files and of their conftest.py, less the project's own and Python's."""
    every = {*files, *(folder / "conftest.py" for file in files for folder in file.parents)}
    words = {word for file in every for name in _IMPORT.findall(project.text(file)) for word in name.split(".")}
    own = {path.parent.name for path in project.files if path.name == "__init__.py" and len(path.parts) <= 3}
    return {word.lower() for word in words - own - sys.stdlib_module_names - {"", "pytest"}}


def _named(arguments: Sequence[str], settings: Mapping[str, Any]) -> list[str]:
    """The packages that pip is given by name. The project's own would be a release of it."""
    own = str(table(settings, "project").get("name"))
    taken = set(values(arguments, "-r", "-c", "-C", "--group", "--extra", "--python", "--only-binary", "--no-binary"))
    matches = filter(None, (_REQUIREMENT.fullmatch(word) for word in arguments if word not in taken))
    return [each[0] for each in matches if each[1] not in {*_INSTALLERS, own} and "." not in each[1]]


def _version(project: Project, folder: PurePosixPath, settings: Mapping[str, Any]) -> dict[str, str]:
    if folder / ".python-version" in project.files:
        return {"python-version-file": str(folder / ".python-version")}
    for_poetry = table(settings, "tool", "poetry", "dependencies").get("python", "")
    required = str(table(settings, "project").get("requires-python", for_poetry)).replace(" ", "")
    if re.search(r"(^|<=?|==|~=?)3\.|(>=?|\^)3\.(1[4-9]|[2-9]\d)", required):  # it may rule out VERSION
        return {"python-version-file": str(folder / "pyproject.toml")}
    return {"python-version": VERSION}
