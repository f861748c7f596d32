"""Building blocks of GitHub Markdown that keep untrusted text from acting as markup, and a body within its size."""

import re
from collections.abc import Iterable, Sequence

from bot.report.words.figures import clip, visible
from bot.report.words.wording import Named

LIMIT = 63_000  # bytes; GitHub takes 65,535, and the App adds its marker
WARNING = "⚠️ "

# Backslash escapes don't stop GitHub from making mentions, references, emoji and formulas.
# Only code spans do, so any word that could become one of those is put in a code span.
_ACTIVE = re.compile(r"[\\`*_~\[\]<>&|#@$]|:\S|www\.|(?<![a-z0-9])[a-z]+-\d|[0-9a-f]{7}", re.IGNORECASE)
_WORD = re.compile(r"(?<!\S)([(\"']*)(?:`([^`]+)`|(\S+?))([)\"'.,;:!?]{0,4})(?!\S)")
_OPENS_BLOCK = re.compile(r"[-+=/:]|\d+[.)](?!\S)|```")  # a list, a rule, a fence or a /bench command
_PIECE = re.compile(r".{1,60}$|.{10,48}(?:::|[/ ,])|.{10,49}[._\[(-]|.{50}")  # one line of a long name


def code(text: str) -> str:
    """A name as a code span. In a table it also has to pass through `table_row`."""
    # The zero-width space is for replies by e-mail, which quote the name without its code span.
    text = visible(text).replace("@", "@\u200b") or " "
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if text.strip() and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def literal(text: str) -> str:
    """Prose as one line that formats nothing, notifies nobody and links nowhere. Its own code spans stay."""
    line = _inline(text)
    return f"\u200b{line}" if _OPENS_BLOCK.match(line) else line


def _inline(text: str) -> str:
    return _WORD.sub(_disarm, visible(" ".join(text.split())))


def _disarm(match: re.Match[str]) -> str:
    before, quoted, word, after = match.groups()
    if quoted or _ACTIVE.search(word + after):
        return f"{before}{code(quoted or word)}{after}"
    return match[0]


def prose(text: str) -> str:
    """`literal`, cut to a length that leaves room for the rest of the report."""
    return literal(clip(text, 1000))


def phrase(text: str, length: int = 120) -> str:
    """Like `prose`, for text that doesn't start a line."""
    return _inline(clip(text, length))


def unbroken(text: str) -> str:
    """A phrase that a narrow column must not wrap."""
    return phrase(text, 60).replace(" ", "\u00a0")


def name(text: str, length: int = 80) -> str:
    return code(clip(text, length))


def label(item: Named, *, suite: bool) -> str:
    # A code span never wraps inside a word, and a long one would push the numbers out of sight.
    pieces = _PIECE.findall(clip(visible(clip(item.name, 200)), 200)) or [""]
    parts = ["<wbr>".join(map(code, pieces))]
    if item.metric != "time":
        parts.append(phrase(item.metric, 60))
    if suite and item.suite:
        parts.append(f"in {name(item.suite)}")
    return " ".join(parts)


def commit(sha: str) -> str:
    return code(sha[:7])


def link(text: str, url: str) -> str:
    return f"[{text}](<{url}>)"


def stacked(markdown: str, small: str) -> str:
    """A table cell with a second line in small print."""
    return "<br>".join(filter(None, [markdown, small and f"<sub>{phrase(small, 200)}</sub>"]))


def table_row(*cells: str) -> str:
    # Cells are split before code spans are read, so a bar needs its backslash even inside one.
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def size(text: str) -> int:
    return len(text.encode())


def fit(
    lines: Iterable[str],
    total: int,
    budget: int,
    *,
    head: Sequence[str] = (),
    gap: str = "\n",
    rest: str = "more left out for lack of room.",
) -> str:
    """As many of the `total` lines as fit into `budget` bytes under `head`, and how many were left out."""
    if not total:
        return ""
    kept: list[str] = []
    budget -= size(gap.join(head)) + size(rest) + 20
    for line in lines:
        budget -= size(line) + len(gap)
        if budget < 0:
            break
        kept.append(line)
    return paragraphs(gap.join([*head, *kept]), f"{total - len(kept):,} {rest}" if len(kept) < total else "")


def remarks(texts: Sequence[str], budget: int, sign: str = "") -> str:
    """A paragraph for each text."""
    return fit((sign + prose(text) for text in texts), len(texts), budget, gap="\n\n")


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def fold(summary: str, body: str) -> str:
    """`summary` is HTML, so it must never hold untrusted text."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"
