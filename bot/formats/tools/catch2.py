"""Catch2, versions 2 and 3: its XML, and what it prints, where long titles and names wrap. Neither has samples."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.formats import limits
from bot.formats.input import documents, text
from bot.formats.results import Results
from bot.model import InputError

TOOL = "Catch2"
SEPARATOR = " / "
_ASSERTION_FAILED = "an assertion of its test failed"
_START = re.compile(r"<Catch(2TestRun)?[ >]")
_Figures = dict[str, Mapping[str, str]]  # the attributes of a benchmark's tags

# What it prints
_HEADER = re.compile(r"benchmark name\s+(?=samples\s+iterations)")
_COUNTS = re.compile(r"\s*(\d+)\s+\d+\s+(\d\S*) (\S+)")
_TIMES = re.compile(r"\s*(\d\S*) (\S+)(?:\s+\d\S* \S+){2}")
_ESTIMATE = re.compile(r"\d\s\s.{0,30}\s[num]?s$")
_FAILED = re.compile(r"Benchmark failed \((.*)")
_ASSERTION = re.compile(r"  (CHECK|REQUIRE)\w*\(")
_PADDING = 5  # before `samples`, where the titles are aligned to the right


def read_xml(log: str, results: Results) -> None:
    if "<BenchmarkResults" not in log:
        return  # a report of tests alone
    if "<!DOCTYPE" in log and log.index("<!DOCTYPE") < log.index("<BenchmarkResults"):
        raise InputError("its XML has a DOCTYPE, which Catch2 never writes. Give the file as it was written.")
    position = 0
    while start := _START.search(log, position):
        closing = f"</Catch{start[1] or ''}>"
        if (end := log.find(closing, start.start())) < 0:
            raise InputError("it is cut off. Check that Catch2 finished, and that all of the file was saved.")
        position = end + len(closing)
        documents.parse_xml(
            log[start.start() : position], _Listener(results), remedy="Use `--reporter xml --out FILE`."
        )


class _Listener:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._names: list[str] = []  # one for each open tag
        self._figures: _Figures = {}
        self._finished: list[tuple[str, _Figures]] = []  # those of the open test case
        self._wrong: set[str] = set()  # its sections in which an assertion failed

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        named = tag in ("TestCase", "Section", "BenchmarkResults")
        self._names.append(attributes["name"].strip() if named else "")
        limits.check(len(self._names), limits.DEPTH, "levels of XML")
        if tag == "BenchmarkResults":
            self._figures = {}
        if tag in ("BenchmarkResults", "mean", "standardDeviation", "failed"):
            self._figures[tag] = attributes
        elif tag == "Expression" and attributes.get("success") == "false":
            self._wrong.add(self._path())

    def end(self, tag: str) -> None:
        self._names.pop()
        if tag == "BenchmarkResults":
            self._finished.append((self._path(), self._figures))
        elif tag == "TestCase" or not self._names:
            for section, figures in self._finished:
                self._add(section, figures)
            self._finished, self._wrong = [], set()

    def _path(self) -> str:
        return SEPARATOR.join(filter(None, self._names))

    def _add(self, section: str, figures: _Figures) -> None:
        name = SEPARATOR.join(filter(None, (section, figures["BenchmarkResults"]["name"].strip())))
        if "mean" not in figures:
            self._results.fail(name, figures.get("failed", {}).get("message"))
        elif section in self._wrong or name in self._wrong:
            self._results.fail(name, _ASSERTION_FAILED)
        else:
            spread = float(figures.get("standardDeviation", {}).get("value", "nan"))
            count = int(figures["BenchmarkResults"].get("samples", 0))
            self._results.add(name, float(figures["mean"]["value"]), "ns", spread=spread, count=count)


@dataclass
class _Section:
    titles: list[str]
    lines: list[str] = field(default_factory=list)


@dataclass
class _Row:
    name: str
    count: int = 0
    times: list[float] = field(default_factory=list)  # the mean, then the standard deviation
    error: str = ""


def read_log(log: str, results: Results) -> None:
    lines = text.lines(log, indented=True)
    for section in _sections(lines):
        pairs = zip(section.lines, section.lines[1:], strict=False)
        is_wrong = any(line.endswith("FAILED:") and _ASSERTION.match(below) for line, below in pairs)
        for row in _rows(section.lines, results):
            name = SEPARATOR.join([*section.titles, row.name])
            if row.times and not is_wrong:
                spread = row.times[1] if len(row.times) > 1 else None
                results.add(name, row.times[0], "s", spread=spread, count=row.count, repeat=None)
            elif row.count and not row.times and lines[-1]:
                raise text.cut_off(len(lines))
            else:
                results.fail(name, _ASSERTION_FAILED if row.times else row.error)


def _sections(lines: list[str]) -> list[_Section]:
    """Each begins with its titles between two rules, then its place in the source, then a row of dots."""
    sections = [_Section([])]
    for line in lines:
        above = sections[-1].lines
        if not line.startswith("." * 20):
            above.append(line)
        elif len(rules := [at for at, each in enumerate(above) if each.startswith("-" * 20)][-2:]) == 2:
            sections.append(_Section(_titles(above[rules[0] + 1 : rules[1]], width=len(line))))
            del above[rules[0] :]
        else:
            sections.append(_Section([]))
    return sections


def _titles(lines: list[str], width: int) -> list[str]:
    """The test case, then its sections, which are indented by two. So are the further lines of a section."""
    titles: list[list[str]] = []
    for above, line in zip(["", *lines], lines, strict=False):
        would_fit = len(above) + len(line.strip().partition(" ")[0]) < width
        if not titles or (re.match(r"  \S", line) and would_fit):
            titles.append([])
        titles[-1].append(line)
    return [_unwrapped(title, width) for title in titles]


def _rows(lines: list[str], results: Results) -> list[_Row]:
    width, analysed = 0, True  # of the names' column; False with --benchmark-no-analysis
    pieces: list[str] = []
    rows: list[_Row] = []
    for line in lines:
        if header := _HEADER.match(line):
            analysed = not line.endswith("mean")
            width = header.end() - (0 if analysed else _PADDING)
        elif not width or not line or line.startswith("-" * 20):
            pieces = []
        elif rows and rows[-1].count and (times := _TIMES.fullmatch(line)):
            rows[-1].times.append(text.seconds(times[1], times[2]))
        elif failed := _FAILED.search(line):
            rows.append(_Row(_unwrapped([*pieces, line[: failed.start()]], width - 2), error=failed[1].rstrip(")")))
            pieces = []
        elif counts := _COUNTS.fullmatch(line[width:]):
            mean = [] if analysed else [text.seconds(counts[2], counts[3])]
            rows.append(_Row(_unwrapped([*pieces, line[:width]], width - 2), int(counts[1]), mean))
            pieces = []
        elif line[:width].strip() and _ESTIMATE.search(line[width:]):
            results.left_out(line)
            rows.append(_Row(""))  # so that its times don't go to the row above
            pieces = []
        else:
            pieces.append(line[:width])
    return [row for row in rows if row.name]


def _unwrapped(lines: list[str], width: int) -> str:
    """Catch2 breaks a line at a space or after a sign. It breaks a word that fills the line with a hyphen."""
    pieces = [line.strip() for line in lines if line.strip()]
    for at, piece in enumerate(pieces[:-1]):
        if piece.endswith("-") and len(piece) >= width:
            pieces[at] = piece[:-1]
        elif not piece.endswith(("/", "\\", "-")):
            pieces[at] += " "
    return "".join(pieces)
