"""Why a measurement failed. The note is stored with the results, so that the job that reports can read it."""

from pathlib import Path

NOTE = "failure.md"  # the readers of results pass over Markdown
MAX_BYTES = 400


def record(folder: Path, message: str) -> None:
    """Only the first line is kept. The others quote a command's output, and only the log masks secrets in that."""
    folder.mkdir(parents=True, exist_ok=True)
    first = message.partition("\n")[0]
    (folder / NOTE).write_text(first, encoding="utf-8", errors="replace")


def recorded(results: Path) -> str | None:
    """The note in a folder or a zip. It may be a stranger's text."""
    from bot.formats.input.files import walk
    from bot.formats.limits import Tally

    for file in walk(results, Tally()):
        if file.path == NOTE:
            return next(file.chunks(), b"")[:MAX_BYTES].decode(errors="replace")
    return None
