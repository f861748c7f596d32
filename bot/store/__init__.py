"""The only code that knows Redis keys."""

from bot.store.database import Store
from bot.store.errors import Outage
from bot.store.locks import Busy
from bot.store.repository import RepositoryStore

__all__ = ["Busy", "Outage", "RepositoryStore", "Store"]
