"""A repository's `.github/benchwarden.yml`."""

import difflib
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from bot.analysis import Amount, Policy, Rule
from bot.analysis.policy import FailOn
from bot.model import InputError
from bot.model.units import AmbiguousShare, normalise, share

PATH = ".github/benchwarden.yml"
PATHS = (PATH, ".github/benchwarden.yaml")  # the first that exists is read
MAX_BYTES = 100_000
MAX_RULES = 500
MAX_DEPTH = 10  # the parser's time grows with the square of the depth
_DEFAULT = Policy()
_AMOUNT = re.compile(r"((?:\d++(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d++)?) *+([^\s\d.,]\S{0,39})?")


def _probability(value: Any) -> Any:
    """Nobody writes a test's level as a bare percentage, so 0.1 has only one meaning."""
    return value if isinstance(value, int | float) else share(value)


def _written(value: Any) -> Amount:
    """Read "2.5 s", "150kB" or "10". A comma is refused: "1,500" could be either of two numbers."""
    match = _AMOUNT.fullmatch(str(value).strip())
    if not match or not math.isfinite(float(match[1])):
        raise ValueError(value)
    return Amount(float(match[1]), match[2] or "")


def _amount(value: Any) -> tuple[float, str]:
    written = _written(value)
    unit = normalise(written.unit)
    if unit.name not in ("", "s", "B", "ops/s"):
        raise ValueError(value)
    return written.value * unit.scale, unit.name


def _seconds(value: Any) -> float:
    amount, unit = _amount(value)
    if amount and unit != "s":
        raise ValueError(value)
    return amount


def _spelled(word: Any) -> str:
    return re.sub(r"[\s_]+", "-", str(word).strip().lower())


Share = Annotated[float, BeforeValidator(share), Field(ge=0, le=100)]
_LISTED = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
# Limited in size, since the server's main process matches each against every artifact or run.
Patterns = Annotated[tuple[Annotated[str, Field(max_length=300)], ...], Field(max_length=100), _LISTED]
LabelName = Annotated[str, Field(min_length=1, max_length=50)]
Login = Annotated[str, Field(pattern=r"^@?[\w-]{1,39}$"), AfterValidator(lambda login: login.removeprefix("@"))]
Written = Annotated[Amount, BeforeValidator(_written)]
PERCENTAGE, SWITCH = "a percentage such as `5%`", "`true` or `false`"
LIMIT = "an amount such as `2.5 s`, `150 kB`, `900 ops/s` or `10`"


