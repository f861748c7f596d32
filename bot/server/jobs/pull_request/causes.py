"""What naming a regression's causes needs from GitHub, and gives to it."""

from collections.abc import Sequence

from bot.github import GitHubError, Pull
from bot.model.diff import PullChanges
from bot.report.words.causes import Annotation
from bot.server.jobs.work import Work
from bot.server.store.records import Batch


async def changes_of(work: Work, pull: Pull | None, batches: Sequence[Batch]) -> PullChanges | None:
    """None leaves the profiles as their job marked them."""
    profiled = [upload for batch in batches for upload in batch.results if upload.profiled]
    if not pull or not profiled:
        return None
    try:
        return PullChanges(*await work.github.patches(pull.number, pull.head_sha, profiled[-1].commit))
    except GitHubError:  # GitHub refuses a diff that is too large, and the verdict doesn't need it
        return None


def for_check(annotation: Annotation) -> dict[str, str | int]:
    return {
        "path": annotation.path,
        "start_line": annotation.line,
        "end_line": annotation.line,
        "annotation_level": "warning",
        "title": annotation.title,
        "message": annotation.message,
    }
