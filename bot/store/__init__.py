"""The only code that knows Redis keys and the object store."""

from bot.store.database import Store
from bot.store.errors import Outage
from bot.store.locks import Busy
from bot.store.repository import RepositoryStore

__all__ = ["Busy", "Outage", "RepositoryStore", "Store"]
