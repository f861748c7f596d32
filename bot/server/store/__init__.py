"""The only code that knows Redis keys and the object store."""

from bot.server.store.database import Store
from bot.server.store.errors import Outage
from bot.server.store.locks import Busy
from bot.server.store.repository import RepositoryStore

__all__ = ["Busy", "Outage", "RepositoryStore", "Store"]
