"""The only code that speaks to GitHub."""

from bot.github.app import App
from bot.github.errors import BadDownload, GitHubError, NotFound, RateLimited, Unavailable, Uninstalled, tolerating
from bot.github.objects import Artifact, Commit, Pull, QueueEntry, Repository, WorkflowRun, newest_of_each_name
from bot.github.repository import RepositoryAPI

__all__ = [
    "App",
    "Artifact",
    "BadDownload",
    "Commit",
    "GitHubError",
    "NotFound",
    "Pull",
    "QueueEntry",
    "RateLimited",
    "Repository",
    "RepositoryAPI",
    "Unavailable",
    "Uninstalled",
    "WorkflowRun",
    "newest_of_each_name",
    "tolerating",
]
