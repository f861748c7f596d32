"""The stand-in, over real HTTP. After each test, all that it sent is checked against GitHub's schemas."""

import asyncio
import base64
import dataclasses
import hashlib
import io
import json
import time
import zipfile
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import aiohttp
import jwt
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography.hazmat.primitives.asymmetric import rsa
from gidgethub import sansio
from yarl import URL

from bot.demo.server import eventually
from tests import contract
from tests.stand_in import FullStandIn

RESULTS = {"bench": {"out.json": b"{}"}}
BUTTON = {"label": "Accept", "identifier": "accept", "description": "Accept the change"}
MANIFEST = {
    "name": "Example Bench",
    "url": "https://bench.example",
    "redirect_url": "https://bench.example/done",
    "hook_attributes": {"url": "https://bench.example/webhook"},
    "default_permissions": {"actions": "read"},
    "default_events": ["workflow_run"],
}


@dataclasses.dataclass
class Client:
    """Follows no redirect and retries nothing, so that a test sees each reply as it was sent."""

    session: aiohttp.ClientSession
    root: str
    credential: str

    async def send(self, method, path, body=None, headers=None, **query):
        url = path if "://" in path else self.root + path
        usual = {"Authorization": f"Bearer {self.credential}", "X-GitHub-Api-Version": "2022-11-28"}
        headers = {name: value for name, value in (usual | (headers or {})).items() if value}
        response = await self.session.request(
            method, url, json=body, params=query, headers=headers, allow_redirects=False
        )
        await response.read()
        return response

    async def status(self, method, path, body=None, **options):
        return (await self.send(method, path, body, **options)).status

    async def call(self, method, path, body=None, **options):
        response = await self.send(method, path, body, **options)
        assert response.status in (200, 201, 202), await response.text()
        return await response.json()

    async def get(self, path, **query):
        return await self.call("GET", path, **query)

    async def pages(self, path, **query):
        response = await self.send("GET", path, **query)
        pages = [await response.json()]
        while "next" in response.links:
            response = await self.send("GET", str(response.links["next"]["url"]))
            pages.append(await response.json())
        return pages


def signed_jwt(github, *, key=None, age=60, life=540, issuer=None):
    now = int(time.time())
    claims = {"iat": now - age, "exp": now + life, "iss": issuer or str(github.app_id)}
    return jwt.encode(claims, key or github.app.key, "RS256")


async def client_for(app, repo):
    token = await app.call("POST", f"/app/installations/{repo.installation.id}/access_tokens")
    return Client(app.session, f"{app.root}/repos/{repo.full_name}", token["token"])


def each(items, key):
    return [item[key] for item in items]


@pytest.fixture
async def github():
    async with FullStandIn() as github:
        yield github
    # Some tests send bad requests on purpose, but no reply or webhook may ever be bad.
    for exchange in github.requests:
        contract.check_reply(exchange)
        if 200 <= exchange.status < 300:
            contract.check_request(exchange)
    for delivery in github.deliveries:
        contract.check_delivery(delivery)


@pytest.fixture
def repo(github):
    return github.create_repository("parser")


@pytest.fixture
async def browser():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def app(github, browser):
    return Client(browser, github.api_url, signed_jwt(github))


@pytest.fixture
async def api(app, repo):
    return await client_for(app, repo)


@pytest.fixture
async def receiver(github):
    """An App that verifies signatures with gidgethub, and answers as `mood` says."""
    receiver = SimpleNamespace(events=[], mood="fine")

    async def receive(request):
        event = sansio.Event.from_http(request.headers, await request.read(), secret=github.webhook_secret)
        if receiver.mood == "fine":
            receiver.events.append(event)
        elif receiver.mood == "slow":
            await eventually(lambda: request.transport is None)  # until the sender hangs up
        elif receiver.mood == "dead":
            request.transport.abort()
        return web.Response(status=202 if receiver.mood == "fine" else 503)

    application = web.Application()
    application.router.add_post("/webhook", receive)
    async with TestServer(application) as server:
        github.webhook_url = str(server.make_url("/webhook"))
        yield receiver


# Credentials and limits


async def test_the_app_sees_itself_and_its_installations(github, app, api, repo):
    github.create_repository()
    app.credential = signed_jwt(github, key=github.private_key, issuer=github.app.client_id)
    assert (await app.get("/app"))["id"] == github.app_id
    assert (await app.get("/app/hook/config"))["secret"] != github.webhook_secret
    assert len(await app.get("/app/installations")) == 2
    assert (await app.get("/repos/example/parser/installation"))["id"] == repo.installation.id
    assert each((await api.get(f"{app.root}/installation/repositories"))["repositories"], "id") == [repo.id]


