"""Records which modules a measured Python loads. A copy of this is that Python's `sitecustomize`.

It must work on any Python from 3.8 on, and slow down nothing but imports. Beside it lie `working-tree`, which it reads,
and `loaded`, which it writes.
"""

import os
import sys
from importlib.machinery import ExtensionFileLoader, PathFinder, SourceFileLoader

HERE = os.path.dirname(__file__)  # noqa: PTH120 (pathlib takes milliseconds to import)


def observe(loader: type, method: str) -> None:
    original = getattr(loader, method)
    with open(f"{HERE}/working-tree", "rb") as file:  # noqa: PTH123
        working_tree = os.fsdecode(file.read())

    def load(self: SourceFileLoader, what: object) -> object:
        if self.path.startswith(working_tree):
            sys.dont_write_bytecode = True  # or it would leave a __pycache__ there
        # Not through a descriptor that is kept open, since programs close those that they don't know.
        record = os.open(f"{HERE}/loaded", os.O_WRONLY | os.O_APPEND)
        os.write(record, os.fsencode(self.path) + b"\0")
        os.close(record)
        return original(self, what)

    setattr(loader, method, load)


def run_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec(__name__, [path for path in sys.path if path != HERE])
    if spec and isinstance(spec.loader, SourceFileLoader) and (code := spec.loader.get_code(__name__)):
        exec(code, {"__name__": __name__, "__file__": spec.origin})


if __name__ == "sitecustomize":
    run_hidden_sitecustomize()
    observe(SourceFileLoader, "get_code")
    observe(ExtensionFileLoader, "create_module")
