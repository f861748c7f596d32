"""profiles.json, which `benchwarden run --profile` writes."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError, model_validator

from bot.formats import limits
from bot.model import InputError
from bot.model.profile import MAX_DEPTH, MAX_NAME, MAX_PROFILES, MAX_STACKS, Function, Profile

NAME = "profiles.json"
MAX_ROUNDS = 100

_Name = Annotated[str, Field(max_length=MAX_NAME)]
_Line = Annotated[int, Field(ge=0, lt=2**31)]
_Amount = Annotated[float, Field(ge=0, le=1e30)]
_Stack = Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1, max_length=MAX_DEPTH)]
_Costs = Annotated[list[Annotated[int, Field(ge=0, lt=2**63)]], Field(min_length=1, max_length=MAX_ROUNDS)]


class _Profile(BaseModel):
    benchmark: Annotated[str, Field(max_length=limits.NAME_CHARACTERS)]
    profiler: _Name
    sample: _Amount
    equal_work: bool
    functions: list[tuple[_Name, _Name, _Line, _Line, bool, bool, _Amount | None]]
    stacks: Annotated[list[_Stack], Field(min_length=1, max_length=MAX_STACKS)]
    costs: list[_Costs]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if len(self.costs) != len(self.stacks) or len(set(map(len, self.costs))) > 1:
            raise ValueError("each stack needs one cost for each round")
        if max(map(max, self.stacks)) >= len(self.functions):
            raise ValueError("a stack names a function that is not listed")
        return self


class _File(BaseModel):
    benchwarden_profiles: Literal[1]
    base: Annotated[list[_Profile], Field(max_length=MAX_PROFILES)]
    head: Annotated[list[_Profile], Field(max_length=MAX_PROFILES)]


def dumps(profiles: Sequence[Profile]) -> str:
    base, head = ([_describe(each) for each in profiles if each.is_base == is_base] for is_base in (True, False))
    return json.dumps({"benchwarden_profiles": 1, "base": base, "head": head}, separators=(",", ":")) + "\n"


def _describe(profile: Profile) -> dict[str, object]:
    return {
        "benchmark": profile.benchmark,
        "profiler": profile.profiler,
        "sample": profile.sample,
        "equal_work": profile.equal_work,
        "functions": [astuple(function) for function in profile.functions],
        "stacks": profile.stacks,
        "costs": profile.costs.round().astype(int).tolist(),
    }


def parse(text: str) -> list[Profile]:
    try:
        file = _File.model_validate_json(text)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(map(str, first["loc"])) or "the start"
        raise InputError(f"this Benchwarden can't read it (at {where}: {first['msg']}). Profile again.") from None
    return [_profile(each, is_base=True) for each in file.base] + [_profile(each, is_base=False) for each in file.head]


def _profile(read: _Profile, *, is_base: bool) -> Profile:
    functions = tuple(Function(*fields) for fields in read.functions)
    costs = np.array(read.costs, dtype=float)
    stacks = tuple(read.stacks)
    return Profile(read.benchmark, read.profiler, functions, stacks, costs, read.sample, read.equal_work, is_base)
