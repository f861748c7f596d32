"""From results to what is said about them. Pure."""

from collections.abc import Sequence
from dataclasses import replace

from bot.action.results import JobResults
from bot.action.target import Target
from bot.analysis import Comparison, Policy, compare_suites
from bot.report import state, wording
from bot.report.context import AcceptanceNote, Baseline, Context, LabelOffer


def judge(
    results: JobResults, target: Target, policy: Policy, *, label: str, jobs_result: str, notes: Sequence[str]
) -> tuple[Comparison, Context]:
    """`jobs_result` is how the jobs that measured ended, in GitHub's words."""
    # The App names a suite the same way, so that a rule of the config matches in both.
    suites = {f"{target.workflow}/{name}": sides for name, sides in results.suites.items()}
    comparison = compare_suites(suites, policy) if suites else Comparison("paired", (), policy=policy)
    bases = dict.fromkeys(run.commit for sides in suites.values() for run in sides.base)
    context = Context(
        head=target.head or None,
        baselines=tuple(Baseline(sha, target.base_branch) for sha in bases if sha),
        problems=tuple(results.problems),
        notes=(*notes, *results.notes),
        offer=LabelOffer(label, author_can_write=not target.from_fork) if target.pull and label else None,
    )
    worse = frozenset(map(wording.identity, state.unaccepted(comparison, context)))
    if worse and target.has_label(label):
        context = replace(context, acceptances=(AcceptanceNote("", "", worse, label=label),))
    # A job also fails because of a regression, and then nothing need be missing.
    if jobs_result != "success" and not results.problems and state.assess(comparison, context).state != "regressed":
        problem = f"A job that measures ended as `{jobs_result}`, so results may be missing. See its log."
        context = replace(context, problems=(problem,))
    return comparison, context
