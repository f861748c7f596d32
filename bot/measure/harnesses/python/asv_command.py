"""Learns what the user's asv would run, and ends it. A copy of this is the `sitecustomize` of the user's command.

It must work on any Python from 3.8 on. It writes `asv.json` into its own folder.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import sys
from pathlib import Path
from typing import Any

parse_args: Any = argparse.ArgumentParser.parse_args


def parse(parser: argparse.ArgumentParser, *args: Any, **kwargs: Any) -> Any:
    options = parse_args(parser, *args, **kwargs)
    if parser.prog == "asv" and hasattr(options, "bench"):  # any other subcommand is just run
        options.func = record
    return options


def record(options: Any) -> None:
    config = importlib.import_module("asv.config").Config.load(options.config)
    wanted, config.environment_type = options.env_spec or [config.environment_type], "existing"
    exists = len(wanted) == 1 and str(wanted[0]).startswith(("existing", ":"))
    found = importlib.import_module("asv.environment").get_environments(config, wanted) if exists else iter(())
    environment = next(found, None)
    if not environment or environment.can_install_project():
        sys.exit(
            "asv must use one environment that exists, or it would install commits of its own choice. Give "
            "`asv run --python=same`. If the project has to be built, install it with --setup."
        )
    here = Path(__file__).parent
    path = os.pathsep.join(os.environ.get(name, "") for name in ("ASV_PYTHONPATH", "PYTHONPATH")).split(os.pathsep)
    with (here / "asv.json").open("a") as file:
        asked = {
            "path": [str(Path(each).absolute()) for each in path if each not in ("", str(here))],
            "python": environment._executable,
            "environment": {**os.environ, **environment.env_vars},
            "root": os.path.abspath(config.benchmark_dir),  # noqa: PTH100 (a link's own name is the package's)
            "patterns": options.bench or [],
            "attributes": getattr(options, "attribute", None) or {},
        }
        file.write(json.dumps(asked) + "\n")


if __name__ == "sitecustomize":
    argparse.ArgumentParser.parse_args = parse  # type: ignore[method-assign, assignment]
