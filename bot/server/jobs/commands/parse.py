"""Finds `/bench` commands in a comment, and reads their arguments. Pure."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from bot.analysis import matches
from bot.model import Identity, InputError
from bot.model.units import share

MAX_COMMANDS = 5  # in one comment
_LINE = re.compile(r"\s*/bench(?:\s++(\S++)\s*+(.*))?", re.IGNORECASE)
_QUOTED = re.compile(r"""(?:`([^`]+)`|"([^"]+)"|'([^']+)'|“([^”]+)”)(?:\s++(.*))?""")
_OPENING = re.compile(r"`+|<!--")
_NAME_LIKE = re.compile(r"[*_\[]|::|\w/\w+/|Benchmark[A-Z]")


@dataclass(frozen=True)
class SlashCommand:
    name: str
    argument: str = ""


def parse(body: str) -> list[SlashCommand]:
    """A command starts a line of ordinary text: not of a quotation, a list, a code block or hidden HTML."""
    found = [_LINE.fullmatch(line.strip()) for line in _plain_lines(body)]
    commands = [SlashCommand((match[1] or "help").lower(), (match[2] or "").strip()) for match in found if match]
    return commands[:MAX_COMMANDS]


def _plain_lines(body: str) -> Iterator[str]:
    tokens = MarkdownIt("commonmark").disable("inline").parse(body)
    for opening, token in pairwise(tokens):
        if opening.level == 0 and (opening.type == "paragraph_open" or opening.markup in ("-", "=")):
            # A line break inside a code span or an HTML comment doesn't start a line.
            yield from _with_spans_joined(token.content[:10_000]).split("\n")


def _with_spans_joined(text: str) -> str:
    """A single regular expression would be slow: it searches to the end for each opening that is never closed."""
    last_run = {run[0]: run.start() for run in re.finditer("`+", text)}
    last_comment_end = text.rfind("-->")
    parts, done = [], 0
    openings = _OPENING.finditer(text)
    for opening in openings:
        if opening.start() < done:
            continue
        if opening[0] == "<!--" and last_comment_end >= opening.end():
            end = text.index("-->", opening.end()) + len("-->")
        elif last_run.get(opening[0], -1) > opening.start():
            end = next(each for each in openings if each[0] == opening[0]).end()
        else:
            continue
        parts += [text[done : opening.start()], text[opening.start() : end].replace("\n", " ")]
        done = end
    return "".join(parts) + text[done:]


def unquoted(text: str) -> str:
    match = _QUOTED.fullmatch(text)
    return next(filter(None, match.groups()[:4])) if match and not match[5] else text


def rerun_options(argument: str) -> tuple[str | None, float | None]:
    """The base and the minimum change."""
    base, min_change = None, None
    for word in re.sub(" ?= ?", "=", " ".join(argument.split()).replace(" %", "%")).split():
        key, _, value = word.partition("=")
        key, value = key.lower().replace("_", "-").lstrip("-"), unquoted(value)
        if key == "base" and value:
            base = value
        elif key == "min-change":
            min_change = share(value)
        else:
            raise InputError("`/bench rerun` takes only `base=<ref>` and `min-change=5%`.")
    return base, min_change


def accept_arguments(argument: str, benchmarks: Sequence[Identity]) -> tuple[str | None, str]:
    """The pattern and the reason. The first word is a pattern if it is quoted, or is or looks like a name."""
    if match := _QUOTED.fullmatch(argument):
        quoted = next(filter(None, match.groups()[:4]))
        is_pattern = match[5] or any(pattern_fits(quoted, each) for each in benchmarks)
        return (quoted, match[5] or "") if is_pattern else (None, quoted)
    first, *rest = argument.split(maxsplit=1) or [""]
    first = first.rstrip(":,")
    if first and (
        _NAME_LIKE.search(first) or any(pattern_fits(first, each) for each in benchmarks) or _is_typo(first, benchmarks)
    ):
        return first, "".join(rest)
    return None, argument


def _is_typo(word: str, benchmarks: Sequence[Identity]) -> bool:
    """Such as "prase" for "parse", but not "parser", which could be the first word of a reason."""
    known = {each.casefold() for _, name, _ in benchmarks for each in _spellings(name)}
    close = difflib.get_close_matches(word.casefold(), known, n=1, cutoff=0.8)
    return len(word) > 3 and bool(close) and not word.casefold().startswith(close[0])


def _spellings(name: str) -> set[str]:
    short = name.rpartition("::")[2]
    return {name, short, short.partition("[")[0], short.partition("[")[0].rpartition(".")[2]}


def pattern_fits(pattern: str, benchmark: Identity) -> bool:
    """Whether `pattern` matches the whole name, or the name without its module or its parameters."""
    suite, name, metric = benchmark
    return any(matches(pattern, each, metric, suite) for each in _spellings(name))
