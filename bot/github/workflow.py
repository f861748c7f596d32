"""The identity of a workflow's job: the token that GitHub Actions gives it."""

from collections.abc import Mapping
from typing import Any

import aiohttp

from bot.github.client import Client

LOGIN = "github-actions[bot]"


class WorkflowClient(Client):
    def __init__(self, session: aiohttp.ClientSession, *, token: str, api_url: str) -> None:
        super().__init__(session, api_url=api_url, write_interval=0)  # a job writes once
        self._token = token

    async def token(self) -> str:
        return self._token

    def wrote(self, post: Mapping[str, Any]) -> bool:
        """By the login, which no person can have. The id of the App behind it differs on Enterprise Server."""
        return (post.get("user") or {}).get("login") == LOGIN
