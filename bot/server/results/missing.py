"""What a report says about a workflow run whose results are missing."""

import re

from bot import config
from bot.server.store.records import Batch


def problems_and_notes(batch: Batch) -> tuple[list[str], list[str]]:
    """Problems, which mean that results are missing, and notes, which don't."""
    readable = bool(batch.results)
    problems = [each.problem for each in batch.uploads if each.problem and not (each.foreign and readable)]
    notes = [
        f"The artifact `{each.artifact}` holds no results, and was passed over."
        for each in batch.uploads
        if each.foreign and readable
    ]
    if batch.unmatched:
        # A name with a suffix is a file's, so it was probably meant as results. Others are often logs or builds.
        unzipped = any(re.search(r"\.[a-z]{2,5}$", name) for name in batch.unmatched)
        (problems if unzipped else notes).append(_none_matched(batch, unzipped=unzipped))
    if batch.conclusion not in ("success", "skipped", "neutral"):
        ending = _ENDINGS.get(batch.conclusion or "", "did not finish")
        consequence = "its results may be incomplete" if readable else "it left no results"
        problems.insert(0, f"The workflow `{batch.workflow}` {ending}, so {consequence}. See its log, then re-run it.")
    if batch.conclusion == "failure" and any(upload.both_sides for upload in batch.results):
        notes.append(
            f"If `{batch.workflow}` failed only because its Benchwarden step found a regression, give that step "
            "`fail-on: never`. Then this check alone decides, and `/bench accept` can pass it."
        )
    return problems, notes


def _none_matched(batch: Batch, *, unzipped: bool) -> str:
    names = ", ".join(f"`{name}`" for name in batch.unmatched)
    reason = " With `archive: false`, an artifact is named after its file, whatever `name` says." if unzipped else ""
    return (
        f"The workflow `{batch.workflow}` uploaded {names}. Nothing was read, since no name fits `artifacts` in "
        f"`{config.PATH}` (by default `*bench*`).{reason} Rename the {'file' if unzipped else 'artifact'} that has "
        "the results, or list it there."
    )


_ENDINGS = {
    "failure": "failed",
    "cancelled": "was cancelled",
    "timed_out": "timed out",
    "startup_failure": "could not start",
}
