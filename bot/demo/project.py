"""The tiny project that the demo measures. Run as a program, it is that project's benchmark job."""

import json
import random
import sys
import time
import timeit
from collections.abc import Callable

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


def measure(work: Callable[[], object]) -> float:
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))


def main(version: str) -> None:
    benchmarks: dict[str, Callable[[], object]] = {
        "unique_words": unique_with_a_list if version == "slow" else unique_with_a_set,
        "sort_words": lambda: sorted(WORDS),
        "encode_words": lambda: json.dumps(WORDS),
    }
    rounds = [{name: measure(work) for name, work in benchmarks.items()} for _ in range(60)]
    results = [{"name": name, "unit": "s", "samples": [each[name] for each in rounds]} for name in benchmarks]
    json.dump({"benchwarden": 1, "benchmarks": results}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
