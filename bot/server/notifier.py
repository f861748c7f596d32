"""Sends a message to Slack, mail and the like. This is the only module that knows apprise."""

import asyncio
import logging

from bot.model import InputError


class Notifier:
    def __init__(self, urls: str) -> None:
        """`urls` are separated by spaces or line breaks."""
        from apprise import Apprise  # slow to import, and most servers have no use for it

        logging.getLogger("apprise").disabled = True  # its messages quote addresses and replies, which hold secrets
        self._services = Apprise()
        for number, url in enumerate(urls.split(), 1):
            if not self._services.add(url):
                raise InputError(
                    f"Address {number} of BENCHWARDEN_NOTIFY_URLS is not one that apprise can use. Write it like "
                    "slack://TOKEN_A/TOKEN_B/TOKEN_C; https://github.com/caronc/apprise lists every kind."
                )

    async def send(self, title: str, body: str, *, good_news: bool) -> list[str]:
        """Returns the names of the services that failed."""
        from apprise import Apprise, NotifyFormat, NotifyType

        kind = NotifyType.SUCCESS if good_news else NotifyType.FAILURE
        sends = (
            asyncio.to_thread(Apprise(each).notify, body, title, kind, NotifyFormat.TEXT) for each in self._services
        )
        outcomes = zip(self._services, await asyncio.gather(*sends), strict=True)
        return [str(service.service_name) for service, sent in outcomes if not sent]
