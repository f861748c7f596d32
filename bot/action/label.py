"""The label accepts what was reported when it was added, as `/bench accept` does.

The Action has no store, so each comment carries what it reports, and what was accepted, in a hidden line. Every run
reads the labels just before it writes. So the first run that sees a label finds the report that the person saw.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from bot.action import comment
from bot.action.target import Target
from bot.analysis import Row
from bot.analysis.acceptance import Bounds, Size, has_outgrown, size_of
from bot.github import GitHubError, RateLimited, RepositoryAPI
from bot.model import InputError

MOST = 100  # findings in one list; two lists must fit in a comment beside the report
_START, _END = "<!-- benchwarden findings ", " -->"


class Findings(BaseModel):
    sizes: dict[str, Size] = {}  # by a digest of the name, so that the hidden line holds no stranger's text
    all_of: str = ""  # a commit whose findings are all included, though they are not listed

    def has(self, row: Row, target: Target, min_change: float) -> bool:
        if size := self.sizes.get(_digest(row)):
            return not has_outgrown(size_of(row), size, row.better, min_change)
        # A merge queue or a branch measures another commit. The pull request's own job has passed by then.
        return bool(self.all_of) and (self.all_of == target.head or not target.pull)


class HiddenRecord(BaseModel):
    reported: Findings = Findings()
    accepted: Findings | None = None
    labelling: int = 0  # the id of the event that added the label


@dataclass(frozen=True)
class LabelAcceptance:
    label: str
    findings: Findings
    labelling: int


async def acceptance_on(github: RepositoryAPI, target: Target, name: str, label: str) -> LabelAcceptance | None:
    """None without the label. `name` is that of the job's comment."""
    number = target.pull or target.origin
    if not (number and target.has_label(label)):
        return None
    try:
        record = _record_in(await comment.bodies(github, number, target, name))
        added = await github.labelling(number, label)
    except (GitHubError, RateLimited) as error:
        raise InputError(
            f"What the label accepts could not be read: {error}. Check that the job has `pull-requests: read` or "
            "`write`, and re-run it."
        ) from None
    labelling = added.id if added else 0
    if record:
        known = record.accepted if record.labelling == labelling else None
        return LabelAcceptance(label, known or record.reported, labelling)
    # Without a comment, the label covers the push that it was added to.
    is_new = not target.had_label(label) or bool(added and target.started and added.created_at > target.started)
    return LabelAcceptance(label, Findings(all_of=target.head if is_new else ""), labelling)


def hidden_line(found: Sequence[Row], target: Target, given: LabelAcceptance | None) -> str:
    """`found` is all that counts against head, accepted or not, worst first."""
    sizes = {_digest(row): _short(size_of(row)) for row in found[:MOST]}
    record = HiddenRecord(reported=Findings(sizes=sizes, all_of=target.head if len(found) > MOST else ""))
    if given:
        unlisted = given.findings.all_of == target.head and not given.findings.sizes
        record.accepted, record.labelling = record.reported if unlisted else given.findings, given.labelling
    return f"{_START}{record.model_dump_json(exclude_defaults=True)}{_END}\n"


def _record_in(bodies: Sequence[str]) -> HiddenRecord | None:
    for line in (line for body in bodies for line in body.splitlines()[1:2] if line.startswith(_START)):
        try:
            return HiddenRecord.model_validate_json(line.removeprefix(_START).removesuffix(_END))
        except ValidationError:  # somebody edited the comment
            return HiddenRecord()
    return None


def _digest(row: Row) -> str:
    return hashlib.sha256(json.dumps(row.identity).encode()).hexdigest()[:12]


def _short(size: Size) -> Size:
    return Size(_rounded(size.change), None) if size.change else Size(None, _rounded(size.difference))


def _rounded(bounds: Bounds | None) -> Bounds | None:
    if not bounds:
        return None
    estimate, low, high = (float(f"{each:.4g}") for each in bounds)
    return estimate, low, high
