"""vitest bench: `--outputJson` up to version 4, and the JSON reporter from version 5. Times are in milliseconds."""

from collections import Counter
from pathlib import PureWindowsPath
from typing import Any

from bot.formats.names import Name, portable
from bot.formats.results import Results
from bot.formats.tools import tinybench

TOOL = "vitest"
MARK = r'"filepath"\s*:[^{}]{0,2000}"groups"\s*:|"benchmarks"\s*:\s*\[\s*\{[^{}]{0,2000}"tasks"\s*:'


def recognises(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    if any("groups" in file and "filepath" in file for file in _objects(document, "files")):
        return True
    tests = (test for file in _objects(document, "testResults") for test in _objects(file, "assertionResults"))
    return any(test.get("benchmarks") for test in tests)


def read(document: Any, results: Results) -> None:
    for file in document.get("files", ()):
        for group in file["groups"]:
            for entry in group["benchmarks"]:
                _add(results, f"{group['fullName']} > {entry['name']}", entry)

    files = document.get("testResults", ())
    for path, file in zip(_short_paths([file["name"] for file in files]), files, strict=True):
        if file.get("status") == "failed" and not file["assertionResults"]:
            results.fail(path, file.get("message") or "it failed")
        for test in file["assertionResults"]:
            titles = [*test.get("ancestorTitles", ()), test["title"]]
            tasks = [task for group in test.get("benchmarks") or () for task in group["tasks"]]
            for task in tasks:
                _add(results, _within(path, *titles, task["name"]), task.get("latency") or {})
            if test.get("status") == "failed":
                results.fail(_within(path, *titles), "it failed")


def _add(results: Results, name: str | Name, figures: Any) -> None:
    if not tinybench.add(results, name, figures):
        results.fail(name)
    elif not figures.get("samples"):
        results.lacks_samples("use vitest 5 with benchmark.retainSamples.")


def _short_paths(paths: list[str]) -> list[Name]:
    """The reporter gives absolute paths. Outside a runner's workspace, keep the least that tells the files apart."""
    parsed = [PureWindowsPath(portable(path)) for path in paths]  # takes either kind of slash
    uses = Counter(path.name for path in parsed)
    return [
        Name(path.name, path.parent.name, "/".join(path.parts[-1 if uses[path.name] == 1 else -3 :]))
        if path.root
        else Name(path.as_posix(), shown=path.as_posix())
        for path in parsed
    ]


def _within(path: Name, *titles: str) -> Name:
    return Name(" > ".join([path.plain, *titles]), path.qualifier, " > ".join([path.shown, *titles]))


def _objects(parent: Any, key: str) -> list[Any]:
    items = parent.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
