"""`benchwarden doctor`: what would keep the server from working, and how to fix it."""

from bot.server.doctor import github, storage
from bot.server.doctor.diagnosis import Diagnosis
from bot.server.settings import Settings, misspelled_variables

__all__ = ["Diagnosis", "examine"]


async def examine(settings: Settings) -> list[Diagnosis]:
    ignored = [Diagnosis("note", "Settings", sentence) for sentence in misspelled_variables()]
    return [*ignored, *await github.examine(settings), *await storage.examine(settings)]
