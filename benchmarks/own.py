"""Benchwarden's own benchmarks: each step from an artifact to a report.

    benchwarden run --base main --out bench -- python -m benchmarks.own {out}

`-m` matters: it makes each side import its own `bot`, rather than the one that is installed.
"""

import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

from benchmarks import suite
from bot import Run, compare, load, track
from bot.report.context import Context
from bot.report.html.page import report_page
from bot.report.markdown.comment import comment
from bot.server.store import codec

BENCHMARKS, HISTORY, REPEATS = 200, 30, 3


def steps(folder: Path) -> dict[str, Callable[[], object]]:
    *history, base = (Run.from_samples(suite.samples(BENCHMARKS, 30, seed=seed)) for seed in range(HISTORY + 1))
    artifact = folder / "results.json"
    artifact.write_text(suite.results(suite.samples(BENCHMARKS, 30, seed=HISTORY + 1, slower=True)))
    head = load(artifact)
    comparison = compare([base], [head], design="separate", history=history)
    return {
        "read": lambda: load(artifact),
        "encode and decode": lambda: codec.decode(codec.encode(head)),
        "compare": lambda: compare([base], [head]).to_dict(),
        "compare with history": lambda: compare([base], [head], design="separate", history=history),
        "track": lambda: track(history),
        "comment": lambda: comment(comparison),
        "page": lambda: report_page(comparison, Context(), title="Benchmarks"),
    }


def main(out: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        seconds = {
            name: timeit.repeat(step, timer=time.process_time, number=1, repeat=1 + REPEATS)[1:]  # the first warms up
            for name, step in steps(Path(folder)).items()
        }
    out.write_text(suite.results(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
