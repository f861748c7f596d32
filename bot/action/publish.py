"""Reports from inside a workflow: the job summary, the comment, and whether the job should fail."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bot import config
from bot.action import comment, label, results, runner, target
from bot.action.job import WorkflowJob, suite_name
from bot.action.label import LabelAcceptance
from bot.action.results import JobResults
from bot.action.target import Target
from bot.analysis import Comparison, Policy, compare_suites
from bot.analysis.policy import FailOn
from bot.config import Config
from bot.github import GitHubError, RateLimited, RepositoryAPI, WorkflowRun
from bot.model import InputError, shards
from bot.report.context import AcceptanceNote, Baseline, Context, LabelOffer, assess
from bot.report.html import page
from bot.report.markdown import comment as markdown
from bot.report.markdown import markup
from bot.report.words import causes, overall, wording

# A run with one of these conclusions has measured nothing. The run that replaces it will report.
UNFINISHED = ("cancelled", "skipped", "action_required", "stale")


@dataclass(frozen=True)
class Publication:
    folder: Path | None  # None: the artifacts of the run
    page: Path | None  # where to write the report page
    name: str
    config: Path | None  # None: the base branch's
    thresholds: Mapping[str, Any]
    fail_on: FailOn | None  # None: the config's
    comment: bool
    label: str
    jobs_result: str  # how the jobs that measured ended, in GitHub's words
    one_shard: bool = False  # the job reports only on the shard that it measured


async def publish(job: WorkflowJob, publication: Publication) -> int:
    """Returns the exit status."""
    async with job.github() as github:
        if job.event.name != "workflow_run":
            own = target.of_own_run(job)
            if publication.comment or publication.fail_on != "never":
                return await _publish(job, github, await target.refreshed(own, github), publication)
            # The App or a later job gives the verdict, so the label means nothing here.
            return await _publish(job, github, own, replace(publication, label=""))
        run = WorkflowRun.model_validate(job.event.get("workflow_run"))
        about = None if run.conclusion in UNFINISHED else await target.of_other_run(job, github, run)
        if about is None:
            runner.annotate("notice", "That run did not finish measuring the head of an open pull request.")
            return 0
        return await _publish(job, github, about, replace(publication, jobs_result=run.conclusion or "failure"))


async def _publish(job: WorkflowJob, github: RepositoryAPI, about: Target, publication: Publication) -> int:
    settings, mistakes = await _config(github, about.base_branch, publication.config)
    if publication.folder:
        found = results.from_folder(publication.folder, publication.name)
        publication = replace(publication, name=_own_name(publication.name, found))
    else:
        found = await results.from_artifacts(github, about.run, settings.artifacts)
    found = await results.at_head(found, about, github)
    policy = replace(settings.policy, **publication.thresholds)
    if publication.fail_on and settings.on_regression == "fail":
        policy = replace(policy, fail_on=publication.fail_on)
    name = publication.name if publication.folder else ""
    acceptance = await label.acceptance_on(github, about, name, publication.label)

    notes = [*mistakes, *_other_commits(found, job, about)]
    comparison, context = _judge(found, about, policy, publication, acceptance, notes)
    context = replace(context, source_url=f"{job.server_url}/{job.repository}/blob/{about.head}")
    decision = assess(comparison, context)
    # On `workflow_run`, the run that measured has failed already if it had to, and this one only comments.
    status = int(decision.blocks) if job.event.name == "workflow_run" else decision.exit_status

    against = wording.worst_first((row for row in comparison.rows if row.counts_against), Context())
    hidden = label.hidden_line(against, about, acceptance)
    report = markdown.comment(comparison, context, limit=markup.LIMIT - len(hidden))
    report += _signature(job, about, publication)
    runner.add_summary(report)
    if publication.comment and settings.comment != "never":
        # Only a comment can remember what a label accepts.
        create = settings.comment == "always" or decision.news or decision.unmeasured or bool(acceptance)
        await comment.keep_current(github, about, name, hidden + report, create=create)

    runner.set_outputs(verdict=decision.state)
    level: runner.Level = "error" if status else "notice" if decision.state == "clear" else "warning"
    runner.annotate(level, "\n".join([overall.headline(comparison, context), *context.problems]))
    if job.event.name != "workflow_run":  # that event's annotations would be shown on the default branch
        for each in causes.annotations(comparison, context):
            runner.annotate("warning", each.message, title=each.title, file=each.path, line=each.line)
    if publication.page and comparison.rows:
        _write_page(publication.page, comparison, context, job.repository)
    return status


def _own_name(name: str, found: JobResults) -> str:
    """The jobs of a matrix have one id, but a shard must not write over the comment of another."""
    held = shards.shards_in(found.suites[name]) if found.suites.keys() == {name} else ()
    return shards.with_shard(name, held[0]) if len(held) == 1 and held[0][1] > 1 else name


async def _config(github: RepositoryAPI, branch: str, path: Path | None) -> tuple[Config, list[str]]:
    """A mistake in the config is only a note. An error would block the pull request that fixes it."""
    if path:
        read, mistakes = config.read_config(path)
        return read, config.notes_on(mistakes)
    try:
        name, found = await github.first_file(config.PATHS, branch)
    except (GitHubError, RateLimited) as error:
        raise InputError(
            f"{config.PATH} could not be fetched: {error}. Check that the job has `contents: read`, and re-run it."
        ) from None
    read, mistakes = config.parse_config(*found) if found else (Config(), [])
    return read, config.notes_on(mistakes, name)


def _other_commits(found: JobResults, job: WorkflowJob, about: Target) -> list[str]:
    """Notes for results of another commit than the run's. That may be intended, but the reader must know."""
    if job.event.name == "workflow_run":  # GitHub doesn't say which merge commit that run had
        return []
    measured = {run.commit for sides in found.suites.values() for run in sides.head if run.commit}
    others = sorted(each for each in measured if not (job.commit.startswith(each) or about.head.startswith(each)))
    return [f"What was measured as head is `{each[:7]}`, not the commit that started this run." for each in others]


