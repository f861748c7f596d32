"""Looks for regular expressions in `bot/` whose time grows faster than their input.

    python -m benchmarks.patterns [FILE ...]

It makes up texts that each pattern matches, repeats every part of them, and spoils the end. That finds most patterns
which backtrack, but proves nothing about the others.
"""

import argparse
import random
import re
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from benchmarks.pattern_uses import ROOT, Use, uses
from benchmarks.targets import Targets

SHORT, LONG = 2000, 16_000  # characters
GROWTH = 3 * LONG / SHORT  # linear time grows by 8, and quadratic by 64
NEGLIGIBLE = 0.0004  # seconds for a short text
PATIENCE = 0.3  # seconds for any
EXAMPLES = 12
ALPHABET = "a1 0\n\t.,:/-_=()[]{}<>\"'`|*#@\\Aé"
# This reads the user's own command, and the output of code that it runs, which could waste time more simply.
NO_STRANGERS = "bot/measure/"


class Pump(NamedTuple):
    start: str
    repeated: str
    end: str

    def text(self, length: int) -> str:
        return self.start + self.repeated * (length // len(self.repeated)) + self.end


def pieces(tree: Any, dice: random.Random, liked: str) -> Iterator[str]:
    """The parts of a text that the parsed pattern is likely to match. Backtracking needs a character of two uses."""
    for kind, value in tree:
        match str(kind):
            case "LITERAL":
                yield chr(value)
            case "IN" | "ANY" | "NOT_LITERAL":
                fits = _compiler.compile(_parser.SubPattern(tree.state, [(kind, value)])).match
                choices = [*filter(fits, ALPHABET)] or [*filter(fits, map(chr, range(0x2600)))] or [""]
                yield next((each for each in liked if each in choices), dice.choice(choices))
            case "BRANCH":
                yield from pieces(dice.choice(value[1]), dice, liked)
            case "SUBPATTERN":
                yield from pieces(value[-1], dice, liked)
            case "ATOMIC_GROUP":
                yield from pieces(value, dice, liked)
            case "ASSERT" if value[0] > 0 and dice.random() < 0.5:
                yield from pieces(value[1], dice, liked)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                for _ in range(value[0] or dice.random() < 0.8):
                    yield from pieces(value[2], dice, liked)


def pumps(pattern: re.Pattern[str]) -> list[Pump]:
    dice, tree = random.Random(1), _parser.parse(pattern.pattern, pattern.flags)
    found = {Pump("", each, "\0") for each in ALPHABET}
    for number in range(EXAMPLES + 2 * pattern.pattern.count("|")):
        example = "".join(pieces(tree, dice, liked=("1 ", " 1", "a", "\n", "", "")[number % 6]))[:100]
        for stop in range(1, len(example) + 1):
            for start in {0, stop - 1, max(0, stop - 2), dice.randrange(stop), dice.randrange(stop)}:
                found.add(Pump(example[:start], example[start:stop], dice.choice(["\0", "!\n!", " \0 !", ""])))
    return sorted(found)


def seconds(use: Use, text: str) -> float:
    began = time.thread_time()
    signal.setitimer(signal.ITIMER_PROF, PATIENCE)
    try:
        getattr(use.pattern, use.method)(text)
    except TimeoutError:
        return float("inf")
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return time.thread_time() - began


def fault(use: Use) -> str | None:
    timed = []
    for pump in pumps(use.pattern):
        timed.append((seconds(use, pump.text(SHORT)), pump))
        if timed[-1][0] > 100 * NEGLIGIBLE:
            break
    for taken, pump in sorted(timed, reverse=True)[:3]:
        taken = min(taken, seconds(use, pump.text(SHORT)))
        if taken > PATIENCE:
            return f"over {PATIENCE} s for {SHORT:,} characters of {pump}"
        if taken > NEGLIGIBLE and (longer := min(seconds(use, pump.text(LONG)) for _ in range(3))) > GROWTH * taken:
            return f"{min(longer, PATIENCE):.2f} s or more for {LONG:,} characters of {pump}"
    return None


def give_up(*_: object) -> None:
    raise TimeoutError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    files = [file.resolve() for file in parser.parse_args().files] or sorted(ROOT.glob("bot/**/*.py"))
    signal.signal(signal.SIGPROF, give_up)
    targets, found, faults = Targets(), [use for file in files for use in uses(file)], 0
    for use in found:
        if why := fault(use):
            print(f"{use.file}:{use.line} {use.name}.{use.method}: {why}", flush=True)
            faults += not use.file.startswith(NO_STRANGERS)
    targets.at_most(f"Of {len(found)} patterns, those outside {NO_STRANGERS} that backtrack", faults, 0)
    targets.exit()


if __name__ == "__main__":
    main()
