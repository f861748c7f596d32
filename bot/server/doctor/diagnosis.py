from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Diagnosis:
    level: Literal["ok", "note", "fault"]  # a note is worth reading, but the server works
    subject: str
    text: str
    remedy: str = ""
    quotation: str = ""  # Markdown that the App would post
