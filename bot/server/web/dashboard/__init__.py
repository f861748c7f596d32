"""The front page, and the pages of a repository, its benchmarks and its incidents."""

from bot.server.web.dashboard.handlers import branch_page, routes

__all__ = ["branch_page", "routes"]