class Section(BaseModel):
    """Each field's description completes "must be ..." in the message for a mistake."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, alias_generator=_spelled, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _any_spelling(cls, data: Any) -> Any:
        if not isinstance(data, Mapping):
            return data
        return {_spelled(key): value for key, value in data.items() if value is not None}


class Override(Section):
    match: str = Field(min_length=1, description="a benchmark's name, in which `*` stands for any text")
    ignore: bool | None = Field(None, description=SWITCH)
    report_only: bool | None = Field(None, description=SWITCH)
    min_change: Share | None = Field(None, description=PERCENTAGE)
    min_difference: Annotated[float, BeforeValidator(lambda value: _amount(value)[0])] | None = Field(
        None, description="an amount such as `2 ms`, `4 kB` or `10`"
    )
    better: Annotated[Literal["lower", "higher"], BeforeValidator(_spelled)] | None = Field(
        None, description="`lower` or `higher`"
    )
    unit: str | None = Field(None, max_length=40, description="a unit such as `ms`")
    max: Written | None = Field(None, description=LIMIT)
    min: Written | None = Field(None, description=LIMIT)

    @property
    def rule(self) -> Rule:
        gates = None if self.report_only is None else not self.report_only
        changes = self.min_change, self.min_difference
        return Rule(self.match, self.ignore, gates, *changes, self.better, self.unit, self.max, self.min)


class Config(Section):
    workflows: Patterns = Field((), description="a list of up to 100 workflow names or file names")
    artifacts: Patterns = Field(("*bench*",), min_length=1, description="a list of up to 100 artifact names")
    false_alarms: Annotated[float, BeforeValidator(share)] = Field(
        _DEFAULT.false_alarms, ge=1e-4, le=0.5, description="between `0.01%` and `50%`, such as `5%` or `1 in 20`"
    )
    min_change: Share = Field(_DEFAULT.min_change, description=PERCENTAGE)
    min_time: Annotated[float, BeforeValidator(_seconds)] = Field(
        _DEFAULT.min_time, description="a time such as `50 ns`"
    )
    alpha: Annotated[float, BeforeValidator(_probability)] = Field(
        _DEFAULT.alpha, gt=0, le=0.5, description="above 0 and at most 0.5"
    )
    streak: int = Field(_DEFAULT.streak, strict=True, ge=1, le=20, description="a whole number from 1 to 20")
    history: int = Field(200, strict=True, ge=10, le=1000, description="a whole number from 10 to 1000")
    on_regression: Annotated[Literal["fail", "warn"], BeforeValidator(_spelled)] = Field(
        "fail", description="`fail` or `warn`"
    )
    fail_on: Annotated[FailOn, BeforeValidator(_spelled)] = Field(
        _DEFAULT.fail_on, description="`regressed`, `suspect`, `undecided` or `never`"
    )
    comment: Annotated[Literal["always", "on-change", "never"], BeforeValidator(_spelled)] = Field(
        "always", description="`always`, `on-change` or `never`"
    )
    confirm: bool = Field(False, description=SWITCH)
    wait: Annotated[float, BeforeValidator(_seconds)] = Field(
        3600, gt=0, le=86400, description="a time such as `30 min`, up to `24 h`"
    )
    pages: bool | None = Field(None, description=SWITCH)
    branches: Patterns = Field((), description="a list of up to 100 branch names, such as `[release/*]`")
    labels: Annotated[tuple[LabelName, ...], _LISTED] = Field(
        (), max_length=20, description="a list of up to 20 labels, each of up to 50 characters"
    )
    assignees: Annotated[tuple[Login, ...], _LISTED] = Field(
        (), max_length=10, description="a list of up to 10 GitHub users (a team can't be assigned)"
    )
    run: str = Field("", description="the command that runs the benchmarks")
    setup: str | None = Field(None, description="the command that builds or installs")
    harness: str = Field("", description="the name of a benchmark tool, such as `pytest`")
    working_directory: str = Field("", description="a folder of the repository")
    budget: float | None = Field(None, gt=0, le=86400, description="a number of seconds")
    benchmarks: tuple[Override, ...] = Field(
        (), max_length=MAX_RULES, description="a list of rules, each with a `match`"
    )

    @property
    def policy(self) -> Policy:
        rules = tuple(each.rule for each in self.benchmarks)
        fail_on = "never" if self.on_regression == "warn" else self.fail_on
        return Policy(self.false_alarms, self.min_change, self.min_time, self.alpha, self.streak, rules, fail_on)


def is_listed(patterns: Iterable[str], *names: str) -> bool:
    """Whether `workflows` or `artifacts` has any of the names."""
    return any(fnmatchcase(name.lower(), each.lower().replace("[", "[[]")) for each in patterns for name in names)


def parse_config(content: bytes, size: int) -> tuple[Config, list[str]]:
    """The config and its mistakes. A setting with a mistake gets its default, and the others apply."""
    if size > MAX_BYTES:
        return Config(), [f"The file is larger than {MAX_BYTES // 1000} kB. Use `*` in names to shorten it."]
    too_deep = f"The file is more than {MAX_DEPTH} levels deep, or has too many values. Check brackets and aliases."
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = MAX_DEPTH
    try:
        root = yaml.compose(content)
        if root and _grows_too_large(root):
            return Config(), [too_deep]
        data = (root and yaml.constructor.construct_document(root)) or {}
    except MaxDepthExceededError:
        return Config(), [too_deep]
    except MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = str(error.problem).partition(" with value")[0][:200]
        return Config(), [f"The file isn't valid YAML{line}: {problem}. A name that starts with `*` needs quotes."]
    except Exception:  # odd tags and escapes raise all kinds of errors
        return Config(), ["The file isn't valid YAML. Save it as UTF-8, with one `key: value` a line."]
    if (parts := _parts(data)) is None:
        return Config(), [too_deep]
    try:
        for part in {part for part in parts if isinstance(part, str | int)}:
            str(part).encode()
    except ValueError:
        return Config(), ["The file has an endless number, or an escape such as `\\ud800`. Type the character itself."]
    if not isinstance(data, dict):
        return Config(), ["The file must hold `key: value` lines, such as `min-change: 5%`."]
    for section in [data, *(rule for value in data.values() if isinstance(value, list) for rule in value)]:
        keys = Counter(map(_spelled, section)) if isinstance(section, dict) else Counter()
        if twice := [key for key, count in keys.items() if count > 1]:
            return Config(), [f"`{twice[0][:60]}` is given twice, in different spellings. Remove one."]
    try:
        return Config.model_validate(data), []
    except ValidationError as error:
        errors = error.errors(include_input=False)
        config = Config.model_validate(_without(data, {each["loc"][:3] for each in errors}))
        return config, list(dict.fromkeys(map(_mistake, errors[:10])))


def _without(data: Mapping[Any, Any], wrong: set[tuple[int | str, ...]]) -> dict[str, Any]:
    """The valid settings. A mistake in one rule must not switch off the other rules, or its own limit."""
    kept = {_spelled(key): value for key, value in data.items()}
    rules, dropped = kept.get("benchmarks"), {place[0] for place in wrong}
    if isinstance(rules, list) and ("benchmarks",) not in wrong and len(rules) <= MAX_RULES:
        dropped.discard("benchmarks")
        kept["benchmarks"] = [
            {key: value for key, value in rule.items() if ("benchmarks", at, _spelled(key)) not in wrong}
            for at, rule in enumerate(rules)
            if wrong.isdisjoint([("benchmarks", at), ("benchmarks", at, "match")])
        ]
    return {key: value for key, value in kept.items() if key not in dropped}


def _grows_too_large(root: Node) -> bool:
    """Counts each alias as written out, since aliases can nest into gigabytes, which the loader copies after `<<`."""
    waiting, size = [root], 0
    while waiting and size <= 10 * MAX_BYTES:
        node = waiting.pop()
        if isinstance(node, MappingNode | SequenceNode):
            inner = [each for pair in node.value for each in pair] if isinstance(node, MappingNode) else node.value
            waiting += inner
            size += 20 * len(inner)  # a value costs far more than a character
        else:
            size += len(node.value)
    return size > 10 * MAX_BYTES


def _parts(data: Any) -> list[Any] | None:
    """Every key and value. None if they nest too deep."""
    level, parts = [data], []
    for _ in range(MAX_DEPTH):
        inner: list[Any] = []
        for item in level:
            inner.extend(item if isinstance(item, dict | list | tuple | set) else ())
            inner.extend(item.values() if isinstance(item, dict) else ())
        parts += level
        level = inner
    return None if level else parts


def _mistake(error: ErrorDetails) -> str:
    section: type[Section] = Config
    key, where = str(error["loc"][0]), ""
    if key == "benchmarks" and len(error["loc"]) > 2:
        section, key, where = Override, str(error["loc"][2]), f" in rule {int(error['loc'][1]) + 1} of `benchmarks`"
    allowed = {field.alias: field.description for field in section.model_fields.values() if field.alias}
    if isinstance(cause := error.get("ctx", {}).get("error"), AmbiguousShare):
        return f"`{key}`{where}: {cause}"
    if key in allowed:
        return f"`{key}`{where} must be {allowed[key]}."
    guess = difflib.get_close_matches(key, allowed, n=1)
    hint = f"Did you mean `{guess[0]}`?" if guess else f"Allowed: {', '.join(f'`{name}`' for name in allowed)}."
    return f"`{key[:60]}`{where} is not a setting. {hint}"


def may_set_pages(content: bytes, size: int) -> bool:
    """Whether a file with mistakes has a line that was perhaps meant as `pages: false`."""
    keys = re.findall(r"(?:^|[{,])[ \t\"'-]*+([\w-]++)", content.decode(errors="ignore").replace("\0", ""), re.M)
    words = {word for key in keys for word in _spelled(key).split("-")}
    return size > MAX_BYTES or bool(difflib.get_close_matches("pages", words, n=1, cutoff=0.8))


def notes_on(mistakes: Iterable[str], path: str = PATH) -> list[str]:
    """The mistakes, as a report tells them."""
    return [f"`{path}`: {each} The default applies meanwhile." for each in mistakes]


def read_config(path: Path | str) -> tuple[Config, list[str]]:
    """A file's config and its mistakes."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Can't read the config {path}: {error.strerror}.") from None
    return parse_config(content, len(content))


def load_config(path: Path | str) -> Config:
    """Read a config file for the command line, where a mistake is an error."""
    config, mistakes = read_config(path)
    if mistakes:
        raise InputError("\n".join(f"{path}: {mistake}" for mistake in mistakes))
    return config
