"""Measures what the server costs: `python -m benchmarks.server NAME`. Linux only.

Each measurement prints its results beside its targets, and exits with 1 if it misses one.
"""

import argparse
import asyncio
import inspect

from benchmarks.server import history, limits, pages, storage, waits, webhooks
from benchmarks.targets import Targets

# A function's keyword arguments are its options.
MEASUREMENTS = {
    "webhooks": webhooks.webhooks,
    "visitors": webhooks.visitors,
    "comment": waits.comment,
    "stalls": waits.stalls,
    "first-day": waits.first_day,
    "history": history.history,
    "storage": storage.storage,
    "oversized": limits.oversized,
    "tables": limits.tables,
    "dashboard": pages.dashboard,
    "report-pages": pages.report_pages,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.server", description=__doc__)
    commands = parser.add_subparsers(dest="name", metavar="NAME", required=True)
    for name, measure in MEASUREMENTS.items():
        about = inspect.getdoc(measure)
        command = commands.add_parser(name, help=about.splitlines()[0], description=about)
        for keyword, default in measure.__kwdefaults__.items():
            option, shown = "--" + keyword.replace("_", "-"), f"default: {default}"
            if isinstance(default, bool):
                command.add_argument(option, action="store_true")
            elif isinstance(default, tuple):
                command.add_argument(option, type=type(default[0]), nargs="+", default=default, help=shown)
            else:
                command.add_argument(option, type=type(default), default=default, help=shown)
    options, targets = vars(parser.parse_args()), Targets()
    asyncio.run(MEASUREMENTS[options.pop("name")](targets, **options))
    targets.exit()


if __name__ == "__main__":
    main()
