"""The inputs of action.yml, as arguments for `benchwarden run` and `benchwarden publish`."""

import re
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

from bot.model import InputError, shards

# Each of these inputs is the option of the same name.
THRESHOLDS = ("min-change", "false-alarms")
FOR_RUN = ("setup", "harness", "mode", "shard", "rounds", "budget", "timeout", "profile-budget", *THRESHOLDS)
FOR_PUBLISH = ("fail-on", "accept-label", "jobs-result", *THRESHOLDS)
SWITCHES = {"true": True, "false": False}
MAX_NAME = 100
# Spell out signs that may be the only difference between two jobs' names, as in `numpy<2` and `numpy>=2`.
_SPELLED = str.maketrans({"<": "-lt-", ">": "-gt-", "=": "-eq-", "!": "-not-", "*": "-any-", "#": "-sharp-"})

Inputs = Mapping[str, str]


def run_arguments(inputs: Inputs) -> list[str]:
    if is_on(inputs, "profile"):
        options = [*_options(inputs, FOR_RUN), "--profile"]
    else:
        options = _options({**inputs, "profile-budget": ""}, FOR_RUN)
    return [*options, "--fresh", "--", inputs["run"].strip()]


def publish_arguments(inputs: Inputs) -> list[str]:
    switches = ["--comment" if is_on(inputs, "comment") else "--no-comment"]
    return [*_options(inputs, FOR_PUBLISH), *switches, *(["--one-shard"] if inputs.get("shard", "").strip() else [])]


def _options(inputs: Inputs, names: tuple[str, ...]) -> list[str]:
    return [f"--{name}={value}" for name in names if (value := inputs.get(name, "").strip())]


def is_on(inputs: Inputs, name: str) -> bool:
    value = inputs[name].strip().lower()
    if value not in SWITCHES:
        raise InputError(f"The input `{name}` must be `true` or `false`, not {value!r}.")
    return SWITCHES[value]


def measures(inputs: Inputs) -> bool:
    """Without `run`, the Action reports on what other jobs have measured."""
    if inputs["run"].strip():
        return True
    if given := [name for name in FOR_RUN if name not in THRESHOLDS and inputs.get(name)]:
        raise InputError(f"The input `{given[0]}` needs `run`, the command that runs the benchmarks.")
    return False


def artifact_name(name: str, matrix: Any = None, index: str = "", shard: str = "") -> str:
    """A name that the App reads, that is the same in each run, and that no other job of a matrix has."""
    if len(numbers := re.findall(r"\d{1,9}", shard)) == 2:
        others = _without_shard(matrix, shard.strip(), *numbers)
        same_in_all = str(zlib.crc32(repr([name, others]).encode()) % 10**6)
        return shards.with_shard(artifact_name(name, others, same_in_all), (int(numbers[0]), int(numbers[1])))
    words = "-".join(["bench", name, *_values(matrix)])
    safe = re.sub(r"[^\w.+]+", "-", words.translate(_SPELLED)).strip("-")
    return safe if len(safe) <= MAX_NAME else f"{safe[:MAX_NAME]}-{index}"


def _without_shard(matrix: Any, shard: str, part: str, parts: str) -> Any:
    """The values of a matrix that all shards of one suite have in common."""
    if not isinstance(matrix, dict):
        return matrix
    texts = {key: list(_values(value)) for key, value in matrix.items()}
    named = [key for key in texts if re.search("shard|part|split|chunk", key, re.IGNORECASE)]
    own = next((key for key in [*named, *reversed(texts)] if texts[key] in ([shard], [part], [part, parts])), None)
    return {key: value for key, value in matrix.items() if key != own and not (key in named and texts[key] == [parts])}


def _values(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _values(each)
    elif value is not None:
        yield str(value)
