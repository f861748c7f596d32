"""One pass over an input: its results, and the few other files that describe them."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from posixpath import basename

from bot.formats import cpu, native, registry, unknown_files
from bot.formats.input import documents, text
from bot.formats.input.files import File, naming, walk
from bot.formats.limits import Tally
from bot.formats.merge import agreed, brief, merge
from bot.formats.profiles.found import FoundProfiles
from bot.formats.results import Part, Unread, full_sha, well_formed
from bot.formats.rounds import Manifest, round_of
from bot.formats.unknown_files import Omission
from bot.model import InputError, NoResults, Run

# Pages, documents and source code often quote results, but are never the results of this run.
_NEVER_RESULTS = re.compile(
    r"\.(html?|svg|css|[cm]?[jt]s|map|rst|adoc|py|go|rs|java|cs|[ch](pp)?|cc|sh|ipynb)$|(^|/)\._",
    re.IGNORECASE,
)
_BESIDE_SAMPLES = {"benchmark.json", "estimates.json", "tukey.json", "raw.csv"}  # most files of criterion's folder
_MARKDOWN_REPORT = re.compile(r"[\s`]{0,20}(ini\s{1,9})?BenchmarkDotNet[ =]v")  # the one kind of Markdown that is read


@dataclass
class Contents:
    parts: list[Part] = field(default_factory=list)
    manifests: dict[str, Manifest] = field(default_factory=dict)  # by folder, with its slash
    empty_rounds: list[Part] = field(default_factory=list)  # of a side that has no benchmarks yet
    commits: dict[str, str | None] = field(default_factory=dict)  # by the path of each commit.txt
    cpus: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    passed_over: dict[str, Omission] = field(default_factory=dict)  # by path
    profiles: FoundProfiles = field(default_factory=FoundProfiles)

    @property
    def manifest(self) -> Manifest | None:
        """Of several folders of rounds, one that was stopped early makes the whole sequential."""
        return max(self.manifests.values(), key=lambda each: each.sequential, default=None)

    @property
    def is_sharded(self) -> bool:
        return any(each.survey and each.survey.shard for each in self.manifests.values())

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


def scan(path: Path) -> Contents:
    contents = Contents()
    for file in walk(path, Tally()):
        with naming(file.path):
            _take(file, contents)
    if not contents.parts and not contents.manifest:
        raise NoResults(unknown_files.why_nothing(contents.passed_over))
    if contents.manifest and (contents.parts or contents.is_sharded):
        contents.parts += contents.empty_rounds
        for part in contents.empty_rounds:
            contents.passed_over.pop(part.path, None)
    tools, read = {part.tool for part in contents.parts}, {part.path for part in contents.parts}
    contents.warnings += unknown_files.notices(contents.passed_over, tools, read)
    return contents


def _take(file: File, contents: Contents) -> None:
    if _NEVER_RESULTS.search(file.path) or (basename(file.path) in _BESIDE_SAMPLES and file.beside("sample.json")):
        contents.passed_over[file.path] = Omission()
        return
    data = file.read(wanted=text.is_text)
    if not text.is_text(data):
        contents.passed_over[file.path] = unknown_files.of_binary(file.path)
        return
    content = text.decode(data)
    del data  # a large file need not be in memory twice while it is parsed

    name = basename(file.path).lower()
    if name == "commit.txt":
        contents.commits[file.path] = full_sha(content)
        if not contents.commits[file.path]:
            contents.warnings.append("commit.txt holds no full SHA, and was ignored. Use `git rev-parse HEAD`.")
    elif name == "cpu.txt":
        if model := cpu.model(content):
            contents.cpus[file.path] = model
        else:
            contents.warnings.append("cpu.txt names no CPU model, and was ignored. Use `lscpu > cpu.txt`.")
    elif name == "manifest.json" and '"benchwarden_rounds"' in content:
        with well_formed("`benchwarden run`"):
            contents.manifests[file.path[: -len(name)]] = Manifest.parse(documents.whole(content.lstrip()))
    elif name.endswith((".md", ".yml", ".yaml", ".toml")) and not _MARKDOWN_REPORT.match(content):
        contents.passed_over[file.path] = unknown_files.of_document(file.path, content)
    elif unknown_files.is_profile(file.path, content):
        contents.passed_over[file.path] = Omission()
        contents.profiles.add(file.path, content)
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
        omission = unknown_files.of_text(file.path, content)
        if str(error) and not omission.tool:
            likely = omission.likely or isinstance(error, Unread) or file.path.lower().endswith(".json")
            omission = Omission(
                str(error), likely or (not content.strip() and unknown_files.is_named_as_results(file.path))
            )
        contents.passed_over[file.path] = omission
        return
    parts = [Part.of(each, file.path) for each in found]
    filled = [part for part in parts if part.run.benchmarks or part.run.failures]
    contents.parts += filled
    if not filled and round_of(file.path):
        contents.empty_rounds += [part for part in parts if part.tool == native.TOOL]
    if not filled:
        omission = unknown_files.of_text(file.path, content)
        if warnings := [warning for part in parts for warning in part.run.warnings]:
            omission = Omission(f"it holds no usable result. {warnings[0]}", likely=True)
        elif found and not omission.tool:
            why = f"it looks like {found[0].tool} output, but holds no benchmark. Check that any ran."
            omission = Omission(why, likely=omission.likely or unknown_files.is_named_as_results(file.path))
        contents.passed_over[file.path] = omission
