"""Golden files hold the whole text that a user reads, so that every change of wording shows in a diff.

To refresh them, run `REFRESH_GOLDEN=1 .venv/bin/pytest tests/golden`, and read the diff before you commit it.
"""

import os
import re
from pathlib import Path

FOLDER = Path(__file__).parent


def assert_golden(name, text):
    path = FOLDER / name
    if os.environ.get("REFRESH_GOLDEN"):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8"), "If that is intended: REFRESH_GOLDEN=1 pytest tests/golden"


def steady_hashes(text, commits):
    """Spell the first commit that `text` mentions as aaaaaaa, the second as bbbbbbb, and so on."""
    known = {sha[:7] for sha in commits}
    digits = iter("abcdef123456789")
    spelling = {}

    def respell(match):
        short = match[0][:7]
        if short not in known:
            return match[0]
        if short not in spelling:
            spelling[short] = next(digits)
        return spelling[short] * len(match[0])

    return re.sub(r"\b[0-9a-f]{7,40}\b", respell, text)
