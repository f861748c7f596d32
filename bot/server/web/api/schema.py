"""The API's replies and parameters. These classes also make the OpenAPI description, so a docstring here is public."""

from datetime import datetime
from typing import Annotated, Generic, Literal, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from bot.analysis import Verdict
from bot.analysis.decision import State
from bot.model import Better, Design
from bot.model.incident import IncidentState
from bot.model.run import Kind
from bot.server.web.dashboard.queries import OnBranch, Paging, SearchQuery, Status

T = TypeVar("T")

Floor: TypeAlias = Annotated[
    float | None, Field(description="The smallest relative worsening that would be detected four times in five.")
]
Noise: TypeAlias = Annotated[float | None, Field(description="The relative standard deviation.")]


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Problem(Reply):
    code: str
    """The status as a word, such as `not_found`."""
    message: str


class Error(Reply):
    error: Problem


class Page(Reply, Generic[T]):
    page: int
    per_page: int
    total: int
    """The items on all pages together."""
    next: str | None
    """The path and query of the next page."""
    items: list[T]


class Range(Reply):
    """An estimate and its 95% range. As a change, 0.2 means that the measured value rose by 20%."""

    estimate: float
    low: float
    high: float


class Branch(Reply):
    name: str
    default: bool
    open_incidents: int
    benchmarks: int
    latest_commit: str | None
    latest_run: datetime | None
    results_missing: bool
    """Whether the latest run failed, or had results that could not be read, or a workflow has stopped."""
    stopped_workflows: dict[str, int]
    """Those that have long measured nothing, each with the number of commits since."""
    typical_floor: float | None
    """The median floor. A rate's counts as that of the time for one operation."""


class Repository(Reply):
    full_name: str
    private: bool
    branches: list[Branch]
    """The default branch, then the other watched branches."""


class Named(Reply):
    id: str
    """Of this metric of this benchmark. It is part of its page's address too."""
    suite: str
    name: str
    metric: str
    unit: str
    """Of every value. Times are in seconds, and sizes in bytes."""
    better: Better


class Benchmark(Named):
    """One metric of one benchmark on a branch."""

    status: Status
    """`steady` means only that nothing else applies; see `floor` for what could be missed."""
    gates: bool
    """False if it is report-only."""
    paired: bool
    runs: int
    latest: float
    """In paired results, this is the latest `chained` level."""
    latest_commit: str
    latest_run: datetime | None
    noise: Noise
    floor: Floor
    min: float | None
    max: float | None
    error: str | None
    """Why the latest run has no number for it."""


class Run(Named):
    """One metric of one benchmark at one commit."""

    commit: str
    date: datetime | None
    """When the commit's first workflow run began. Imported history has none."""
    cpu: str | None
    value: float
    """The median, as it was measured."""
    chained: float | None
    """In paired results, the level that the changes add up to. The runners' speed drops out of it."""
    change: Range | None
    """In paired results, the change since the run before, or after a gap since its base."""
    follows_gap: bool
    """In paired results, whether earlier commits have an unknown change."""


class Alert(Named):
    """One benchmark's part in an incident."""

    kind: Kind
    before: float
    after: float
    """After a partial fix, this and `change` are what is left."""
    change: Range | None
    recovered: bool


class Step(Reply):
    """The cause is `first`, or one of the `unmeasured` commits between `last_good` and it."""

    first: str
    last_good: str
    unmeasured: int
    pull: int | None


class Incident(Step):
    """A lasting change for the worse. A drift blames no commit: it runs from `last_good` to `last`."""

    id: str
    state: IncidentState
    kind: Kind
    headline: str
    opened: datetime
    issue: int | None
    last: str | None
    further: list[Step]
    """Later steps of the same benchmarks, while it was open."""
    alert_count: int
    alerts: list[Alert]
    """The first 20 at most, the worst first."""


class Pull(Reply):
    """A pull request's latest report."""

    number: int
    title: str
    author: str | None
    head: str
    newer_head: str | None
    """A later commit of the pull request, which has no report yet."""
    state: State
    headline: str
    time: datetime


class Side(Reply):
    median: float
    samples: int
    runs: int


class Function(Reply):
    function: str
    file: str
    line: int


class Row(Named):
    """As in `benchwarden compare --format json`."""

    verdict: Verdict
    reason: str
    gates: bool
    accepted: bool
    base: Side | None
    head: Side | None
    reference: float | None
    """The level that head is held against."""
    change: Range | None
    difference: Range | None
    floor: Floor
    noise: Noise
    error: str | None
    median_difference: Range | None
    welch: dict[Literal["t", "df", "p"], float] | None
    modes: dict[Literal["low", "high", "base_share", "head_share"], float] | None
    limit: dict[Literal["kind", "value", "state"], float | str] | None
    causes: list[dict[str, object]] | None
    """The functions in which a profile found the added cost, the largest first."""
    profiled: str | None
    """The benchmark whose profile gave `causes`: this one, or one like it."""
    reached: bool | None
    """Whether the change reaches it. Null where that isn't known."""
    runs_changed: list[Function] | None
    """The changed functions that it was seen to run."""


class Comparison(Page[Row]):
    """The worst verdict comes first."""

    state: State
    """`undecided` means that it could not tell."""
    doubts: list[str]
    """Why a slowdown could have gone unseen."""
    headline: str
    verdict: Verdict
    design: Design
    head: str | None
    bases: list[str]
    problems: list[str]
    warnings: list[str]
    not_benchmarked: list[Function] | None
    """The changed functions that no benchmark runs. Null where that isn't known."""
    time: datetime
    pull: Pull | None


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
