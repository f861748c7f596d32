"""`benchwarden doctor`: what would keep the server from working, and how to fix it."""

from bot.doctor import github, storage
from bot.doctor.diagnosis import Diagnosis
from bot.settings import Settings, misspelled_variables

__all__ = ["Diagnosis", "examine"]


async def examine(settings: Settings) -> list[Diagnosis]:
    ignored = [Diagnosis("note", "Settings", sentence) for sentence in misspelled_variables()]
    return [*ignored, *await github.examine(settings), *await storage.examine(settings)]