def _write_page(path: Path, comparison: Comparison, context: Context, title: str) -> None:
    try:
        path.write_text(page.report_page(comparison, context, title=title), encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"The report page could not be written to {path}: {error.strerror}.") from None


def _signature(job: WorkflowJob, about: Target, publication: Publication) -> str:
    """Every workflow comments under the same login, so the comment has to say where it comes from."""
    source = markup.name(publication.name if publication.folder else about.workflow)
    return f"\n<sub>Benchwarden, for {source}. {markup.link('Log and artifacts', job.run_url(about.run))}.</sub>\n"


def _judge(
    found: JobResults,
    about: Target,
    policy: Policy,
    publication: Publication,
    acceptance: LabelAcceptance | None,
    notes: Sequence[str],
) -> tuple[Comparison, Context]:
    suites = {suite_name(about.workflow, name): sides for name, sides in shards.as_suites(found.suites).items()}
    if suites:
        comparison = compare_suites(suites, policy, one_shard=publication.one_shard)
    else:
        comparison = Comparison("paired", (), policy=policy)
    bases = dict.fromkeys(run.commit for sides in suites.values() for run in sides.base)
    offer = LabelOffer(publication.label, author_can_write=not about.from_fork, is_there=bool(acceptance))
    context = Context(
        head=about.head or None,
        baselines=tuple(Baseline(sha, about.base_branch) for sha in bases if sha),
        problems=tuple(found.problems),
        notes=(*notes, *found.notes),
        offer=offer if about.pull and publication.label else None,
    )
    if acceptance:
        context = _with_acceptance(context, comparison, about, acceptance)
    # A regression fails a job too. In that case the failure doesn't mean that results are missing.
    ending = publication.jobs_result
    if ending != "success" and not found.problems and assess(comparison, context).state != "regressed":
        problem = f"A job that measures ended as `{ending}`, so results may be missing. See its log."
        context = replace(context, problems=(problem,))
    return comparison, context


def _with_acceptance(context: Context, comparison: Comparison, about: Target, acceptance: LabelAcceptance) -> Context:
    worse = [row for row in comparison.rows if row.counts_against]
    covered = frozenset(
        row.identity for row in worse if acceptance.findings.has(row, about, comparison.policy.min_change)
    )
    if len(covered) < len(worse):
        note = (
            f"The label `{acceptance.label}` accepts only what was reported when it was added. This is new, or worse."
        )
        context = replace(context, notes=(note, *context.notes))
    return replace(context, acceptances=(AcceptanceNote("", "", covered, acceptance.label),)) if covered else context