@pytest.mark.parametrize("flaw", [{"life": -1}, {"life": 700}, {"age": -30}, {"issuer": "1"}])
async def test_a_jwt_with_bad_claims_is_refused(github, app, flaw):
    app.credential = signed_jwt(github, **flaw)
    assert await app.status("GET", "/app") == 401


async def test_credentials_must_be_of_the_right_kind_and_key(github, app, api):
    assert await api.status("GET", f"{app.root}/app") == 401
    assert await app.status("GET", api.root) == 401
    assert await api.status("GET", "", headers={"Authorization": None}) == 401
    app.credential = signed_jwt(github, key=rsa.generate_private_key(65537, 2048))
    assert await app.status("GET", "/app") == 401


async def test_a_token_expires(github, app, repo):
    github.token_lifetime = timedelta(0)
    assert await (await client_for(app, repo)).status("GET", "") == 401


async def test_a_token_reaches_only_its_installation(github, app, api):
    other = github.create_repository()
    assert await api.status("GET", f"{app.root}/repos/{other.full_name}") == 404
    assert await api.status("GET", f"{app.root}/repositories/{other.id}") == 404


async def test_a_workflow_token_needs_no_app_and_posts_as_github_actions(github, browser, repo):
    plain = github.create_repository(installed=False)
    pull, token = plain.open_pull("topic"), github.workflow_token(plain, {"pull_requests": "write"})
    api = Client(browser, f"{github.api_url}/repos/{plain.full_name}", token)
    posted = await api.call("POST", f"/issues/{pull.number}/comments", {"body": "hello"})
    assert (posted["user"]["login"], posted["user"]["type"]) == ("github-actions[bot]", "Bot")
    assert posted["performed_via_github_app"]["id"] != github.app_id
    assert await api.status("GET", "/commits") == 403
    assert await api.status("GET", f"{github.api_url}/repos/{repo.full_name}") == 404


async def test_writing_needs_the_permission(api, repo):
    run, pull = repo.run(), repo.open_pull("topic")
    repo.installation.permissions |= {"actions": "read", "pull_requests": "read"}
    del repo.installation.permissions["contents"]
    assert await api.status("GET", f"/actions/runs/{run.id}") == 200
    assert await api.status("POST", f"/actions/runs/{run.id}/rerun") == 403
    assert await api.status("POST", f"/issues/{pull.number}/comments", {"body": "hello"}) == 403
    assert await api.status("GET", "/commits") == 403


@pytest.mark.parametrize("version", [None, "2026-03-10"])
async def test_the_api_version_must_be_pinned(api, version):
    assert await api.status("GET", "", headers={"X-GitHub-Api-Version": version}) == 400


@pytest.mark.parametrize("query", [{"colour": "red"}, {"state": "merged"}, {"page": "0"}, {"since": "Monday"}])
async def test_an_unknown_query_is_refused(api, repo, query):
    repo.open_issue("Slow")
    assert await api.status("GET", "/issues", **query) == 422


async def test_the_primary_limit_counts_calls_of_one_installation(github, app, api, repo):
    assert (await api.send("GET", "")).headers["x-ratelimit-remaining"] == "4999"

    github.exhaust(repo, 30)
    refused = await api.send("GET", "")
    assert (refused.status, refused.headers["x-ratelimit-remaining"]) == (403, "0")
    assert int(refused.headers["x-ratelimit-reset"]) == repo.installation.quota.resets_at
    assert await (await client_for(app, github.create_repository())).status("GET", "") == 200
    github.exhaust(repo, -1)
    assert await api.status("GET", "") == 200


async def test_a_secondary_limit_says_how_long_to_wait(github, api, repo):
    github.throttle(repo, 60)
    refused = await api.send("GET", "")
    assert refused.status == 403
    assert 0 < int(refused.headers["retry-after"]) <= 60
    assert refused.headers["x-ratelimit-remaining"] != "0"


# Repositories, commits and pull requests


async def test_an_old_name_redirects_to_the_id(api, repo):
    repo.rename("lexer")
    moved = await api.send("GET", "/commits", sha="main")
    assert moved.status == 301
    assert moved.headers["Location"].endswith(f"/api/v3/repositories/{repo.id}/commits?sha=main")
    assert each(await api.get(moved.headers["Location"]), "sha") == [repo.branches["main"]]


