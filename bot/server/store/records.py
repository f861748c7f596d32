"""What is stored as JSON. A new field needs a default, so that older records still open."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

from bot.model import Better, Identity
from bot.model.incident import Incident
from bot.model.timeline import has_stopped

Conclusion: TypeAlias = Literal["success", "neutral", "failure"]
Bounds: TypeAlias = tuple[float, float, float]  # estimate, low and high

BRANCH = "branch"  # the owner of the default branch's checks and pages; a review's is its key


class Record(BaseModel):
    """A field's alias is the name that it is stored under, which never changes."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)


class StoredRepo(Record):
    """A repository as GitHub last described it: how to call GitHub about it, and who may see it."""

    model_config = ConfigDict(frozen=True)

    id: int
    full_name: str
    installation: int
    former_names: tuple[str, ...] = ()
    html_url: str = ""
    default_branch: str = ""
    private: bool = True
    pages: bool | None = None  # the config's setting
    pushed: datetime | None = None  # the latest push at which `pages` was read
    checked: datetime | None = None  # when GitHub was asked
    hidden: datetime | None = None  # since when the App has lost access to it, or may have
    closed_from: datetime | None = None  # its config may have changed; `pages: false` applies until it is read
    hears_pushes: bool = False  # a push webhook has arrived; subscribing to them is optional
    version: int = Field(0, alias="look")  # see `Store.next_version`

    @property
    def is_shown(self) -> bool:
        """False if nobody at all may see it."""
        return self.checked is not None and self.hidden is None


class Upload(Record):
    """One artifact, once read. Its samples are stored under `id`, unless it has a `problem`."""

    id: str
    artifact: str  # its name
    suite: str  # "workflow/artifact", without the parts that change from run to run
    benchmarks: int = 0
    commit: str | None = None  # what was checked out, where the results record it
    both_sides: bool = False  # it holds its own base, as what `benchwarden run` writes does
    profiled: bool = False  # it holds profiles, or a trace that names changed functions
    problem: str | None = None
    foreign: bool = False  # its only problem is that it holds no results, so it may be meant for something else
    sound: bool = True  # its attempt succeeded, so it still counts after a re-run


class Batch(Record):
    """What one workflow run uploaded, over all its attempts."""

    run: int
    attempt: int = 1
    workflow: str
    event: str
    conclusion: str | None = "success"
    branch: str
    commit: str
    created: datetime
    uploads: list[Upload] = []
    unmatched: list[str] = []  # the names of its other artifacts, where none fits the config's `artifacts`

    @property
    def results(self) -> list[Upload]:
        return [upload for upload in self.uploads if not upload.problem]


Measured: TypeAlias = Mapping[str, Sequence[Batch]]  # by commit


class Finding(Record):
    """A benchmark that measured worse, and by how much."""

    suite: str
    name: str
    metric: str
    better: Better
    change: Bounds | None  # None if the base is zero
    difference: Bounds | None

    @property
    def identity(self) -> Identity:
        return self.suite, self.name, self.metric


class Acceptance(Record):
    """One `/bench accept`."""

    id: str  # of the comment or the press of the button
    comment: int | None = None
    user: str
    reason: str
    findings: list[Finding]


class Options(Record):
    """What a `/bench rerun` asked for."""

    user: str
    base: str | None = None  # as typed
    base_sha: str | None = None
    min_change: float | None = None


class Review(Record):
    """A pull request, or an entry of a merge queue."""

    key: str
    comment: int | None = None
    acceptances: list[Acceptance] = Field([], alias="consents")
    revoked: int = 0  # the id of the latest `/bench revoke` comment; comment ids rise with time

    # These belong to `head`, and are reset with each push.
    head: str | None = None
    since: datetime | None = None  # when its results replaced an earlier head's, by GitHub's clock
    batches: dict[int, Batch] = {}
    findings: list[Finding] = []
    options: Options | None = None
    reruns: dict[int, int] = {}  # run -> the attempt that we asked GitHub for
    deadline: datetime | None = None  # after which the check waits for no workflow


def pull_key(number: int) -> str:
    return f"pull/{number}"


def queue_key(commit: str) -> str:
    return f"queue/{commit}"


def number_of(key: str) -> int | None:
    kind, _, number = key.partition("/")
    return int(number) if kind == "pull" else None


class Outcome(Record):
    conclusion: Conclusion
    title: str
    summary: str
    url: str | None = None
    buttons: list[str] = []
    annotations: list[dict[str, str | int]] = []  # as GitHub takes them


class Check(Record):
    id: int | None = None  # None while we don't know whether GitHub made it
    conclusion: Conclusion | None = None  # None while it runs
    held: Outcome | None = None  # what a waiting check concludes with at its deadline
    annotated: list[str] = []  # path and line of its annotations, since GitHub can only add more


