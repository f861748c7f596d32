"""Finding the base from a shallow checkout. GitHub's side is a git repository, and the stand-in for its API."""

import asyncio
from base64 import b64encode

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bot.action.base import fetch_base, holds_token
from bot.action.job import WorkflowJob
from bot.demo.github.git import Commit
from bot.demo.github.site import now
from bot.model import InputError
from tests.action.jobs import commit, git

ZEROS = "0" * 40


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """main is first - second - third. topic leaves it at second, and `thrown_away` at first."""
    folder = tmp_path_factory.mktemp("origin")
    git(folder, "init", "--initial-branch", "main")
    shas = {name: commit(folder, {name: ""}) for name in ("first", "second", "third")}
    for start, names in ("first", ["thrown_away"]), ("second", ["topic_1", "topic_2"]):
        git(folder, "switch", "--create", names[-1], shas[start])
        shas |= {name: commit(folder, {name: ""}) for name in names}
    git(folder, "switch", "--create", "merge", "main")
    git(folder, "merge", "--no-ff", "topic_2", "--message", "Merge")
    return folder, shas | {"merge": git(folder, "rev-parse", "HEAD")}


@pytest.fixture
def find(origin, repo, runner, tmp_path, monkeypatch):
    folder, shas = origin
    for line in git(folder, "rev-list", "--all", "--parents", "--topo-order", "--reverse").splitlines():
        sha, *parents = line.split()
        repo.commits[sha] = Commit(sha, tuple(parents), {}, "", "author", now())
    repo.branches["main"] = shas["third"]
    clone = tmp_path / "clone"

    async def find(head, event, payload, *, ref="", **variables):
        if not clone.exists():
            git(tmp_path, "init", "clone")
            git(clone, "remote", "add", "origin", f"file://{folder}")
        if head:
            git(clone, "fetch", "--depth=1", "origin", shas[head])
            git(clone, "checkout", "FETCH_HEAD")
        payload = {"repository": {"default_branch": "main"}} | payload
        for name, value in runner.variables((event, payload), **variables).items():
            monkeypatch.setenv(name, value)
        base = await asyncio.to_thread(fetch_base, WorkflowJob.from_environment(), clone, ref)
        git(clone, "cat-file", "-e", f"{base}^{{tree}}")
        return next(name for name, sha in shas.items() if sha == base)

    find.clone = clone
    return find


@pytest.mark.parametrize(("head", "base"), [("merge", "third"), ("topic_2", "second")])
async def test_a_pull_request_is_held_against_what_its_checkout_builds_on(find, origin, head, base):
    shas = origin[1]
    pull = {"head": {"sha": shas["topic_2"]}, "base": {"ref": "main", "sha": shas["first"]}}
    assert await find(head, "pull_request", {"pull_request": pull}) == base


async def test_a_queue_that_rebases_names_its_base(find, origin):
    assert await find("topic_2", "merge_group", {"merge_group": {"base_sha": origin[1]["second"]}}) == "second"


@pytest.mark.parametrize(
    ("branch", "before", "forced", "head", "base"),
    [
        pytest.param("main", "first", False, "third", "first", id="several commits"),
        pytest.param("topic", ZEROS, False, "topic_2", "second", id="new branch"),
        pytest.param("topic", ZEROS, False, "third", "second", id="new branch with no commit of its own"),
        pytest.param("topic", "thrown_away", True, "topic_2", "second", id="rebased branch"),
        pytest.param("main", "thrown_away", True, "third", "first", id="rewritten main"),
        pytest.param("main", "third", True, "second", "first", id="rewound main"),
        pytest.param("main", "f" * 40, True, "third", "second", id="old tip is gone"),
        pytest.param("main", ZEROS, False, "first", "first", id="first commit"),
    ],
)
async def test_a_push(find, origin, branch, before, forced, head, base):
    payload = {"before": origin[1].get(before, before), "forced": forced}
    assert await find(head, "push", payload, GITHUB_REF_NAME=branch) == base


async def test_a_named_base_is_fetched_or_refused(find):
    assert await find("third", "schedule", {}) == "second"
    assert await find(None, "schedule", {}, ref="thrown_away") == "thrown_away"
    with pytest.raises(InputError, match="could not be fetched"):
        await find(None, "schedule", {}, ref="--help")


async def test_an_event_with_the_default_branchs_rights_is_refused(find):
    with pytest.raises(InputError, match="not safe"):
        await find("merge", "pull_request_target", {})


async def test_git_sends_the_token_once_and_leaves_it_nowhere(find):
    headers = []

    async def refuse(request):
        headers.append(request.headers.getall("Authorization", []))
        raise web.HTTPNotFound

    application = web.Application()
    application.router.add_get("/{path:.*}", refuse)
    await find("first", "schedule", {})
    assert not holds_token(find.clone)
    async with TestServer(application, host="127.0.0.1") as server:
        url = f"http://127.0.0.1:{server.port}"
        git(find.clone, "remote", "set-url", "origin", f"{url}/example/project")
        git(find.clone, "config", f"http.{url}/.extraheader", "AUTHORIZATION: basic left-by-checkout")
        with pytest.raises(InputError) as refusal:
            await find(None, "schedule", {}, ref="main", GITHUB_SERVER_URL=url, GITHUB_TOKEN="secret")
    secret = b64encode(b"x-access-token:secret").decode()
    assert headers == [[f"Basic {secret}"]]
    assert secret not in str(refusal.value) + (find.clone / ".git/config").read_text()
    assert holds_token(find.clone)


async def test_the_bases_commit_of_a_submodule_is_fetched_too(origin, runner, tmp_path, monkeypatch):
    library, shas = origin
    project = tmp_path / "project"
    git(tmp_path, "init", project)
    git(project, "submodule", "add", f"file://{library}", "library")
    for name in ("first", "third"):
        git(project / "library", "checkout", shas[name])
        commit(project, {})
    git(tmp_path, "clone", "--depth=1", "--recurse-submodules", "--shallow-submodules", f"file://{project}", "clone")
    for name, value in runner.variables(("schedule", {})).items():
        monkeypatch.setenv(name, value)
    fetch_base(WorkflowJob.from_environment(), tmp_path / "clone")
    assert git(tmp_path / "clone/library", "cat-file", "-t", shas["first"]) == "commit"
