"""Which reader a file belongs to. Its content decides, never its name."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from bot.formats import native, table, text
from bot.formats.documents import Broken, documents, sole
from bot.formats.files import File
from bot.formats.results import Results
from bot.formats.tools import (
    action_custom,
    asv,
    bencher,
    benchmark_js,
    benchmarkdotnet,
    cargo_criterion,
    catch2,
    criterion,
    criterion_text,
    go,
    google_benchmark,
    hyperfine,
    jmh,
    k6,
    libtest,
    lighthouse,
    pyperf,
    pytest_benchmark,
    vitest,
)
from bot.model import InputError, NoResults


class Reader(Protocol):
    """A module that reads one format."""

    TOOL: str  # what messages call it
    MARK: str  # a pattern that such a file has, even when it is cut off

    def read(self, content: Any, results: Results, /) -> None: ...


class JsonReader(Reader, Protocol):
    def recognises(self, document: Any, /) -> bool: ...


# The first that recognises a document reads it, so those with no key of their own come last.
JSON: tuple[JsonReader, ...] = (
    native,
    pytest_benchmark,
    pyperf,
    asv,
    google_benchmark,
    cargo_criterion,
    criterion,
    jmh,
    benchmarkdotnet,
    vitest,
    hyperfine,
    k6,
    lighthouse,
    action_custom,
    bencher,
)
# Every one whose mark is in a log reads it, since one log can hold the output of several tools.
LOGS: tuple[Reader, ...] = (go, catch2, criterion_text, libtest, benchmark_js)


class NotJson(NoResults):
    """Broken JSON that shows no sign of being a result."""


def parse(file: File, content: str) -> list[Results]:
    """Everything that any reader finds in a file."""
    if (document := sole(content)) is not None:  # the usual case, and much quicker than cleaning a log
        return _json(file, [document])

    log = text.clean(text.unix_lines(content))
    readers = [reader for reader in LOGS if re.search(reader.MARK, log, re.MULTILINE)]
    found = _json(file, documents(log))
    try:
        if tables := not found and (table.read(content, file) or table.read(log, file)):
            return tables
    except InputError:
        if not readers:  # otherwise it was a line of a log that looked like a header
            raise
    found += [_read(reader, log, file) for reader in readers]
    if not found:
        if isinstance(first := next(documents(log), None), Broken) and log.lstrip().startswith(first.start):
            raise NotJson(first.cause)
        if log.startswith("window.BENCHMARK_DATA"):
            raise NoResults("it is a history, not one run. Give it to --history, `noise` or `import`.")
        table.explain_absence(content)
    return found


def _json(file: File, found: Iterable[Any]) -> list[Results]:
    results = []
    for document in found:
        if isinstance(document, Broken):
            if any(re.search(reader.MARK, document.start) for reader in JSON):
                raise InputError(document.cause)
        elif reader := next((reader for reader in JSON if reader.recognises(document)), None):
            results.append(_read(reader, document, file))
    return results


def _read(reader: Reader, content: Any, file: File) -> Results:
    results = Results(file, reader.TOOL)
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
