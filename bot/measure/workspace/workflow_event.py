"""The event that started the GitHub Actions workflow in which this process runs."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bot.model import InputError


@dataclass(frozen=True)
class WorkflowEvent:
    name: str
    payload: Any

    @classmethod
    def from_environment(cls) -> Self | None:
        """None outside a workflow."""
        name, path = os.environ.get("GITHUB_EVENT_NAME"), os.environ.get("GITHUB_EVENT_PATH")
        if not (name and path):
            return None
        try:
            return cls(name, json.loads(Path(path).read_bytes()))
        except (OSError, ValueError) as error:
            raise InputError(f"The workflow's event can't be read: {error}. Check GITHUB_EVENT_PATH.") from None

    def get(self, path: str) -> Any:
        """The value at a path such as "pull_request.head.sha", or None."""
        value = self.payload
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value
