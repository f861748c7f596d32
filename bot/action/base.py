"""Finds the commit to compare with, and fetches what a shallow checkout lacks."""

import asyncio
import os
import re
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from bot.action import runner
from bot.action.job import WorkflowJob
from bot.measure.workspace import git
from bot.model import InputError

# These events have the rights of the default branch, and workflows often use them to check out a stranger's code.
PRIVILEGED_EVENTS = ("pull_request_target", "workflow_run", "issue_comment")


def fetch_base(job: WorkflowJob, root: Path, ref: str = "") -> str:
    """The base's SHA. It is `ref`, if that is given, or else follows from the event."""
    if job.event.name in PRIVILEGED_EVENTS:
        raise InputError(
            f"Measuring runs a pull request's code, which is not safe on `{job.event.name}`. Use `pull_request`. "
            "To comment on forks, add the workflow that `benchwarden init --forks` writes."
        )
    head = git.resolve(root, "HEAD")
    base = _fetch(job, root, ref or _base_of(job, head, git.parents(root, head)))
    _fetch_submodules(job, root, base)
    return base


def _base_of(job: WorkflowJob, head: str, parents: list[str]) -> str:
    event = job.event
    if queue_base := event.get("merge_group.base_sha"):
        return str(queue_base)
    if event.get("pull_request"):
        # The event's own `base.sha` can be older than the merge commit's parent, and would bring in others' changes.
        if len(parents) > 1 and head != event.get("pull_request.head.sha"):
            return parents[0]
        starts = [event.get("pull_request.base.ref")]
    else:
        before = event.get("before") if (event.get("before") or "").strip("0") else None  # zeros for a new branch
        if before and not event.get("forced"):
            return str(before)
        # After a force push, `before` holds changes that were thrown away.
        starts = [before if job.branch == job.default_branch else job.default_branch]
    for start in filter(None, starts):
        if (fork_point := asyncio.run(_merge_base(job, start, head))) not in (None, head):
            return str(fork_point)
    if not parents:
        runner.annotate("notice", "This is the first commit, so it is measured against itself.")
    return parents[0] if parents else head


async def _merge_base(job: WorkflowJob, other: str, head: str) -> str | None:
    """GitHub is asked, since a shallow clone would have to fetch the whole history to tell."""
    from bot.github import GitHubError, NotFound, RateLimited

    try:
        async with job.github() as github:
            return await github.merge_base(other, head)
    except NotFound:
        return None  # the two share no history
    except (GitHubError, RateLimited) as error:
        raise InputError(f"GitHub would not name the base: {error}. Re-run the job, or set `base`.") from None


def _fetch(job: WorkflowJob, root: Path, ref: str, *, is_submodule: bool = False) -> str:
    if commit := git.find(root, ref):
        return commit
    shallow = git.git(root, "rev-parse", "--is-shallow-repository") == "true"
    options = ["--no-tags", "--no-recurse-submodules", *(["--depth=1"] if shallow else [])]
    try:
        git.git(root, "fetch", *options, "--end-of-options", "origin", ref, variables=_credentials(job))
    except git.GitError as error:
        if is_submodule:
            raise InputError(
                f"Base's commit of the submodule {root.name}, {ref[:7]}, could not be fetched. The job's token opens "
                f"no other private repository: give actions/checkout `fetch-depth: 0` and a token that does.\n{error}"
            ) from None
        raise InputError(
            f"The base, {ref}, could not be fetched. Check that it exists, and that the job has `contents: read`.\n"
            f"{error}"
        ) from None
    return git.resolve(root, "FETCH_HEAD")


def _fetch_submodules(job: WorkflowJob, root: Path, commit: str) -> None:
    """A submodule that is checked out has only the head's commit."""
    for path, wanted in git.submodules(root, commit).items():
        if (root / path / ".git").exists():
            _fetch_submodules(job, root / path, _fetch(job, root / path, wanted, is_submodule=True))


def fetch_large_files(job: WorkflowJob, root: Path, commit: str, names: Sequence[str]) -> None:
    """Fetch these Git LFS files and the rest of their folders, since a command stops at the first missing file."""
    for path, its_commit in git.submodules(root, commit).items():
        if inner := [name.removeprefix(f"{path}/") for name in names if name.startswith(f"{path}/")]:
            fetch_large_files(job, root / path, its_commit, inner)
    plain = (re.sub(r"[^\w./-]", "?", name) for name in names)  # a pattern has no escape for a comma
    patterns = {f"/{name.rpartition('/')[0]}/*" if "/" in name else f"/{name}" for name in plain}
    try:
        include = f"--include={','.join(sorted(patterns))}"
        git.git(root, "lfs", "fetch", include, "--exclude=", "origin", commit, variables=_credentials(job))
    except git.GitError as error:
        raise InputError(
            f"{names[0]} could not be fetched from Git LFS. Check that git-lfs is there.\n{error}"
        ) from None


def _credentials(job: WorkflowJob) -> dict[str, str]:
    """Variables that give git the token for one command. It is in no argument and no file."""
    header, host = f"http.{job.server_url}/.extraheader", urlsplit(job.server_url).hostname
    secret = b64encode(f"x-access-token:{job.token}".encode()).decode()
    settings = [
        # An empty value drops the header that actions/checkout may have left. GitHub refuses a request with two.
        (header, ""),
        (header, f"Authorization: Basic {secret}"),
        # A submodule may have an SSH address, and a runner has no key.
        *((f"url.{job.server_url}/.insteadOf", address) for address in (f"git@{host}:", f"ssh://git@{host}/")),
    ]
    variables = {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def trust_checkout(scratch: Path) -> None:
    """In a container, the checkout belongs to another user, and git refuses it. This holds for this process only."""
    given = os.environ.get("GIT_CONFIG_GLOBAL")
    own = ["~/.config/git/config", "~/.gitconfig"] if given is None else [given]
    file = scratch / "benchwarden.gitconfig"
    file.write_text("[safe]\ndirectory = *\n[include]\n" + "".join(f'path = "{path}"\n' for path in own))
    os.environ["GIT_CONFIG_GLOBAL"] = str(file)


def holds_token(root: Path) -> bool:
    """Whether actions/checkout left the token in the repository's config, where the measured code can read it."""
    with suppress(git.GitError):
        return bool(git.git(root, "config", "--local", "--includes", "--get-regexp", r"^http\..*\.extraheader$"))
    return False
