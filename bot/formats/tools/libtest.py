"""Rust's `#[bench]`, and criterion's `--output-format bencher`. Each line is a summary."""

import re
from dataclasses import dataclass, field

from bot.formats import text
from bot.formats.results import Results
from bot.formats.tools import cargo
from bot.model.units import normalise

TOOL = "libtest"
MARK = r"bench:[ \t]+\d[\d,.]* \S+/iter|\.\.\. bench:"

_TEST = re.compile(r"test (.+?) \.\.\.(?: (.*))?")
_FIGURES = re.compile(r"bench:\s+(\d[\d,.]*) (\S+)/iter(?: \(\+/- (\d[\d,.]*)\))?")
_START = re.compile(r"running \d+ tests?")


@dataclass
class _Block:
    """The output of one process."""

    program: str
    figures: list[tuple[str, re.Match[str]]] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


def read(log: str, results: Results) -> None:
    lines = text.lines(log)
    if _TEST.fullmatch(lines[-1]) and not lines[-1].endswith((")", "/s", "ok", "ignored", "FAILED")):
        raise text.cut_off(lines)
    blocks = [block for block in _blocks(lines) if block.figures or block.failed]
    _tell_apart(blocks)
    names = cargo.full_names(((block.program, name) for block in blocks for name, _ in block.figures), results)
    for block in blocks:
        for name, figures in block.figures:
            value, unit, deviation = figures.groups()
            unit = unit if normalise(unit).name == "s" else f"{unit}/iter"
            # criterion prints a standard deviation here. libtest prints a range, which is wider and so safe to use.
            spread = float(deviation.replace(",", "")) if deviation else None
            results.add(names[block.program, name], float(value.replace(",", "")), unit, spread=spread, repeat=True)
        for name in block.failed:
            results.fail(name, "it failed")


def _blocks(lines: list[str]) -> list[_Block]:
    blocks = [_Block("")]
    builds: dict[str, dict[str, int]] = {}
    program = waiting = ""
    for line in lines:
        if (started := cargo.program(line, builds)) or _START.fullmatch(line):
            program = started or program
            blocks.append(_Block(program))
        if test := _TEST.fullmatch(line):
            waiting, line = test[1].strip(), test[2] or ""
        if waiting and (figures := _FIGURES.search(line)):
            blocks[-1].figures.append((waiting, figures))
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
