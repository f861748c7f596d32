"""The tiny project that the demo measures. Run as a program, it measures two of its versions in pairs."""

import json
import random
import sys
import time
import timeit
from collections.abc import Callable

ROUNDS = 16
TURNS = 15
WORDS = [f"word{number}" for number in random.Random(1).choices(range(150), k=1500)]


def unique_with_a_set() -> list[str]:
    seen: set[str] = set()
    kept = []
    for word in WORDS:
        if word not in seen:
            seen.add(word)
            kept.append(word)
    return kept


def unique_with_a_list() -> list[str]:
    kept: list[str] = []
    for word in WORDS:
        if word not in kept:
            kept.append(word)
    return kept


Work = Callable[[], object]
UNIQUE: dict[str, Work] = {"fast": unique_with_a_set, "slow": unique_with_a_list}
OTHERS: dict[str, Work] = {"sort_words": lambda: sorted(WORDS), "encode_words": lambda: json.dumps(WORDS)}


def take_turns(base: Work, head: Work) -> list[float]:
    """The seconds of base and of head in the pair of turns with the median ratio."""
    turns = [[timeit.timeit(work, timer=time.process_time, number=1) for work in (base, head)] for _ in range(TURNS)]
    return sorted(turns, key=lambda pair: pair[1] / pair[0])[TURNS // 2]


def main(base: str, head: str) -> None:
    """Print the files of the rounds, by name, as JSON."""
    pairs = {"unique_words": (UNIQUE[base], UNIQUE[head])} | {name: (work, work) for name, work in OTHERS.items()}
    files = {}
    for number in range(1, ROUNDS + 1):
        seconds = {name: take_turns(*works) for name, works in pairs.items()}
        for index, side in enumerate(("base", "head")):
            results = [{"name": name, "unit": "s", "samples": [pair[index]]} for name, pair in seconds.items()]
            files[f"{side}-{number}.json"] = json.dumps({"benchwarden": 1, "benchmarks": results})
    json.dump(files, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
