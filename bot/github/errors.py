from collections.abc import Iterator
from contextlib import contextmanager


class GitHubError(Exception):
    """GitHub refused a request. The message holds no token and no signed URL."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class NotFound(GitHubError):
    """404 or 410."""


class Unavailable(GitHubError):
    """An outage, which may end soon. If the request was a write, it may still have taken effect."""


class Uninstalled(GitHubError):
    """The installation was removed or suspended."""


class RateLimited(Exception):
    """Not a `GitHubError`, so that code which ignores a refusal does not ignore this."""

    def __init__(self, wait: float) -> None:
        super().__init__(f"rate limited for {wait:.0f} s")
        self.wait = wait


class BadDownload(Exception):
    """An artifact that can't be downloaded, even on a retry. The message completes "The artifact ..."."""


@contextmanager
def tolerating(*statuses: int) -> Iterator[None]:
    """Like `suppress`, for a `GitHubError` with one of these statuses."""
    try:
        yield
    except GitHubError as error:
        if error.status not in statuses:
            raise
