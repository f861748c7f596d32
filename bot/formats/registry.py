"""Which reader a file belongs to. Its content decides, never its name."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, Protocol

from bot.formats import text
from bot.formats.documents import Broken, documents, sole
from bot.formats.files import File
from bot.formats.results import Results
from bot.model import InputError, NoResults


class Reader(Protocol):
    """A module that reads one format. With `IN_PIECES`, a file's JSON documents are one run, and not repeats."""

    TOOL: str  # what messages call it
    MARK: str  # a pattern that such a file has, even when it is cut off

    def read(self, content: Any, results: Results, /) -> None: ...

    def recognises(self, document: Any, /) -> bool: ...  # only a JSON reader needs this


# The first that recognises a document reads it, so those with no key of their own come last.
JSON = (
    "native",
    "tools.pytest_benchmark",
    "tools.pyperf",
    "tools.asv",
    "tools.google_benchmark",
    "tools.cargo_criterion",
    "tools.criterion",
    "tools.jmh",
    "tools.benchmarkdotnet",
    "tools.vitest",
    "tools.hyperfine",
    "tools.k6",
    "tools.lighthouse",
    "tools.action_custom",
    "tools.bencher",
)
# Every one whose mark is in a log reads it, since one log can hold the output of several tools.
LOGS = ("tools.go", "tools.catch2", "tools.criterion_text", "tools.libtest", "tools.benchmark_js")


class NotJson(NoResults):
    """Broken JSON that shows no sign of being a result."""


def parse(file: File, content: str) -> list[Results]:
    """Everything that any reader finds in a file."""
    if (document := sole(content)) is not None:  # the usual case, and much quicker than cleaning a log
        return _json(file, [document])

    from bot.formats import table

    log = text.clean(text.unix_lines(content))
    readers = [reader for reader in map(_reader, LOGS) if re.search(reader.MARK, log, re.MULTILINE)]
    found = _json(file, documents(log))
    try:
        if tables := not found and (table.read(content, file) or table.read(log, file)):
            return tables
    except InputError:
        if not readers:  # otherwise it was a line of a log that looked like a header
            raise
    found += [_read(reader, log, Results(file, reader.TOOL)) for reader in readers]
    if not found:
        if isinstance(first := next(documents(log), None), Broken) and log.lstrip().startswith(first.start):
            raise NotJson(first.cause)
        if log.startswith("window.BENCHMARK_DATA"):
            raise NoResults("it is a history, not one run. Give it to --history, `noise` or `import`.")
        table.explain_absence(content)
    return found


def _json(file: File, found: Iterable[Any]) -> list[Results]:
    results: list[Results] = []
    for document in found:
        if isinstance(document, Broken):
            marked = any(re.search(reader.MARK, document.start) for reader in map(_reader, JSON))
            if marked or (results and document.cut_off):
                raise InputError(document.cause)
        elif reader := next((reader for reader in map(_reader, JSON) if reader.recognises(document)), None):
            if not (results and results[-1].tool == reader.TOOL and hasattr(reader, "IN_PIECES")):
                results.append(Results(file, reader.TOOL))
            _read(reader, document, results[-1])
    return results


@cache
def _reader(module: str) -> Reader:
    """Imported when its turn comes, so that the common formats don't pay for the rest."""
    return import_module(f"bot.formats.{module}")


def _read(reader: Reader, content: Any, results: Results) -> Results:
    with well_formed(reader.TOOL):
        reader.read(content, results)
    return results


@contextmanager
def well_formed(tool: str) -> Iterator[None]:
    """Readers take the layout for granted. Where a file departs from it, the fault is put into words here."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        cause = f"the field {error} is missing" if isinstance(error, KeyError) else f"a field is malformed: {error}"
        raise InputError(
            f"it looks like {tool} results, but {cause[:200]}. Give the file as it was written, or write it again."
        ) from error
