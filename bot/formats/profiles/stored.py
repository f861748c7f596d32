"""profiles.json, which `benchwarden run --profile` writes."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, FailFast, Field, ValidationError, model_validator
from pydantic_core import from_json

from bot.formats import limits
from bot.model import InputError
from bot.model.profile import MAX_DEPTH, MAX_NAME, MAX_PROFILES, MAX_STACKS, Function, Profile

NAME = "profiles.json"
MAX_ROUNDS = 100
MAX_LISTS = 2_000_000  # 40 profiles, each with 5,000 stacks and 40,000 functions

_Name = Annotated[str, Field(max_length=MAX_NAME)]
_Line = Annotated[int, Field(ge=0, lt=2**31)]
_Amount = Annotated[float, Field(ge=0, le=1e30)]
# Every list fails fast. Otherwise pydantic keeps an error for each bad item, and each takes a thousand times its bytes.
_Stack = Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1, max_length=MAX_DEPTH), FailFast()]
_Costs = Annotated[list[Annotated[int, Field(ge=0, lt=2**63)]], Field(min_length=1, max_length=MAX_ROUNDS), FailFast()]


class _Profile(BaseModel):
    benchmark: Annotated[str, Field(max_length=limits.NAME_CHARACTERS)]
    profiler: _Name
    metric: _Name = "time"
    sample: _Amount
    equal_work: bool
    functions: Annotated[list[tuple[_Name, _Name, _Line, _Line, bool, bool, _Amount | None]], FailFast()]
    stacks: Annotated[list[_Stack], Field(min_length=1, max_length=MAX_STACKS), FailFast()]
    costs: Annotated[list[_Costs], Field(max_length=MAX_STACKS), FailFast()]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if len(self.costs) != len(self.stacks) or len(set(map(len, self.costs))) > 1:
            raise ValueError("each stack needs one cost for each round")
        if max(map(max, self.stacks)) >= len(self.functions):
            raise ValueError("a stack names a function that is not listed")
        return self


class _File(BaseModel):
    benchwarden_profiles: Literal[1]
    base: Annotated[list[_Profile], Field(max_length=MAX_PROFILES), FailFast()]
    head: Annotated[list[_Profile], Field(max_length=MAX_PROFILES), FailFast()]


def dumps(profiles: Sequence[Profile]) -> str:
    base, head = ([_describe(each) for each in profiles if each.is_base == is_base] for is_base in (True, False))
    return json.dumps({"benchwarden_profiles": 1, "base": base, "head": head}, separators=(",", ":")) + "\n"


def _describe(profile: Profile) -> dict[str, object]:
    return {
        "benchmark": profile.benchmark,
        "profiler": profile.profiler,
        "metric": profile.metric,
        "sample": profile.sample,
        "equal_work": profile.equal_work,
        "functions": [astuple(function) for function in profile.functions],
        "stacks": profile.stacks,
        "costs": profile.costs.round().astype(int).tolist(),
    }


def parse(text: str) -> list[Profile]:
    limits.check(text.count("[") + text.count("{"), MAX_LISTS, "lists")
    try:
        file = _File.model_validate(from_json(text))  # in JSON mode, each error holds its own copy of the input
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        where = ".".join(map(str, first["loc"])) or "the start"
        raise InputError(f"this Benchwarden can't read it (at {where}: {first['msg']}). Profile again.") from None
    except ValueError as error:
        raise InputError(f"it is not JSON ({error}). Profile again.") from None
    return [_profile(each, is_base=True) for each in file.base] + [_profile(each, is_base=False) for each in file.head]


def _profile(read: _Profile, *, is_base: bool) -> Profile:
    functions = tuple(Function(*fields) for fields in read.functions)
    costs = np.array(read.costs, dtype=float)
    stacks = tuple(read.stacks)
    return Profile(
        read.benchmark, read.profiler, functions, stacks, costs, read.sample, read.equal_work, is_base, read.metric
    )
