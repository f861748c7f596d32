from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "fault"]  # a note is worth reading, but the server works
    subject: str
    text: str
    mend: str = ""
