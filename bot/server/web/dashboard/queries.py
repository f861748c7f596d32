"""What an address may ask for. The pages and the API share these, and the API's description is made from them."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeAlias, TypeVar

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from bot.model.incident import IncidentState
from bot.report.words.figures import visible
from bot.server.web.error_pages import http_error, is_api

T = TypeVar("T")
Q = TypeVar("Q", bound=BaseModel)

Status: TypeAlias = Literal["regressed", "failed", "past-limit", "suspect", "missing", "steady"]
# What GitHub adds to the page that follows an installation, and what other sites add to a shared link.
_ADDED_BY_OTHERS = re.compile(r"installation_id|setup_action|utm_\w+|\w+clid")


class NoQuery(BaseModel):
    pass


class Paging(BaseModel):
    page: int = Field(1, ge=1, le=10**9)
    per_page: int = Field(50, ge=1, le=500)


class OnBranch(BaseModel):
    branch: str | None = Field(None, description="A watched branch. Without it, the default branch.")


class SearchQuery(Paging):
    q: str = Field("", max_length=500, description="Words that must all occur in the name, in any letter case.")

    def finds(self, text: str) -> bool:
        text = text.casefold()
        return all(word in text for word in self.q.casefold().split())


class BenchmarksQuery(SearchQuery, OnBranch):
    status: Status | None = None
    sort: Literal["status", "name", "floor"] = Field("status", description="The worst status or highest floor first.")


class IncidentsQuery(Paging, OnBranch):
    state: IncidentState | None = None


class ChartQuery(OnBranch):
    commit: str = Field("", max_length=500)  # the selected run
    runs: int | None = Field(None, ge=2, le=10**6)  # how many are drawn around it
    view: Literal["measured"] | None = None


class ReportQuery(BaseModel):
    row: str = ""  # only that row's details
    of: str = ""  # the version of the report that links to them
    file: str = ""  # asks for the whole report as one file, even with an empty value


class PickerQuery(ReportQuery):
    base: str = Field("", max_length=500)
    head: str = Field("", max_length=500)


def parse_query(request: web.Request, kind: type[Q]) -> Q:
    """An empty parameter counts as left out, which is how a form sends it."""
    for name in request.query:
        if name in kind.model_fields and len(set(request.query.getall(name))) > 1:
            raise http_error(request, web.HTTPBadRequest, f"The parameter {name} is given twice", "Give it once.")
        if name not in kind.model_fields and (is_api(request) or not _ADDED_BY_OTHERS.fullmatch(name)):
            guess = difflib.get_close_matches(name[:60].lower(), kind.model_fields, n=1)
            text = f"Did you mean {guess[0]}?" if guess else f"It takes {', '.join(kind.model_fields) or 'none'}."
            raise http_error(request, web.HTTPBadRequest, f"This address has no parameter {visible(name[:60])}", text)
    try:
        return kind.model_validate({name: value for name, value in request.query.items() if value})
    except ValidationError as error:
        first = error.errors()[0]
        text = f"{first['msg'].replace('Input', 'It').replace('String', 'It')}."
        raise http_error(request, web.HTTPBadRequest, f"The parameter {first['loc'][0]} is wrong", text) from None


@dataclass(frozen=True)
class Slice(Generic[T]):
    """One page of a list."""

    items: Sequence[T]
    page: int
    per_page: int
    total: int

    @classmethod
    def of(cls, items: Sequence[T], paging: Paging) -> "Slice[T]":
        start = (paging.page - 1) * paging.per_page
        return cls(items[start : start + paging.per_page], paging.page, paging.per_page, len(items))

    @classmethod
    def nearest(cls, items: Sequence[T], paging: Paging) -> "Slice[T]":
        """The last page, if the list has become too short for the one that a link names."""
        last = max(-(-len(items) // paging.per_page), 1)
        return cls.of(items, paging.model_copy(update={"page": min(paging.page, last)}))

    @property
    def start(self) -> int:
        return (self.page - 1) * self.per_page

    @property
    def has_more(self) -> bool:
        return self.page * self.per_page < self.total
