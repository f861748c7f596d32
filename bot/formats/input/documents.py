"""JSON and XML documents: a whole file, or several of them among other output."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from bot.formats import limits
from bot.formats.input.files import File
from bot.formats.input.text import decode, has
from bot.model import InputError

_START = re.compile(r'^[ \t]*(?=\{\s*"|\[\s*\{|\[\[\d|\[\s*"(?:BenchmarkGroup|Trial|TrialEstimate)",)', re.MULTILINE)
_ATTEMPTS = 100  # each failure costs a pass over the text, to find its line number


@dataclass(frozen=True)
class Broken:
    """Text that begins as JSON but isn't."""

    start: str
    cause: str
    cut_off: bool


def documents(text: str) -> Iterator[Any]:
    """Each object, or array of objects or arrays, that begins on a line of its own. Some may be `Broken`."""
    if not has_document(text):
        return
    position, failures = 0, 0
    while failures < _ATTEMPTS and (start := _START.search(text, position)):
        if position == 0:
            _check_size(text)
        document, position = _parse(text, start.end())
        failures += isinstance(document, Broken)
        yield document


def has_document(text: str) -> bool:
    return ("{" in text or "[" in text) and has(_START.pattern, text)


def sole(text: str) -> Any:
    """The document, if the text is one and nothing else. Otherwise None."""
    if not (start := _START.match(text)):
        return None
    _check_size(text)
    document, end = _parse(text, start.end())
    return None if isinstance(document, Broken) or text[end:].strip() else document


def _parse(text: str, start: int) -> tuple[Any, int]:
    """The value at `start`, and where it ends."""
    try:
        return json.JSONDecoder().raw_decode(text, start)
    except RecursionError:
        raise limits.TooLarge("its JSON is nested too deeply to be a result. Leave it out.") from None
    except json.JSONDecodeError as error:
        is_near_end = len(text) - error.pos < limits.LINE_CHARACTERS
        cut_off = is_near_end and not re.search(r"[\n}\]]", text[error.pos :].rstrip())
        cause = (
            f"it is cut off at line {error.lineno}. Check that the tool finished, and that all of the file was saved."
            if cut_off
            else f"its JSON is broken at line {error.lineno}, column {error.colno} ({error.msg}). "
            "Have the tool write to a file of its own, with no other output mixed in."
        )
        so_far = text[start : error.pos] + text[error.pos : error.pos + limits.LINE_CHARACTERS].partition("\n")[0]
        return Broken(so_far[:100_000], cause, cut_off), max(error.pos, start + 1)
    except ValueError:
        raise InputError("it holds a number with thousands of digits. Correct it, or leave the file out.") from None


def whole(text: str, start: int = 0) -> Any:
    """The one document that must be at `start`."""
    _check_size(text)
    document, _ = _parse(text, start)
    if isinstance(document, Broken):
        raise InputError(document.cause)
    return document


def beside(file: File, relative: str) -> Any:
    """A file that describes this one, or an empty object if it is not there."""
    neighbour = file.beside(relative)
    return whole(decode(neighbour.read()).lstrip()) if neighbour else {}


def first_of(document: Any, key: str) -> dict[str, Any]:
    """The first object of the document's list under `key`. Empty if there is none."""
    entries = document.get(key) if isinstance(document, dict) else None
    return entries[0] if isinstance(entries, list) and entries and isinstance(entries[0], dict) else {}


def _check_size(text: str) -> None:
    """Check before parsing, since an empty list takes twenty times more memory than its text."""
    if len(text) > limits.NODES:
        limits.check(text.count("{") + text.count("[") + text.count('":'), limits.NODES, "JSON objects and keys")
        limits.check(text.count(","), limits.SAMPLES, "values")


def parse_xml(document: str, listener: object, *, remedy: str) -> None:
    """Call the listener's `start(tag, attributes)` and `end(tag)`."""
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import DefusedXMLParser, ParseError

    limits.check(document.count("<") + document.count('="'), limits.NODES, "XML tags and attributes")
    parser = DefusedXMLParser(target=listener, forbid_dtd=True)
    try:
        parser.feed(document)
        parser.close()
    except (ParseError, DefusedXmlException) as error:
        raise InputError(f"its XML is broken ({error}). {remedy}") from None
