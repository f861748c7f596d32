"""One call to the API, as a route sees it: what was asked, and the ways to answer."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

import pydantic
from yarl import URL

from bot.demo.github.payloads import Json
from bot.demo.github.repository import Repository
from bot.demo.github.site import ACTIONS_APP_ID, ACTIONS_LOGIN, Installation
from bot.demo.github.webhooks import Webhooks

T = TypeVar("T")
PAGING = "page per_page"
_MOST_BYTES = 65_535


@dataclass
class Reply:
    body: Any = None  # JSON, bytes, or None for no body
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        body = {"message": message, "documentation_url": "https://docs.github.com/rest", "status": str(status)}
        self.reply = Reply(body, status, dict(headers or {}))


def found(candidates: Iterable[T]) -> T:
    for candidate in candidates:
        return candidate
    raise Refusal(404, "Not Found")


def _fitting(text: str) -> str:
    if len(text.encode()) > _MOST_BYTES:
        raise ValueError(f"only {_MOST_BYTES} bytes are allowed; {len(text.encode())} were supplied")
    return text


Text = Annotated[str, pydantic.AfterValidator(_fitting)]


class Fields(pydantic.BaseModel, extra="forbid", strict=True, defer_build=True):
    """The body of a request. On its own, one that must be empty."""


F = TypeVar("F", bound=Fields)


@dataclass
class Call:
    world: Webhooks
    method: str
    url: URL
    headers: Mapping[str, str]
    body: bytes
    route: str | None = None  # its name; None for storage, and for a path that the API doesn't have
    params: dict[str, str] = field(default_factory=dict)
    target: Repository | None = None
    caller: Installation | None = None

    @property
    def query(self) -> Mapping[str, str]:
        return self.url.query

    @property
    def repo(self) -> Repository:
        assert self.target, "only routes under a repository have one"
        return self.target

    @property
    def installation(self) -> Installation:
        assert self.caller, "only routes that take a token have one"
        return self.caller

    @property
    def author(self) -> tuple[str, int]:
        """The login and the App's id that a post made with this token shows."""
        app = self.world.app
        return (ACTIONS_LOGIN, ACTIONS_APP_ID) if self.installation.workflows_of else (app.login, app.id)

    def need(self, permission: str) -> None:
        level = "read" if self.method == "GET" else "write"
        if self.installation.permissions.get(permission) not in (level, "write"):
            wanted = {"X-Accepted-GitHub-Permissions": f"{permission}={level}"}
            raise Refusal(403, "Resource not accessible by integration", wanted)

    def fields(self, shape: type[F]) -> F:
        try:
            return shape.model_validate_json(self.body or b"{}")
        except pydantic.ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise Refusal(422, "Invalid request. " + "; ".join(faults)) from None

    def choice(self, name: str, default: str, *others: str) -> str:
        value = self.query.get(name, default)
        if value not in (default, *others):
            raise Refusal(422, f"Invalid request. {name} must be one of {', '.join([default, *others])}")
        return value

    def number(self, name: str, default: int) -> int:
        value = self.query.get(name, str(default))
        if not re.fullmatch("[1-9][0-9]*", value):
            raise Refusal(422, f"Invalid request. {name} must be a positive number")
        return int(value)

    def admits(self, name: str, *values: object) -> bool:
        """Whether the query's filter of this name, if it has one, lets any of the values through."""
        return name not in self.query or self.query[name] in map(str, values)

    @property
    def page_size(self) -> int:
        return min(self.number("per_page", 30), 100)

    def page(self, items: Sequence[T], show: Callable[[T], Json], key: str | None = None) -> Reply:
        """One page with its `Link` header: a bare list, or under `key` beside a `total_count`."""
        page, size = self.number("page", 1), self.page_size
        last = math.ceil(len(items) / size)
        targets = {"prev": page - 1, "first": 1} if page > 1 else {}
        if page < last:
            targets |= {"next": page + 1, "last": last}
        link = ", ".join(f'<{self.url.update_query(page=number)}>; rel="{rel}"' for rel, number in targets.items())
        shown = [show(item) for item in items[(page - 1) * size : page * size]]
        body = {"total_count": len(items), key: shown} if key else shown
        return Reply(body, headers={"Link": link} if link else {})


def parse_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise Refusal(422, f"Invalid request. {text!r} is not an ISO 8601 time") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


Handler = Callable[[Call], Reply]
Credential = Literal["token", "jwt", "none"]


@dataclass(frozen=True)
class Route:
    name: str  # such as "GET {repo}/pulls/{number}"
    pattern: re.Pattern[str]
    handler: Handler
    credential: Credential
    permission: str | None
    query: frozenset[str]


class Routes(list[Route]):
    def add(
        self, name: str, permission: str | None = None, *, credential: Credential = "token", query: str = ""
    ) -> Callable[[Handler], Handler]:
        """Declare a route. `{repo}` is either way to name a repository, and `{name*}` may hold slashes."""
        pattern = name.replace("{repo}", r"(?P<repo>/repos/(?P<full_name>[^/]+/[^/]+)|/repositories/(?P<repo_id>\d+))")
        pattern = re.sub(r"\{(id|number)\}", r"(?P<\1>\\d+)", pattern)
        pattern = re.sub(r"\{(\w+)\*\}", r"(?P<\1>.+)", pattern)
        pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", pattern)

        def declare(handler: Handler) -> Handler:
            self.append(Route(name, re.compile(pattern), handler, credential, permission, frozenset(query.split())))
            return handler

        return declare

    def find(self, method: str, path: str) -> tuple[Route | None, dict[str, str]]:
        """The first route that fits, and the values of its parameters."""
        for route in self:
            if match := route.pattern.fullmatch(f"{method} {path}"):
                return route, {name: value for name, value in match.groupdict().items() if value is not None}
        return None, {}
