"""Which reader a file belongs to. Its content decides, never its name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from bot.formats import native, text
from bot.formats.documents import Broken, documents
from bot.formats.files import File
from bot.formats.results import Results
from bot.formats.tools import pytest_benchmark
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
)
# Every one whose mark is in a log reads its lines, since one log can hold the output of several tools.
LOGS: tuple[Reader, ...] = ()


class NotJson(NoResults):
    """Broken JSON that shows no sign of being a result."""


def parse(file: File, content: str) -> list[Results]:
    """Everything that any reader finds in a file."""
    log = content if content.lstrip()[:2].strip() == "{" or content.startswith('{"') else _clean(content)
    found, leftover = _json(file, log)
    if not found:
        found = _logs(file, _clean(content) if log is content else log)
    if not found and leftover:
        raise NotJson(leftover.cause)
    return found


def _clean(content: str) -> str:
    return text.clean(text.unix_lines(content))


def _json(file: File, log: str) -> tuple[list[Results], Broken | None]:
    found: list[Results] = []
    leftover = None
    for document in documents(log):
        if isinstance(document, Broken):
            if any(re.search(reader.MARK, document.start) for reader in JSON):
                raise InputError(document.cause)
            leftover = leftover or document
        elif reader := next((reader for reader in JSON if reader.recognises(document)), None):
            found.append(_read(reader, document, file))
    return found, leftover


def _logs(file: File, log: str) -> list[Results]:
    readers = [reader for reader in LOGS if re.search(reader.MARK, log, re.MULTILINE)]
    lines = text.lines(log) if readers else []
    return [_read(reader, lines, file) for reader in readers]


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