async def test_permissions_are_coarse_and_public_repositories_give_read(api, repo):
    repo.roles["helper"] = "triage"

    async def permission(user):
        return (await api.get(f"/collaborators/{user}/permission"))["permission"]

    assert [await permission(user) for user in ("maintainer", "helper", "visitor")] == ["write", "read", "read"]
    repo.private = True
    assert await permission("visitor") == "none"


async def test_files_come_from_the_default_branch_unless_a_ref_is_named(api, repo):
    repo.commit("main", {"a/b.yml": "on main", "large": bytes(2**20 + 1)})
    repo.commit("fix/it", {"a/b.yml": "on the branch"})
    assert base64.b64decode((await api.get("/contents/a/b.yml"))["content"]) == b"on main"
    assert base64.b64decode((await api.get("/contents/a/b.yml", ref="fix/it"))["content"]) == b"on the branch"
    assert (await api.get("/contents/large"))["content"] == ""
    assert await api.status("GET", "/contents/missing") == 404


async def test_commits_are_found_by_any_ref(api, repo):
    sha = repo.tags["v1"] = repo.commit("fix/it")
    for ref in (sha, sha[:7], "fix/it", "fix%2Fit", "heads/fix/it", "v1"):
        assert (await api.get(f"/commits/{ref}"))["sha"] == sha
    assert await api.status("GET", "/commits/nowhere") == 422


async def test_the_list_of_commits_goes_by_date_through_every_parent(api, repo):
    root, pull = repo.branches["main"], repo.open_pull("topic")
    backdated = repo.commit("main", date=datetime(2020, 1, 1, tzinfo=UTC))
    merge = pull.merge()
    listed = await api.get("/commits", sha="main")
    assert each(listed, "sha") == [merge, pull.head_sha, root, backdated]
    assert each(listed[0]["parents"], "sha") == [backdated, pull.head_sha]


async def test_compare_finds_the_merge_base_and_pages(api, repo):
    root = repo.branches["main"]
    made = [repo.commit("topic") for _ in range(3)]
    repo.commit("main")
    comparison = await api.get("/compare/main...topic")
    assert (comparison["status"], comparison["ahead_by"], comparison["behind_by"]) == ("diverged", 3, 1)
    assert comparison["merge_base_commit"]["sha"] == root
    assert each(comparison["commits"], "sha") == made
    assert each((await api.get("/compare/main...topic", per_page=2))["commits"], "sha") == made[:2]
    assert (await api.get(f"/compare/main...{root}"))["status"] == "behind"
    repo.commit("orphan", parents=[])
    assert await api.status("GET", "/compare/main...orphan") == 404


async def test_base_sha_lags_behind_the_merge_that_was_measured(api, repo):
    old, pull = repo.branches["main"], repo.open_pull("topic")
    new = repo.commit("main")
    run = repo.run(pull)
    shown = await api.get(f"/pulls/{pull.number}")
    assert (shown["base"]["sha"], shown["merge_commit_sha"]) == (old, run.checkout_sha)
    assert each((await api.get(f"/commits/{run.checkout_sha}"))["parents"], "sha") == [new, pull.head_sha]
    assert (await api.get(f"/actions/runs/{run.id}"))["head_sha"] == pull.head_sha
    repo.commit("main")
    assert (await api.get(f"/pulls/{pull.number}"))["merge_commit_sha"] != run.checkout_sha


async def test_a_fork_is_found_only_by_its_head_and_passes_for_main(api, repo):
    fork = repo.fork()
    fork.commit("main")
    pull = repo.open_pull("main", head_repo=fork)
    repo.open_pull("topic")
    repo.run(pull)
    [run] = (await api.get("/actions/runs", branch="main"))["workflow_runs"]
    assert (run["pull_requests"], run["head_repository"]["id"]) == ([], fork.id)
    assert await api.get(f"/commits/{pull.head_sha}/pulls") == []
    assert each(await api.get("/pulls", head="contributor:main"), "number") == [pull.number]
    assert len(await api.get("/pulls", head="main")) == 2


@pytest.mark.parametrize(("method", "parents"), [("merge", 2), ("squash", 1)])
async def test_a_merged_commit_leads_back_to_its_pull_request(api, repo, method, parents):
    repo.commit("topic", {"new": "text"})
    pull, before = repo.open_pull("topic"), repo.commit("main", {"old": "text"})
    assert each(await api.get(f"/commits/{pull.head_sha}/pulls"), "number") == [pull.number]
    sha = pull.merge(method)
    assert (len(repo.commits[sha].parents), set(repo.commits[sha].files)) == (parents, {"old", "new"})
    assert each(await api.get(f"/commits/{sha}/pulls"), "merge_commit_sha") == [sha]
    assert await api.get(f"/commits/{before}/pulls") == await api.get("/pulls") == []
    assert each(await api.get("/pulls", state="closed"), "number") == [pull.number]


