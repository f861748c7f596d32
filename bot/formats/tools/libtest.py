"""Rust's `#[bench]`, and criterion's `--output-format bencher`. Each line is a summary."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from bot.formats.input import text
from bot.formats.names import Name
from bot.formats.results import Results
from bot.model.units import normalise

TOOL = "libtest"
_TEST = re.compile(r"test (.+?) \.\.\.(?: (.*))?", re.DOTALL)
_FIGURES = re.compile(r"bench:\s+(\d[\d,.]*) (\S+)/iter(?: \(\+/- (\d[\d,.]*)\))?(?: = (\d+) MB/s)?")
_SAMPLES = 50  # libtest takes 50, and criterion 100
_PRECISE_RATE = 100  # MB/s. A lower rate has too few digits, as it is printed without decimals.
_START = re.compile(r"running \d+ tests?")

_RUNNING = re.compile(r"Running .*[/\\]([\w-]+)-([0-9a-f]{16})(?:\.exe)?\)?")


@dataclass
class _Block:
    """The output of one process."""

    program: str
    figures: list[tuple[str, re.Match[str]]] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


def read(log: str, results: Results) -> None:
    lines = text.lines(log)
    if _TEST.fullmatch(lines[-1]) and not lines[-1].endswith((")", "/s", "ok", "ignored", "FAILED")):
        raise text.cut_off(len(lines))
    blocks = [block for block in _blocks(lines, results) if block.figures or block.failed]
    _tell_apart(blocks)
    warn_of_twins((Name(name, block.program) for block in blocks for name, _ in block.figures), results)
    for block in blocks:
        for name, figures in block.figures:
            value, unit, deviation, rate = figures.groups()
            unit = unit if normalise(unit).name == "s" else f"{unit}/iter"
            # criterion prints a standard deviation here. libtest prints a range, which is wider and so safe to use.
            spread = float(deviation.replace(",", "")) if deviation else None
            time = float(value.replace(",", ""))
            work = time * float(rate) / 1000 if rate and float(rate) >= _PRECISE_RATE else None
            results.add(Name(name, block.program), time, unit, spread=spread, count=_SAMPLES, work=work, repeat=None)
        for name in block.failed:
            results.fail(Name(name, block.program), "it failed")


def _blocks(lines: list[str], results: Results) -> list[_Block]:
    blocks = [_Block("")]
    builds: dict[str, dict[str, int]] = {}
    program = waiting = ""
    for line in lines:
        if (started := started_program(line, builds)) or _START.fullmatch(line):
            program = started or program
            blocks.append(_Block(program))
        if test := _TEST.fullmatch(line):
            waiting, line = test[1].strip(), test[2] or ""
        if waiting and (figures := _FIGURES.search(line)):
            blocks[-1].figures.append((waiting, figures))
            waiting = ""
        elif _FIGURES.search(line) or (waiting and line.startswith("bench:")):
            results.left_out(f"{waiting} {line}")
            waiting = ""
        elif test and line in ("ok", "ignored"):
            waiting = ""
        elif waiting and line == "FAILED":
            blocks[-1].failed.append(waiting)
            waiting = ""
    return blocks


def _tell_apart(blocks: list[_Block]) -> None:
    """Where cargo's own lines weren't saved, blocks with the same benchmarks are taken to be one program."""
    numbers: dict[frozenset[str], int] = {}
    for block in blocks:
        if not block.program:
            names = frozenset([*(name for name, _ in block.figures), *block.failed])
            block.program = f"program {numbers.setdefault(names, len(numbers) + 1)}"


def started_program(line: str, builds: dict[str, dict[str, int]]) -> str | None:
    """The program that starts at this line, if one does. `builds` collects the hashes that each name has had.

    Crates of a workspace may call their programs the same. Hashes change between commits, so those are numbered.
    """
    if not (match := _RUNNING.fullmatch(line)):
        return None
    hashes = builds.setdefault(match[1], {})
    number = hashes.setdefault(match[2], len(hashes) + 1)
    return match[1] if number == 1 else f"{match[1]} #{number}"


def warn_of_twins(names: Iterable[Name], results: Results) -> None:
    uses = Counter((name.plain, name.qualifier.partition(" #")[0]) for name in dict.fromkeys(names))
    for (plain, _), count in uses.items():
        if count > 1:
            results.warn(f"Programs of one name each have a {plain!r}. They are numbered and matched in order.")
