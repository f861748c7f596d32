"""The benchmarks of a Node project, and how it installs: with npm, pnpm or Yarn."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from bot.measure.detect.project import Project, Recipe, WorkflowStep, place, table

SOURCE = r"\.[cm]?[jt]sx?$"
TOOLCHAIN = (WorkflowStep("actions/setup-node", {"node-version": "lts/*"}),)
_CASE = r"\b(?:bench|add)\("


def suites(project: Project) -> Iterator[Recipe]:
    yield from _vitest(project)
    for tool in ("tinybench", "mitata", "benchmark"):
        importing = project.search(SOURCE, rf"""(?:from |require\(|import\()["']{tool}["']""")
        for folder, files in project.by_owner(importing, "package.json").items():
            yield _script(project, tool, folder, files)


def _vitest(project: Project) -> Iterator[Recipe]:
    counts = project.search(rf"bench[^/]*(/.*)?{SOURCE}", r"""(?s)\bbench\b.{0,200}?from ["']vitest["']""")
    counts |= project.search(rf"\.bench(mark)?{SOURCE}", r"\A(?![\s\S]*[\"'](?:tinybench|mitata|benchmark)[\"'])")
    for folder, files in project.by_owner(counts, "package.json").items():
        manifests = "".join(project.text(each / "package.json") for each in (folder, *folder.parents))
        if version := re.search(r'"vitest" *: *"[^"\d]{0,9}(\d*)', manifests):
            flags = "--outputJson " if version[1] and int(version[1]) < 5 else "--reporter=json --outputFile="
            yield Recipe(
                "vitest",
                f"vitest benchmarks in {place(files)}",
                f"npx vitest bench --run {flags}{{out}}",
                harness_command="npx vitest bench",
                setup=_setup(project, folder),
                folder=folder,
                toolchain=TOOLCHAIN,
                size=sum(len(re.findall(_CASE, project.text(file))) for file in files),
            )


def _script(project: Project, tool: str, folder: PurePosixPath, files: Sequence[PurePosixPath]) -> Recipe:
    """One program: that which a script of the package starts, or else that with the most benchmarks."""
    sizes = {file: len(re.findall(_CASE, project.text(file))) for file in files}
    scripts = table(_package(project, folder), "scripts")
    started = {
        folder / word: words[: at + 1]
        for name in sorted(scripts, key=len, reverse=True)
        for part in str(scripts[name]).split("&&")
        for words in [part.split()]
        for at, word in enumerate(words)
        if "bench" in name and words[0] in ("node", "tsx", "bun") and folder / word in project.files
    }
    # The program that a script starts may only import the files that have the benchmarks.
    entries = [file for file in started if file in sizes] or [
        file for file in started if file.parent == files[0].parent
    ]
    file = max(entries or files, key=lambda each: sizes.get(each, 0))
    words = started.get(file, ["node", ""])
    options = [word for word in words[1:-1] if words[0] == "node"]
    typed = "ts" in file.suffix and not any("import" in word or "loader" in word for word in options)
    command = shlex.join([*(["npx", "--yes", "tsx"] if typed else ["node", *options]), str(file.relative_to(folder))])
    name = "benchmark.js" if tool == "benchmark" else tool
    return Recipe(
        name,
        f"{name} benchmarks in {place(files)}",
        f"{command} > {{out}}",
        harness_command=None if tool == "benchmark" else command,
        setup=_setup(project, folder),
        folder=folder,
        toolchain=TOOLCHAIN,
        size=sum(sizes.values()),
        guesses=(f"It runs only {file}.",) if files[1:] and file in sizes else (),
    )


def _package(project: Project, folder: PurePosixPath) -> dict[str, Any]:
    try:
        return table(json.loads(project.text(folder / "package.json")))
    except (ValueError, RecursionError):
        return {}


def _setup(project: Project, folder: PurePosixPath) -> str:
    """Benchmarks with a package.json of their own need the package above them too."""
    top = next((each for each in reversed(folder.parents) if each / "package.json" in project.files), folder)
    steps = _install(project, top)
    if top == folder:
        return steps
    steps = f"(cd {posixpath.relpath(top, folder)} && {steps})"
    in_workspace = "workspaces" in _package(project, top) or "packages:" in project.text(top / "pnpm-workspace.yaml")
    return steps if in_workspace else f"{steps} && {_install(project, folder)}"


def _install(project: Project, folder: PurePosixPath) -> str:
    package = _package(project, folder)
    if folder / "pnpm-lock.yaml" in project.files:
        pinned = re.match(r"pnpm@[\d.]+", str(package.get("packageManager")))
        manager, install = f"npx --yes {pinned[0] if pinned else 'pnpm@10'}", "install --frozen-lockfile"
    elif folder / "yarn.lock" in project.files:
        manager, install = "npx --yes corepack yarn", "install"
    else:
        manager, install = "npm", "ci" if folder / "package-lock.json" in project.files else "install"
    return f"{manager} {install}" + f" && {manager} run build" * ("build" in table(package, "scripts"))
