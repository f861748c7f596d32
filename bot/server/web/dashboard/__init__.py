"""The front page, and the pages of a repository, its benchmarks and its incidents."""

from bot.server.web.dashboard.handlers import by_link, routes

__all__ = ["by_link", "routes"]
