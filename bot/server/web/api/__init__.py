"""`/api/v1`: the dashboard's data as JSON."""

from bot.server.web.api.handlers import routes

__all__ = ["routes"]
