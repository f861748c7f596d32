"""Which regressions an acceptance covers."""

from collections.abc import Iterable, Sequence

from bot.analysis.acceptance import has_outgrown
from bot.model import Identity
from bot.model.incident import StoredAlert
from bot.server.store.records import Acceptance, Finding


def covered(
    acceptances: Iterable[Acceptance], findings: Iterable[Finding | StoredAlert], min_change: float
) -> dict[Identity, Acceptance]:
    """Each of `findings` that is not clearly worse than what was accepted, with the latest such acceptance."""
    current = {finding.identity: finding for finding in findings}
    return {
        accepted.identity: acceptance
        for acceptance in acceptances
        for accepted in acceptance.findings
        if accepted.identity in current
        and not has_outgrown(current[accepted.identity], accepted, accepted.better, min_change)
    }


def together(pulls: Iterable[Sequence[Acceptance]]) -> list[Acceptance]:
    """The acceptances of pull requests that are measured together. Accepted changes of one benchmark add up."""
    totals: dict[Identity, Finding] = {}
    combined = []
    for acceptances in pulls:
        earlier = dict(totals)
        for acceptance in acceptances:
            findings = [_on_top_of(earlier.get(each.identity), each) for each in acceptance.findings]
            totals |= {each.identity: each for each in findings}
            combined.append(acceptance.model_copy(update={"findings": findings}))
    return combined


def _on_top_of(earlier: Finding | None, later: Finding) -> Finding:
    if earlier is None:
        return later
    total = later.model_copy()
    if earlier.change and later.change:
        estimate, low, high = ((1 + a) * (1 + b) - 1 for a, b in zip(earlier.change, later.change, strict=True))
        total.change = estimate, low, high
    if earlier.difference and later.difference:
        estimate, low, high = map(sum, zip(earlier.difference, later.difference, strict=True))
        total.difference = estimate, low, high
    return total
