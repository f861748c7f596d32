"""One pass over an input: its results, and the few other files that describe them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename

from bot.formats import documents, registry, text
from bot.formats.files import File, walk
from bot.formats.limits import Tally
from bot.formats.merge import Part, agreed, brief, merge
from bot.formats.results import Unread, full_sha
from bot.formats.rounds import Manifest
from bot.model import InputError, NoResults, Run

# Pages, documents and source code often quote results, but are never the results of this run.
_NEVER_RESULTS = re.compile(
    r"\.(html?|svg|css|[cm]?[jt]s|map|md|rst|adoc|py|go|rs|java|cs|[ch](pp)?|cc|sh|ya?ml|toml|ipynb)$|(^|/)\._",
    re.IGNORECASE,
)
_CPU_MODEL = re.compile(r"^model name\s*:(.*)", re.IGNORECASE | re.MULTILINE)
_ADVICE = "Have the benchmark tool write JSON, or see docs/formats.md for what can be read."


@dataclass
class Contents:
    parts: list[Part] = field(default_factory=list)
    manifest: Manifest | None = None
    commits: dict[str, str | None] = field(default_factory=dict)  # by the path of each commit.txt
    cpus: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)  # path -> why, if there is more to say than "unknown"

    def run(self, parts: list[Part] | None = None) -> Run:
        run = merge(self.parts if parts is None else parts)
        return replace(
            run,
            commit=agreed(self.commits.values()) or run.commit,
            cpu=agreed(self.cpus.values()) or run.cpu,
            warnings=brief([*self.warnings, *run.warnings]),
        )

    def within(self, folder: str) -> "Contents":
        """With only the commit.txt and cpu.txt that lie in `folder`, or the outer cpu.txt if it has none."""
        commits = {path: commit for path, commit in self.commits.items() if path.startswith(folder)}
        cpus = {path: cpu for path, cpu in self.cpus.items() if path.startswith(folder)}
        return replace(self, commits=commits, cpus=cpus or self.cpus)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the name of a file before any complaint about it."""
    try:
        yield
    except InputError as error:
        if not name:
            raise
        shown = name if name.isprintable() else ascii(name)
        raise type(error)(f"{shown[-300:]}: {error}") from error.__cause__
    except MemoryError:
        raise InputError(f"{name or 'it'} is too large to hold in memory. Split it, or keep fewer samples.") from None


def scan(path: Path) -> Contents:
    contents = Contents()
    for file in walk(path, Tally()):
        with naming(file.path):
            _take(file, contents)
    if not contents.parts and not contents.manifest:
        raise NoResults(_why_nothing(contents.passed_over))
    return contents


def _take(file: File, contents: Contents) -> None:
    if _NEVER_RESULTS.search(file.path):
        contents.passed_over[file.path] = ""
        return
    data = file.read(wanted=text.is_text)
    if not text.is_text(data):
        contents.passed_over[file.path] = "it is not text, gzip or a zip. Unpack it, or save it as CSV or JSON."
        return
    content = text.decode(data)
    del data  # a large file need not be in memory twice while it is parsed

    name = basename(file.path).lower()
    if name == "commit.txt":
        contents.commits[file.path] = full_sha(content)
        if not contents.commits[file.path]:
            contents.warnings.append("commit.txt holds no full SHA, and was ignored. Use `git rev-parse HEAD`.")
    elif name == "cpu.txt":
        contents.cpus[file.path] = _cpu_model(content)
    elif name == "manifest.json" and '"benchwarden_rounds"' in content:
        with registry.well_formed("`benchwarden run`"):
            manifest = Manifest.parse(documents.whole(content.lstrip()))
        # Of several folders of rounds, one that was stopped early makes the whole sequential.
        if not contents.manifest or manifest.sequential:
            contents.manifest = manifest
    else:
        _take_results(file, content, contents)


def _take_results(file: File, content: str, contents: Contents) -> None:
    try:
        if not content or content.isspace():
            raise NoResults("it is empty. Check that the benchmarks ran.")
        found = registry.parse(file, content)
    except NoResults as error:
        if isinstance(error, registry.NotJson) and not file.path:
            raise InputError(str(error)) from None
        contents.passed_over[file.path] = str(error)
        if isinstance(error, Unread) or (str(error) and file.path.lower().endswith(".json")):
            contents.warnings.append(f"{file.path[-200:]!a} was passed over: {error}")
        return
    parts = [Part(file.path, each.tool, each.run(), each.setting, each.one_sample, each.place) for each in found]
    filled = [part for part in parts if part.run.benchmarks or part.run.failures]
    contents.parts += filled
    if not filled:
        why = f"it looks like {found[0].tool} output, but holds no benchmark. Check that any ran." if found else ""
        contents.passed_over[file.path] = why


def _cpu_model(content: str) -> str:
    """A line of its own, or the output of `lscpu` or /proc/cpuinfo."""
    match = _CPU_MODEL.search(content[:100_000])
    line = match[1] if match else content.strip().partition("\n")[0]
    return " ".join(line[:200].split()).removeprefix(": ")


def _why_nothing(passed_over: dict[str, str]) -> str:
    if not passed_over:
        return "there are no result files in it. Check that the benchmarks ran, and where they wrote to."
    if "" in passed_over:
        return passed_over[""] or f"it is not in a known format. {_ADVICE}"
    paths = sorted(passed_over, key=lambda path: not passed_over[path])
    shown = ", ".join(ascii(path[-100:]) for path in paths[:3]) + (", ..." if len(paths) > 3 else "")
    detail = f"As for the first, {passed_over[paths[0]]}" if passed_over[paths[0]] else _ADVICE
    return f"none of its files ({shown}) holds benchmark results. {detail}"