def test_a_force_push_replaces_the_head_until_the_pull_request_closes(repo):
    pull = repo.open_pull("topic")
    replaced, head = pull.head_sha, pull.push(force=True)
    pull.close()
    pull.push()
    assert pull.head_sha == head
    assert replaced not in repo.commits.ancestry(head)


def test_a_merge_group_builds_on_those_queued_ahead(repo):
    first, second = repo.open_pull("first"), repo.open_pull("second")
    ahead, behind = repo.run(first.enqueue()), repo.run(second.enqueue(behind=first))
    assert behind.event == "merge_group"
    assert behind.branch.startswith("gh-readonly-queue/main/pr-2-")
    assert repo.commits[behind.sha].parents == (ahead.sha, second.head_sha)


# Runs and artifacts


async def test_runs_are_filtered(api, repo):
    old = repo.run(created_at=datetime(2024, 5, 1, 12, tzinfo=UTC), conclusion="failure")
    lint = repo.run(repo.open_pull("topic"), workflow="Lint", status="in_progress")

    async def ids(**query):
        return each((await api.get("/actions/runs", **query))["workflow_runs"], "id")

    assert await ids() == [lint.id, old.id]
    assert await ids(status="failure") == await ids(status="completed") == await ids(event="push") == [old.id]
    assert await ids(created="<=2024-05-01T12:00:00Z") == await ids(created="<2024-05-01T13:00:00Z") == [old.id]
    assert await ids(created="<2024-05-01T12:00:00Z") == []
    assert await ids(head_sha=lint.sha) == [lint.id]
    assert await api.status("GET", "/actions/runs", created=">2024-05-01") == 422


async def test_a_filtered_list_of_runs_stops_at_1000(api, repo):
    for _ in range(1001):
        repo.run()
    assert len((await api.get("/actions/runs", per_page=100, page=11))["workflow_runs"]) == 1
    capped = await api.get("/actions/runs", per_page=100, page=11, branch="main")
    assert capped == {"total_count": 1001, "workflow_runs": []}


async def test_lists_come_in_pages_of_30_and_at_most_100(api, repo):
    run = repo.run(artifacts={f"bench-{shard}": b"" for shard in range(101)})
    path = f"/actions/runs/{run.id}/artifacts"
    assert [len(page["artifacts"]) for page in await api.pages(path)] == [30, 30, 30, 11]
    assert [len(page["artifacts"]) for page in await api.pages(path, per_page=500)] == [100, 1]


async def test_a_runs_jobs_name_their_runners(github, api, repo):
    run = repo.run(status="in_progress")
    run.jobs["measure / bench"] = "runner 1"
    [job] = (await api.get(f"/actions/runs/{run.id}/jobs"))["jobs"]
    assert (job["name"], job["runner_name"]) == ("measure / bench", "runner 1")
    contract.check(github, repo)


async def storage_url(api, artifact):
    redirect = await api.send("GET", f"/actions/artifacts/{artifact.id}/zip")
    assert redirect.status == 302
    return URL(redirect.headers["Location"], encoded=True)


async def test_an_artifact_comes_from_storage_with_its_digest(api, browser, repo):
    run = repo.run(artifacts=RESULTS)
    [listed] = (await api.get(f"/actions/runs/{run.id}/artifacts"))["artifacts"]
    data = await (await browser.get(await storage_url(api, run.artifacts[0]))).read()
    assert zipfile.ZipFile(io.BytesIO(data)).read("out.json") == b"{}"
    assert (listed["digest"], listed["size_in_bytes"]) == (f"sha256:{hashlib.sha256(data).hexdigest()}", len(data))

    bare = await browser.get(await storage_url(api, run.upload("bench.txt", b"text", archive=False)))
    assert (await bare.read(), bare.content_type) == (b"text", "application/octet-stream")


async def test_storage_refuses_a_token_a_rewritten_url_and_an_old_one(api, browser, repo, monkeypatch):
    [artifact] = repo.run(artifacts=RESULTS).artifacts
    url = await storage_url(api, artifact)
    assert url.port != URL(api.root).port
    assert (await browser.get(url, headers={"Authorization": f"Bearer {api.credential}"})).status == 401
    assert (await browser.get(str(url))).status == 403
    monkeypatch.setattr("bot.demo.github.routes.actions.LINK_LIFETIME", timedelta(seconds=-2))
    assert (await browser.get(await storage_url(api, artifact))).status == 403


