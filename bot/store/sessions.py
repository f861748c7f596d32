"""Who is signed in. The key that opens a session is in its browser's cookie alone, so Redis holds no usable token."""

from hashlib import sha256
from typing import Any

from cryptography.fernet import Fernet

from bot.store.records import Record


class Session(Record):
    login: str
    token: str


class Sessions:
    def __init__(self, redis: Any) -> None:
        self._redis = redis

    async def start(self, session: Session, seconds: int) -> str:
        """Returns the session's secret."""
        secret = Fernet.generate_key().decode().removesuffix("=")  # or its cookie would need quotes
        sealed = Fernet(secret + "=").encrypt(session.model_dump_json().encode())
        await self._redis.set(_key(secret), sealed, ex=seconds)
        return secret

    async def open(self, secret: str) -> Session | None:
        found = await self._redis.get(_key(secret))
        return Session.model_validate_json(Fernet(secret + "=").decrypt(found)) if found else None

    async def end(self, secret: str) -> None:
        await self._redis.delete(_key(secret))


def _key(secret: str) -> str:
    return f"bw:session:{sha256(secret.encode(errors='replace')).hexdigest()}"
