"""Which regressions an acceptance covers."""

import math
from collections.abc import Iterable, Sequence

from bot.analysis import Range
from bot.store.records import Acceptance, Bounds, Finding, Identity


def bounds(span: Range | None) -> Bounds | None:
    return (span.estimate, span.low, span.high) if span else None


def covered(
    acceptances: Iterable[Acceptance], findings: Iterable[Finding], min_change: float
) -> dict[Identity, Acceptance]:
    """Each of `findings` that is not clearly worse than what was accepted, with the latest such acceptance."""
    current = {finding.identity: finding for finding in findings}
    return {
        accepted.identity: acceptance
        for acceptance in acceptances
        for accepted in acceptance.findings
        if accepted.identity in current and not _has_outgrown(current[accepted.identity], accepted, min_change)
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


def _has_outgrown(now: Finding, accepted: Finding, min_change: float) -> bool:
    if now.change and accepted.change:
        new, old, least = _logs(now.change), _logs(accepted.change), math.log1p(min_change)
    elif now.difference and accepted.difference:  # from zero, there is no ratio
        new, old, least = now.difference, accepted.difference, abs(accepted.difference[0]) * min_change
    else:
        return False
    growth = (new[0] - old[0]) * (1 if now.better == "lower" else -1)
    # Both figures are uncertain, so the half-widths of their ranges add in quadrature.
    return growth > max(least, math.hypot(new[2] - new[1], old[2] - old[1]) / 2)


def _logs(change: Bounds) -> Bounds:
    estimate, low, high = (math.log(max(1 + each, 1e-9)) for each in change)
    return estimate, low, high
