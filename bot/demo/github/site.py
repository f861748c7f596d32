"""The addresses of the stand-in, and the one App that is registered with it."""

from bot.demo.github.app import App

API_PREFIX = "/api/v3"


class Site:
    def __init__(self) -> None:
        self.app = App()
        self.web_url = ""
        self.storage_url = ""

    @property
    def api_url(self) -> str:
        return self.web_url + API_PREFIX

    @property
    def app_id(self) -> int:
        return self.app.id

    @property
    def private_key(self) -> str:
        return self.app.pem
