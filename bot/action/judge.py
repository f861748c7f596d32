"""From results to what is said about them. Pure."""

from collections.abc import Sequence
from dataclasses import replace

from bot.action.job import suite_name
from bot.action.label import Consent
from bot.action.results import JobResults
from bot.action.target import Target
from bot.analysis import Comparison, Policy, compare_suites
from bot.model import shards
from bot.report.context import AcceptanceNote, Baseline, Context, LabelOffer, assess


def judge(
    results: JobResults,
    target: Target,
    policy: Policy,
    *,
    label: str,
    consent: Consent | None,
    jobs_result: str,
    notes: Sequence[str],
    one_shard: bool = False,
) -> tuple[Comparison, Context]:
    """`jobs_result` is how the jobs that measured ended, in GitHub's words."""
    suites = {suite_name(target.workflow, name): sides for name, sides in shards.as_suites(results.suites).items()}
    comparison = (
        compare_suites(suites, policy, one_shard=one_shard) if suites else Comparison("paired", (), policy=policy)
    )
    bases = dict.fromkeys(run.commit for sides in suites.values() for run in sides.base)
    offer = LabelOffer(label, author_can_write=not target.from_fork, is_there=bool(consent))
    context = Context(
        head=target.head or None,
        baselines=tuple(Baseline(sha, target.base_branch) for sha in bases if sha),
        problems=tuple(results.problems),
        notes=(*notes, *results.notes),
        offer=offer if target.pull and label else None,
    )
    if consent:
        context = _with_consent(context, comparison, target, consent)
    # A job also fails because of a regression, and then nothing need be missing.
    if jobs_result != "success" and not results.problems and assess(comparison, context).state != "regressed":
        problem = f"A job that measures ended as `{jobs_result}`, so results may be missing. See its log."
        context = replace(context, problems=(problem,))
    return comparison, context


def _with_consent(context: Context, comparison: Comparison, target: Target, consent: Consent) -> Context:
    worse = [row for row in comparison.rows if row.counts_against]
    covered = frozenset(
        row.identity for row in worse if consent.findings.has(row, target, comparison.policy.min_change)
    )
    if len(covered) < len(worse):
        note = f"The label `{consent.label}` accepts only what was reported when it was added. This is new, or worse."
        context = replace(context, notes=(note, *context.notes))
    return replace(context, acceptances=(AcceptanceNote("", "", covered, consent.label),)) if covered else context