@pytest.mark.parametrize(("listed", "shown", "status"), [(True, [True], 410), (False, [], 404)])
async def test_an_expired_artifact_is_gone(api, repo, listed, shown, status):
    run = repo.run(artifacts=RESULTS)
    [artifact] = run.artifacts
    artifact.expire(listed=listed)
    assert each((await api.get(f"/actions/runs/{run.id}/artifacts"))["artifacts"], "expired") == shown
    assert await api.status("GET", f"/actions/artifacts/{artifact.id}/zip") == status


async def test_a_rerun_drops_the_artifacts_unless_it_is_partial(api, repo):
    run = repo.run(artifacts=RESULTS)
    [first], path = run.artifacts, f"/actions/runs/{run.id}"
    await api.call("POST", f"{path}/rerun")
    assert await api.status("POST", f"{path}/rerun") == 403
    assert await api.status("GET", f"/actions/artifacts/{first.id}/zip") == 404
    assert repo.reruns == [run]

    run.finish(artifacts=RESULTS).rerun(partial=True).finish(artifacts=RESULTS)
    assert (await api.get(path))["run_attempt"] == 3
    assert each((await api.get(f"{path}/artifacts"))["artifacts"], "name") == ["bench", "bench"]


async def test_reruns_end_after_30_days_or_50_times(api, repo):
    old, worn = repo.run(created_at=datetime.now(UTC) - timedelta(days=31)), repo.run()
    worn.attempt = 51
    assert [await api.status("POST", f"/actions/runs/{run.id}/rerun") for run in (old, worn)] == [403, 403]


# Checks, comments and issues


async def create_check(api, sha, **fields):
    return await api.call("POST", "/check-runs", {"name": "Benchwarden", "head_sha": sha, **fields})


async def test_a_check_is_created_concluded_and_listed(github, api, repo):
    pull = repo.open_pull("fix/it")
    older = await create_check(api, pull.head_sha)
    newer = await create_check(api, pull.head_sha, status="in_progress", external_id="key", actions=[BUTTON])
    check = pull.checks[-1]
    assert check.buttons == []
    output = {"title": "Slower", "summary": "x" * 65_535}
    await api.call("PATCH", f"/check-runs/{check.id}", {"conclusion": "failure", "output": output})
    assert (check.status, check.title, check.buttons) == ("completed", "Slower", ["accept"])
    assert (await api.get(f"/check-runs/{check.id}"))["external_id"] == "key"

    async def ids(**query):
        return each((await api.get("/commits/fix/it/check-runs", **query))["check_runs"], "id")

    assert await ids(check_name="Benchwarden", app_id=github.app_id) == [newer["id"]]
    assert await ids(filter="all") == [newer["id"], older["id"]]
    assert await ids(check_name="Lint") == await ids(app_id=1) == []
    check.app_id = 1
    assert await api.status("PATCH", f"/check-runs/{check.id}", {"conclusion": "success"}) == 403


@pytest.mark.parametrize(
    "flaw",
    [
        {"status": "completed"},
        {"completed_at": "2024-05-01T12:00:00Z"},
        {"conclusion": "stale"},
        {"details_url": None},
        {"external_id": 12},
        {"head_sha": "0" * 40},
        {"summary": "in the wrong place"},
        {"output": {"title": "No summary"}},
        {"output": {"title": "Few characters, many bytes", "summary": "µ" * 32_768}},
        {"actions": [BUTTON] * 4},
        {"actions": [BUTTON | {"label": "x" * 21}]},
        {"actions": [BUTTON | {"identifier": "x" * 21}]},
        {"actions": [BUTTON | {"description": "x" * 41}]},
    ],
)
async def test_a_bad_check_is_refused_and_changes_nothing(api, repo, flaw):
    sha = repo.branches["main"]
    before = await create_check(api, sha)
    assert await api.status("POST", "/check-runs", {"name": "Other", "head_sha": sha} | flaw) == 422
    assert await api.status("PATCH", f"/check-runs/{before['id']}", {"name": "Other"} | flaw) == 422
    assert (await api.get(f"/commits/{sha}/check-runs"))["check_runs"] == [before]


