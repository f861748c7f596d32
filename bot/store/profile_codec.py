"""A profile as JSON, for the header of stored results."""

from dataclasses import astuple
from typing import Any

import numpy as np

from bot.model.profile import Function, Profile


def describe(profile: Profile) -> dict[str, Any]:
    return vars(profile) | {"functions": [*map(astuple, profile.functions)], "costs": profile.costs.tolist()}


def restore(described: dict[str, Any]) -> Profile:
    converted: dict[str, Any] = {
        "functions": tuple(Function(*fields) for fields in described["functions"]),
        "stacks": tuple(map(tuple, described["stacks"])),
        "costs": np.array(described["costs"], dtype=float),
    }
    return Profile(**described | converted)
