"""Kills the server's processes and its Redis while GitHub misbehaves, then makes an operator's mistakes.

It checks that nothing was lost or doubled.

    python -m benchmarks.chaos [--pulls 100] [--kills 20] [--seed 1] [--store redis|folder|s3] [--keep FOLDER]

The seed fixes the order of pushes, deliveries and kills. What a process is doing when it dies is left to chance.
"""

import argparse
import asyncio
import sys
import tempfile
from pathlib import Path

from tests.chaos.run import chaos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--pulls", type=int, default=100, help="each makes ten deliveries")
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--store", choices=["redis", "folder", "s3"], default="redis", help="s3 is SeaweedFS")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the logs in a new folder under this one")
    options = parser.parse_args()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="bw-") as scratch:
        folder = Path(tempfile.mkdtemp(dir=options.keep or scratch)).absolute()
        outcome = asyncio.run(
            chaos(folder, pulls=options.pulls, kills=options.kills, seed=options.seed, store=options.store)
        )
    for name, count in outcome.counts.items():
        print(f"{count:>7,}  {name}")
    print(
        *outcome.faults or ["Each pull request has one comment and one concluded check, for its newest commit."],
        sep="\n",
    )
    sys.exit(1 if outcome.faults else 0)


if __name__ == "__main__":
    main()