async def test_comments_tell_the_app_from_its_imitators(github, api, repo):
    pull = repo.open_pull("topic")
    path = f"/issues/{pull.number}/comments"
    pull.comment("author", "marker")
    pull.comment("author", "marker", app_id=github.app_id)
    pull.comment("another-app[bot]", "marker", app_id=1)
    await api.call("POST", path, {"body": "marker"})
    shown = await api.get(path)
    assert each(each(shown, "user"), "type") == ["User", "User", "Bot", "Bot"]
    apps = [via and via["id"] for via in each(shown, "performed_via_github_app")]
    assert apps == [None, github.app_id, 1, github.app_id]
    assert pull.bot_comments == pull.comments[-1:]


async def test_a_comment_is_edited_reacted_to_and_deleted(api, repo):
    pull = repo.open_pull("topic")
    created = await api.call("POST", f"/issues/{pull.number}/comments", {"body": "first"})
    [comment], path = pull.comments, f"/issues/comments/{created['id']}"
    await api.call("PATCH", path, {"body": "second"})
    for bad in ({"body": " "}, {"body": "µ" * 32_768}, {"body": "third", "title": "none"}):
        assert await api.status("PATCH", path, bad) == 422
    assert ((await api.get(path))["body"], comment.earlier_bodies) == ("second", ["first"])

    statuses = [await api.status("POST", f"{path}/reactions", {"content": kind}) for kind in ("eyes", "eyes", "ears")]
    assert (statuses, comment.reactions) == ([201, 200, 422], ["eyes"])
    assert [await api.status("DELETE", path) for _ in range(2)] == [204, 404]


async def test_issues_are_listed_with_pull_requests_and_tell_who_closed_them(api, repo):
    repo.open_pull("topic")
    await api.call("POST", "/issues", {"title": "Slower", "body": "Details", "labels": ["speed"]})
    assert ["pull_request" in issue for issue in await api.get("/issues")] == [False, True]
    assert each(await api.get("/issues", creator="benchwarden[bot]"), "number") == [2]
    assert await api.get("/issues", since="2999-01-01T00:00:00Z") == []

    closed = await api.call("PATCH", "/issues/2", {"state": "closed", "title": "Recovered"})
    assert (closed["closed_by"]["type"], closed["title"], closed["body"]) == ("Bot", "Recovered", "Details")
    await api.call("PATCH", "/issues/2", {"state": "open"})
    repo.issues[0].close("maintainer")
    assert (await api.get("/issues/2"))["closed_by"]["login"] == "maintainer"
    assert each(await api.get("/issues", state="closed"), "number") == [2]


async def test_with_issues_off_only_pull_requests_take_comments(api, repo):
    issue, pull = repo.open_issue("Slower"), repo.open_pull("topic")
    repo.has_issues = False
    assert await api.status("POST", "/issues", {"title": "Slower"}) == 410
    assert await api.status("GET", f"/issues/{issue.number}") == 410
    assert await api.status("POST", f"/issues/{pull.number}/comments", {"body": "hello"}) == 201


# Webhooks


def heard(receiver):
    return [f"{event.event}.{event.data.get('action')}" for event in receiver.events]


async def test_a_pull_request_is_heard_from_opening_to_merge(github, receiver, repo):
    await github.ping()
    pull = repo.open_pull("topic", head_repo=repo.fork())
    await github.announce_pull(pull, "opened")
    before = pull.head_sha
    pull.push()
    await github.announce_pull(pull, "synchronize", before=before)
    run = repo.run(pull, status="queued")
    await github.announce(run)
    run.status = "in_progress"
    await github.announce(run)
    await github.announce(run.finish("cancelled"))
    comment = await github.say(pull, "maintainer", "/bench accept 3 µs")
    comment.edit("/bench revoke")
    await github.announce_comment(comment)
    pull.merge("squash")
    await github.announce_pull(pull, "closed")

    assert heard(receiver) == [
        "ping.None",
        *("pull_request.opened", "pull_request.synchronize"),
        *("workflow_run.requested", "workflow_run.in_progress", "workflow_run.completed"),
        *("issue_comment.created", "issue_comment.edited", "pull_request.closed"),
    ]
    payloads = [event.data for event in receiver.events]
    assert each(each(payloads[3:6], "workflow_run"), "conclusion") == [None, None, "cancelled"]
    assert payloads[6]["comment"]["body"] == "/bench accept 3 µs"
    assert "pull_request" in payloads[6]["issue"]
    assert {payload["installation"]["id"] for payload in payloads[1:]} == {repo.installation.id}


