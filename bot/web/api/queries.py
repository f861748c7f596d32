"""The parameters that only the API has."""

from pydantic import Field

from bot.analysis import Verdict
from bot.web.dashboard.queries import OnBranch, Paging, SearchQuery


class AlertsQuery(Paging, OnBranch):
    pass


class HistoryQuery(Paging, OnBranch):
    per_page: int = Field(500, ge=1, le=2000)
    benchmark: str | None = Field(None, description="A benchmark's id, or its exact name.")
    metric: str | None = None
    suite: str | None = None


class RowsQuery(SearchQuery):
    verdict: Verdict | None = None


class CompareQuery(RowsQuery):
    base: str = Field(max_length=500, description="A measured commit, a branch or a tag, or its address on GitHub.")
    head: str = Field("", max_length=500, description="The same. Without it, the default branch.")