class SuiteSummary(Record):
    """The state of one suite of a watched branch. The counts are of benchmarks."""

    name: str
    commit: str  # the latest that measured it
    age: int  # measured commits since then
    benchmarks: int
    floor: float | None  # the median
    timed: bool  # whether that is the median of timings
    streaks: int
    failed: int
    past_limit: int
    paired: bool = False
    bases: list[str] = []  # commits with no run of their own that its paired runs used as a base


class Branch(Record):
    """A watched branch: the default one, or one that the config's `branches` names."""

    name: str = Field("", alias="branch")
    is_default: bool = True
    updated: datetime | None = None
    line: list[str] = []  # first-parent commits, oldest first, measured or not
    announced: list[str] = []  # the latest commits that came by webhook; other history opens no issue
    incidents: list[Incident] = []
    problems: dict[str, dict[str, list[str]]] = {}  # of each workflow's latest run, by announced commit
    deleted: dict[str, str] = {}  # workflows whose file is gone, each with the last commit that it measured
    suites: list[SuiteSummary] | None = None  # those that have a timeline; None until any were made
    dates: dict[str, datetime] = {}  # of each measured commit's first run
    # The config's `history`, and each larger value that it had recently, with the time until which its runs are kept.
    histories: dict[int, datetime | None] = {}
    left_out: int = 0  # runs that are stored only because of such a larger value
    unlisted: datetime | None = None  # since when the config's `branches` doesn't name it
    workflows: dict[str, tuple[str, int]] = {}  # the last commit that each measured, and its longest pause in commits
    ahead: int = 0  # commits that were pushed after the last of `line`, as far as is known

    @property
    def slot(self) -> str:
        """The branch's name in a key or an id. It is empty for the default branch, which may be renamed."""
        return "" if self.is_default else self.name

    @property
    def owner(self) -> str:
        """The name under which its checks and its secret link are stored."""
        return BRANCH if self.is_default else f"{BRANCH}/{self.name}"

    @property
    def places(self) -> dict[str, int]:
        return {commit: place for place, commit in enumerate(self.line)}

    def has(self, commit: str) -> bool:
        """The oldest paired run's base may lie before `line`."""
        return commit in self.line or self.is_base(commit)

    def is_base(self, commit: str) -> bool:
        """Whether a paired run measured against it, though it has no run of that suite itself."""
        return any(commit in each.bases for each in self.suites or ())

    def without_deleted(self, measured: Measured) -> dict[str, list[Batch]]:
        """Leaves out the batches of deleted workflows."""
        return {commit: [each for each in own if each.workflow not in self.deleted] for commit, own in measured.items()}

    @property
    def stopped(self) -> dict[str, int]:
        """The workflows that have measured nothing for a long time, each with the number of commits since."""
        at, tip = self.places, len(self.line) - 1 + self.ahead
        since = {name: (tip - at[last], pause) for name, (last, pause) in self.workflows.items() if last in at}
        return {name: absent for name, (absent, pause) in since.items() if has_stopped(absent, pause)}


class TagsAndPolicy(Record):
    """As of the repository's last push."""

    tags: dict[str, str] = {}  # the commit of each tag
    policy: str | None = None  # as JSON; None until the config has been read


class FailedJob(Record):
    id: str
    job: str  # as it was queued
    error: str
    time: datetime


class Renames(Record):
    """Stored records keep the name that a workflow had when it ran. They get its new name when they are read."""

    workflows: dict[str, str] = {}  # from each old name to today's

    def suite(self, suite: str) -> str:
        workflow, slash, artifact = suite.partition("/")
        return self.workflows.get(workflow, workflow) + slash + artifact

    def batches(self, measured: Measured) -> dict[str, list[Batch]]:
        return {commit: list(map(self._batch, batches)) for commit, batches in measured.items()}

    def _batch(self, batch: Batch) -> Batch:
        if batch.workflow not in self.workflows:
            return batch
        uploads = [upload.model_copy(update={"suite": self.suite(upload.suite)}) for upload in batch.uploads]
        return batch.model_copy(update={"workflow": self.workflows[batch.workflow], "uploads": uploads})

    def acceptance(self, acceptance: Acceptance) -> Acceptance:
        """The acceptance with both names of each suite, since a pull request's run may still have the old one."""
        renamed = [each.model_copy(update={"suite": self.suite(each.suite)}) for each in acceptance.findings]
        findings = {each.identity: each for each in (*acceptance.findings, *renamed)}
        return acceptance.model_copy(update={"findings": list(findings.values())})