async def test_a_push_tells_whether_it_was_forced(github, receiver, repo):
    root, dropped = repo.branches["main"], repo.commit()
    await github.announce_push(repo, "main", before=root)
    repo.commit(parents=[root])
    await github.announce_push(repo, "main", before=dropped)
    assert [event.data["forced"] for event in receiver.events] == [False, True]


async def test_buttons_are_heard_with_their_sender(github, receiver, api, repo):
    pull = repo.open_pull("topic")
    await create_check(api, pull.head_sha, conclusion="failure", actions=[BUTTON])
    [check] = pull.checks
    with pytest.raises(ValueError, match="no button"):
        await github.press(check, "confirm")
    await github.press(check, "accept", "visitor")
    await github.rerequest(check, "visitor")
    await github.rerequest(check, "visitor", suite=True)
    assert heard(receiver) == ["check_run.requested_action", "check_run.rerequested", "check_suite.rerequested"]
    assert receiver.events[0].data["requested_action"] == {"identifier": "accept"}
    assert {event.data["sender"]["login"] for event in receiver.events} == {"visitor"}


async def test_access_follows_the_installation(github, receiver, app):
    repo, other = github.create_repository(installed=False), github.create_repository(installed=False)
    await github.install(repo)
    api, other_url = await client_for(app, repo), f"{app.root}/repositories/{other.id}"
    assert "default_branch" not in receiver.events[0].data["repositories"][0]
    await github.add_repository(other, beside=repo)
    assert await api.status("GET", other_url) == 200
    await github.remove_repository(other)
    assert await api.status("GET", other_url) == 404

    minting = f"/app/installations/{repo.installation.id}/access_tokens"
    await github.suspend(repo)
    assert (await api.status("GET", ""), await app.status("POST", minting)) == (403, 403)
    await github.unsuspend(repo)
    assert await api.status("GET", "") == 200
    await github.uninstall(repo)
    assert (await api.status("GET", ""), await app.status("POST", minting)) == (401, 404)
    assert each(receiver.events[-1].data["repositories"], "id") == [repo.id]


async def test_changes_to_a_repository_are_heard(github, receiver, api, repo):
    pull = repo.open_pull("topic")
    await github.rename_default_branch(repo, "trunk")
    await github.make_private(repo)
    shown = await api.get("")
    assert (shown["default_branch"], shown["private"], pull.base) == ("trunk", True, "trunk")
    await github.rename(repo, "lexer")
    await github.delete_repository(repo)
    assert heard(receiver) == [f"repository.{action}" for action in ("edited", "privatized", "renamed", "deleted")]
    assert await api.status("GET", "") == 404


async def test_failed_deliveries_are_listed_and_sent_again_only_on_request(github, receiver, app):
    for receiver.mood, github.webhook_timeout in [("failing", 10), ("dead", 10), ("slow", 0.02), ("fine", 10)]:
        await github.ping()
    pages = await app.pages("/app/hook/deliveries", per_page=3)
    assert [each(page, "status_code") for page in pages] == [[202, 504, 502], [503]]

    [failed] = pages[1]
    await app.call("POST", f"/app/hook/deliveries/{failed['id']}/attempts")
    await github.redelivered()
    assert (receiver.events[-1].delivery_id, github.deliveries[-1].redelivery) == (failed["guid"], True)
    github.deliveries[0].delivered_at -= timedelta(days=4)
    assert await app.status("POST", f"/app/hook/deliveries/{failed['id']}/attempts") == 422


async def test_delivering_without_a_webhook_url_says_so(github):
    with pytest.raises(ValueError, match="Set webhook_url"):
        await github.ping()


# Registration


async def register(github, browser, manifest, prefix=""):
    url = f"{github.web_url}{prefix}/settings/apps/new?state=secret"
    return await browser.post(url, data={"manifest": json.dumps(manifest)}, allow_redirects=False)


@pytest.mark.parametrize("prefix", ["", "/organizations/example"])
async def test_a_manifest_becomes_an_app_once(github, browser, app, prefix):
    back = URL((await register(github, browser, MANIFEST, prefix)).headers["Location"])
    assert (back.path, back.query["state"]) == ("/done", "secret")
    path, anonymous = f"/app-manifests/{back.query['code']}/conversions", {"Authorization": None}
    made = await app.call("POST", path, headers=anonymous)
    assert (made["pem"], made["webhook_secret"]) == (github.private_key, github.webhook_secret)
    assert (await app.get("/app"))["permissions"] == {"actions": "read", "metadata": "read"}
    assert (await browser.get(f"{made['html_url']}/installations/new")).status == 200
    assert await app.status("POST", path, headers=anonymous) == 404


