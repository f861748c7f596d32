"""Records which files a measured Python runs. During the warm-up, a copy of this is that Python's `sitecustomize`.

It must work on any Python from 3.8 on. Beside it lie `working-tree`, which it reads, and `executed`, which it writes.
"""

import importlib.machinery
import os
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
WORKING_TREE = os.fsdecode((HERE / "working-tree").read_bytes())


def observe(event: str, arguments: Any) -> None:
    if event == "compile" and str(arguments[1]).startswith(WORKING_TREE):
        sys.dont_write_bytecode = True  # or it would leave a __pycache__ there
    elif event == "exec":
        # Not through a descriptor that is kept open, since programs close those that they don't know.
        with (HERE / "executed").open("ab") as record:
            record.write(os.fsencode(getattr(arguments[0], "co_filename", "")) + b"\0")


def run_hidden_sitecustomize() -> None:
    spec: Any = importlib.machinery.PathFinder.find_spec(__name__, [path for path in sys.path if path != str(HERE)])
    if spec:
        exec(spec.loader.get_code(__name__), {"__name__": __name__, "__file__": spec.origin})


if __name__ == "sitecustomize":
    run_hidden_sitecustomize()
    sys.addaudithook(observe)
