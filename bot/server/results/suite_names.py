"""Which results belong together. A suite is what one artifact of one workflow holds, run after run."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the analysing processes import this module, and start sooner without an HTTP client
    from bot.github import WorkflowRun

# Words are split at dashes, underscores and spaces, and before a file suffix, but not within "3.12".
_SEPARATOR = re.compile(r"([-_ @#+]+|\.(?=[A-Za-z])|(?<=[A-Za-z])\.)")
_HASH = re.compile(r"(?=.*[a-f])(?=.*\d)[0-9a-f]{7,40}")


def workflow_of(suite: str) -> str:
    return suite.partition("/")[0]


def family_of(suite: str) -> str:
    """Suites that differ only in their numbers may be shards of one."""
    workflow, _, artifact = suite.partition("/")
    return f"{workflow}/{re.sub(r'[0-9]+', '#', artifact)}"


def suite_name(
    artifact: str, run: WorkflowRun, *, commit: str | None, run_artifacts: Collection[str], known: Collection[str]
) -> str:
    """The artifact's name without the hashes and counters that differ in each run."""
    if f"{run.workflow}/{artifact}" in known:
        return f"{run.workflow}/{artifact}"  # "node-20" in run number 20
    # One short hash in thirty has only digits, and so looks like a number.
    without = re.sub(r"[-_]\d{7,8}(?![0-9A-Za-z])", "", artifact)
    if f"{run.workflow}/{without}" in known and without not in run_artifacts:
        return f"{run.workflow}/{without}"
    parts = _SEPARATOR.split(artifact)
    others = [_SEPARATOR.split(each) for each in run_artifacts if each != artifact]
    kept = previous = ""
    for at in range(0, len(parts), 2):
        word = parts[at]
        counts_attempts = word.isdecimal() and int(word) <= run.run_attempt
        if counts_attempts and previous.lower() == "attempt":
            continue
        varies = _names_the_run(word, run, commit) or (counts_attempts and previous in _numbers(run))
        if not varies or any(_differs_only_at(at, parts, other) for other in others):
            kept += (parts[at - 1] if kept else "") + word
        previous = word
    return f"{run.workflow}/{kept or artifact}"


def _numbers(run: WorkflowRun) -> tuple[str, str]:
    return str(run.id), str(run.run_number)


def _names_the_run(word: str, run: WorkflowRun, commit: str | None) -> bool:
    abbreviates = len(word) >= 7 and any(sha.startswith(word) for sha in (run.head_sha, commit or ""))
    return abbreviates or word in _numbers(run) or bool(_HASH.fullmatch(word))


def _differs_only_at(at: int, parts: Sequence[str], other: Sequence[str]) -> bool:
    """If so, that word must stay in the name: it may be shard 3 in run number 3."""
    return len(parts) == len(other) and parts[:at] == other[:at] and parts[at + 1 :] == other[at + 1 :]


def counterparts(head: Collection[str], measured: Collection[str]) -> dict[str, str]:
    """For each of head's suites, its name on the base branch.

    Teams often measure pull requests in one workflow and the default branch in another.
    """
    head_workflows = {workflow_of(suite) for suite in head}
    measured_workflows = {workflow_of(suite) for suite in measured}
    names = {}
    for suite in head:
        artifact = suite.partition("/")[2]
        rivals = [each for each in head if each.partition("/")[2] == artifact]
        fits = [each for each in measured if each.partition("/")[2] == artifact]
        moved = workflow_of(suite) not in measured_workflows and len(fits) == len(rivals) == 1
        names[suite] = fits[0] if moved and workflow_of(fits[0]) not in head_workflows else suite
    return names
