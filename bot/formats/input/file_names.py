"""What the names of files say about them: which are repeats of one measurement, and how the others differ."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Sequence

# Patterns are compiled on first use, since a bare file needs none of them.
_EXTENSION = r"(\.(json|jsonl|ndjson|txt|log|out|xml|csv|tsv|gz|zip)){1,9}(?=/|$)"
_STAMP = r"""(?x)(?<![a-z\d])(
        [\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}                                # a UUID
      | 20\d\d[-_.]?(0[1-9]|1[0-2])[-_.]?[0-3]\d                              # a date,
        ([t_ .-]?\d\d[-_.:]?\d\d([-_.:]?\d\d)?(\.\d+)?z?)?                    # perhaps with a time
      | 1\d{9}(\d{3})?(?<!0{6})                                               # seconds or milliseconds since 1970
      | (?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,64}                                 # a hash
      | 0\d{3}                                                                # pytest-benchmark's counter
    )(?![a-z\d])"""
_DATE = r"(?<![a-z\d])(20[1-3]\d)[-_.]?(0[1-9]|1[0-2])[-_.]?([0-3]\d)(?:\d{4}|\d{6})?(?![a-su-z\d])"
_EPOCH = r"(?<![a-z\d])(1[6-9]\d{8})(?:\d{3})?(?<!0{6})(?![a-z\d])"
_COUNTED = r"(?<![a-z])(run|round|rep|repeat|trial|attempt|try|pass|sample)[-_. ]?\d+(?!\.?\d)"
_LAST_NUMBER = r"(?s)(.*?)((?<![a-z])[a-z]++|(?<![-_. (/]))[-_. (/]*+(?<!\d)(?<!\d\.)(\d{1,6})\)?(\D*)"
_PARAMETERS = r"[a-z]|(thread|worker|cpu|core|proc|job|client|user|size|level|version|py|python|opt)s?"
_LONGEST = 400  # of a path that is worth taking apart


def stems(paths: Collection[str]) -> dict[str, str]:
    """Each path without its counters, dates and hashes. Repeats of one measurement have the same stem."""
    if not any(paths):
        return dict.fromkeys(paths, "")
    found = {path: re.sub(_COUNTED, r"\1", re.sub(_STAMP, "", re.sub(_EXTENSION, "", path.lower()))) for path in paths}
    numbered: dict[str, dict[str, int]] = defaultdict(dict)
    for path, stem in found.items():
        match = re.fullmatch(_LAST_NUMBER, stem) if len(stem) <= _LONGEST else None
        if match and not re.fullmatch(_PARAMETERS, match[2]):
            numbered[match[1] + match[2] + match[4]][path] = int(match[3])
    plain = set(found.values())
    for stem, numbers in numbered.items():
        # Numbers such as 1, 2, 3 count runs. Numbers such as 18, 20, 22 are versions or sizes.
        distinct = set(numbers.values())
        if stem in plain:  # the first file often has no number
            distinct.add(min(distinct) - 1)
        if len(distinct) > 1 and min(distinct) <= 1 and max(distinct) - min(distinct) == len(distinct) - 1:
            found |= dict.fromkeys(numbers, stem)
    return found


def moment_of(path: str) -> float | None:
    """The date in a path, in seconds since 1970."""
    if date := re.search(_DATE, path.lower()):
        return time.mktime((int(date[1]), int(date[2]), int(date[3]), 12, 0, 0, 0, 0, 0))
    return float(epoch[1]) if (epoch := re.search(_EPOCH, path.lower())) else None


def differences(texts: Sequence[str]) -> list[str]:
    """Each text without the words at its start and end that all of them share."""
    words = [re.findall(r"[^-_/ ]+", text) for text in texts]
    start = _shared(words)
    words = [each[start:] for each in words]
    end = _shared([each[::-1] for each in words])
    return ["-".join(each[: len(each) - end]) for each in words]


def _shared(lists: list[list[str]]) -> int:
    """How many items at the start all lists have in common."""
    columns = zip(*lists, strict=False)
    return next((count for count, column in enumerate(columns) if len(set(column)) > 1), min(map(len, lists)))


def natural_order(path: str) -> list[tuple[int, str]]:
    """A sort key that puts `run-2` before `run-10`."""
    parts = re.split(r"(\d+)", path)
    return [(len(part.lstrip("0")), part.lstrip("0")) if part.isdigit() else (0, part) for part in parts]