@pytest.mark.parametrize(
    "flaw",
    [
        {"default_events": ["installation"]},
        {"default_events": ["issue_comment"]},
        {"hook_attributes": {"url": "http://localhost/webhook"}},
        {"url": None},
        {"permissions": {}},
    ],
)
async def test_a_bad_manifest_is_refused(github, browser, flaw):
    assert (await register(github, browser, MANIFEST | flaw)).status == 422


# Faults


async def test_a_scripted_failure_hits_only_its_target_so_many_times(github, api, repo):
    github.fail("POST", "/issues$", status=502, times=2, repo=repo)
    github.fail("GET", "", repo=github.create_repository())
    assert await api.status("GET", "/issues") == 200
    assert [await api.status("POST", "/issues", {"title": "Slower"}) for _ in range(3)] == [502, 502, 201]
    assert len(repo.issues) == 1
    assert [exchange.status for exchange in github.requests_for(repo)] == [200, 502, 502, 201]


async def test_a_write_is_made_though_its_reply_is_lost(github, api, repo):
    github.fail("POST", "/issues", lose_reply=True)
    github.fail("POST", "/issues", lose_reply=True, status=502)
    with pytest.raises(aiohttp.ClientConnectionError):
        await api.send("POST", "/issues", {"title": "First"})
    assert await api.status("POST", "/issues", {"title": "Second"}) == 502
    assert [issue.title for issue in repo.issues] == ["First", "Second"]


async def test_a_slow_write_lands_after_its_client_has_given_up(github, api, repo):
    github.fail("POST", "/issues", delay=0.3)
    seen = len(github.requests)
    writing = asyncio.create_task(api.send("POST", "/issues", {"title": "Late"}))
    await eventually(lambda: len(github.requests) > seen)
    writing.cancel()
    assert repo.issues == []
    assert len(await eventually(lambda: repo.issues)) == 1


async def test_storage_can_fail_too(github, api, browser, repo):
    url = await storage_url(api, repo.run(artifacts=RESULTS).artifacts[0])
    github.fail("GET", "^/storage/", status=503, repo=repo)
    assert [(await browser.get(url)).status for _ in range(2)] == [503, 200]
    assert len(github.downloads) == 2


async def test_chaos_follows_its_seed_and_can_be_ended(github, api, repo):
    async def outcomes():
        statuses = []
        for _ in range(40):
            try:
                statuses.append(await api.status("POST", "/issues", {"title": "Slower"}))
            except aiohttp.ClientConnectionError:
                statuses.append("lost")
        return statuses

    shares = {"errors": 0.2, "throttles": 0.2, "slow": 0.2, "lost": 0.2, "delay": 0.001}
    github.misbehave(1, **shares)
    first = await outcomes()
    assert {201, 429, 502, "lost"} <= set(first)
    assert len(repo.issues) > first.count(201)
    github.misbehave(1, **shares)
    assert await outcomes() == first
    github.behave()
    assert set(await outcomes()) == {201}


# The contract itself


@pytest.mark.parametrize("change", [{"status": "in_progress"}, {"output": {"title": "Clean", "summary": ""}}])
async def test_the_contract_passes_a_partial_change_to_a_check(github, api, repo, change):
    created = await create_check(api, repo.branches["main"], conclusion="neutral")
    await api.call("PATCH", f"/check-runs/{created['id']}", change)
    contract.check(github)


def test_every_route_has_a_schema():
    assert {route.name for route in FullStandIn().routes} == set(contract.REPLIES)


async def test_the_contract_fails_on_an_unknown_route(github, api):
    assert await api.status("GET", "/releases") == 404
    with pytest.raises(AssertionError, match="no schema"):
        contract.check(github)


async def test_the_contract_fails_on_a_bad_request_of_the_repository_in_question(github, api, repo):
    await api.send("POST", "/issues", {"body": "No title"})
    contract.check(github, github.create_repository())
    with pytest.raises(AssertionError, match="title"):
        contract.check(github, repo)


async def test_the_contract_fails_on_a_bad_reply_or_webhook(github, receiver, api, repo):
    await api.get("")
    exchange, delivery = github.requests[-1], await github.announce(repo.run())
    contract.check(github)
    with pytest.raises(AssertionError, match="valid integer"):
        contract.check_reply(dataclasses.replace(exchange, reply=exchange.reply | {"id": "12"}))
    with pytest.raises(AssertionError, match="head_sha"):
        contract.check_delivery(dataclasses.replace(delivery, payload=delivery.payload | {"workflow_run": {}}))
