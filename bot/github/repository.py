"""Everything that we ask of GitHub about one repository."""

import base64
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import IO, Any, Literal, NamedTuple, Self
from urllib.parse import quote, urlencode

from cachetools import LRUCache

from bot.github.client import Client
from bot.github.download import download
from bot.github.errors import NotFound, tolerating
from bot.github.objects import Artifact, Comment, Commit, Labelling, Pull, Repository, WorkflowRun


class RepositoryFile(NamedTuple):
    content: bytes
    size: int


class OwnIssue(NamedTuple):
    number: int
    body: str
    closed_by: Literal["person", "bot"] | None

    @classmethod
    def of(cls, issue: Mapping[str, Any]) -> Self:
        if issue["state"] == "open":
            return cls(issue["number"], issue["body"], None)
        by_a_bot = (issue.get("closed_by") or {}).get("type") == "Bot"
        return cls(issue["number"], issue["body"], "bot" if by_a_bot else "person")


# By git's hash of the content, so an entry is never out of date.
_FILES: LRUCache[str, RepositoryFile] = LRUCache(8 * 2**20, getsizeof=lambda file: len(file.content) + 500)


class RepositoryAPI:
    def __init__(self, client: Client, full_name: str) -> None:
        self.quota = client.quota
        self._client = client
        self._root = f"/repos/{quote(full_name)}"

    async def _call(self, method: str, path: str, data: Any = None) -> Any:
        return await self._client.call(method, self._root + path, data)

    def _items(self, path: str, key: str | None = None, *, pages: int = 100, **query: str) -> AsyncIterator[Any]:
        url = self._root + path + (f"?{urlencode(query)}" if query else "")
        return self._client.items(url, key, pages=pages)

    async def repository(self) -> Repository:
        return Repository.model_validate({**await self._call("GET", ""), "installation": self._client.installation_id})

    async def file(self, path: str, ref: str | None = None) -> RepositoryFile | None:
        """A file at `ref`, or on the default branch. GitHub leaves out the content of one over 1 MB."""
        found = await self._contents(path, ref)
        if not isinstance(found, dict) or "content" not in found:
            return None  # nothing, a folder or a submodule
        file = _FILES[found["sha"]] = RepositoryFile(base64.b64decode(found["content"]), found["size"])
        return file

    async def first_file(self, paths: Sequence[str], ref: str | None = None) -> tuple[str, RepositoryFile | None]:
        """The first of these files of one folder that exists. It takes one request, unless its content is new to us."""
        listed = await self._contents(paths[0].rpartition("/")[0], ref)
        entries = {each["path"]: each for each in listed} if isinstance(listed, list) else {}
        for path in paths:
            if path in entries:
                known = _FILES.get(entries[path]["sha"]) if entries[path]["type"] == "file" else None
                return path, known or await self.file(path, ref)
        return paths[0], None

    async def _contents(self, path: str, ref: str | None) -> Any:
        try:
            return await self._call("GET", f"/contents/{path}" + (f"?{urlencode({'ref': ref})}" if ref else ""))
        except NotFound:
            return None

    async def can_write(self, user: str) -> bool:
        # `author_association` is not enough: it hides private members, and a member need not have write access.
        try:
            found = await self._call("GET", f"/collaborators/{quote(user, safe='')}/permission")
        except NotFound:
            return False
        return found["permission"] in ("admin", "maintain", "write")

    # Commits

    async def commit(self, ref: str) -> Commit | None:
        with tolerating(404, 422):
            return Commit.model_validate(await self._call("GET", f"/commits/{quote(ref, safe='')}"))
        return None

    async def first_parents(self, ref: str) -> tuple[list[str], str | None]:
        """One page of first-parent commits from `ref`, newest first, and the commit that would come next."""
        listed = [Commit.model_validate(each) async for each in self._items("/commits", sha=ref, pages=1)]
        parent_of = {commit.sha: commit.parents[0].sha if commit.parents else None for commit in listed}
        # The list is ordered by date, which says nothing reliable about ancestry.
        parents = {parent.sha for commit in listed for parent in commit.parents}
        sha = ref if ref in parent_of else next((each for each in parent_of if each not in parents), None)
        line = []
        while sha is not None and sha in parent_of:
            line.append(sha)
            sha = parent_of[sha]
        return line, sha

    async def tags(self, *, pages: int) -> dict[str, str]:
        """The commit of each tag."""
        return {each["name"]: each["commit"]["sha"] async for each in self._items("/tags", pages=pages)}

    async def merge_base(self, base: str, head: str) -> str:
        found = await self._call("GET", f"/compare/{quote(base, safe='')}...{head}?per_page=1")
        return str(found["merge_base_commit"]["sha"])

    # Pull requests

    async def patches(self, number: int, head: str, measured: str | None) -> tuple[dict[str, str], dict[str, str]]:
        """By path: the pull request's patches, and those from its head to the commit that was measured.

        GitHub lists 3,000 files of the first and 300 of the second, and gives no patch for a large or binary one.
        """
        own = [each async for each in self._items(f"/pulls/{number}/files", pages=30)]
        merged_in = []
        if measured and measured != head:
            with suppress(NotFound):  # the results may name any commit
                span = f"{head}...{quote(measured, safe='')}"
                merged_in = (await self._call("GET", f"/compare/{span}?per_page=1")).get("files", [])
        first, second = ({each["filename"]: each.get("patch", "") for each in files} for files in (own, merged_in))
        return first, second

    async def pull(self, number: int) -> Pull:
        return Pull.model_validate(await self._call("GET", f"/pulls/{number}"))

    async def open_pulls(self, owner: str, branch: str) -> list[Pull]:
        listed = self._items("/pulls", state="open", head=f"{owner}:{branch}")
        return [Pull.model_validate(each) async for each in listed]

    async def merged_pull(self, sha: str) -> Pull | None:
        """The pull request that brought the commit in."""
        pulls = [Pull.model_validate(each) async for each in self._items(f"/commits/{sha}/pulls", pages=1)]
        merged = sorted((pull for pull in pulls if pull.merged_at), key=lambda pull: pull.merge_commit_sha != sha)
        return merged[0] if merged else None

    async def pull_that_merged(self, sha: str) -> int | None:
        pull = await self.merged_pull(sha)
        return pull.number if pull else None

    # Actions

    async def run(self, run: int) -> WorkflowRun:
        return WorkflowRun.model_validate(await self._call("GET", f"/actions/runs/{run}"))

    async def runs(self, *, pages: int = 1, **query: str) -> list[WorkflowRun]:
        """Newest first. Filtered lists can lag behind the webhooks."""
        listed = self._items("/actions/runs", "workflow_runs", pages=pages, **query)
        return [WorkflowRun.model_validate(each) async for each in listed]

    async def rerun(self, run: int) -> None:
        await self._call("POST", f"/actions/runs/{run}/rerun")

    async def jobs_on(self, run: int, runner: str) -> list[str]:
        """The names of the run's jobs that this runner is working on."""
        listed = self._items(f"/actions/runs/{run}/jobs", "jobs")
        return [
            each["name"] async for each in listed if each["runner_name"] == runner and each["status"] != "completed"
        ]

    async def artifacts(self, run: int) -> list[Artifact]:
        listed = self._items(f"/actions/runs/{run}/artifacts", "artifacts", pages=20)
        return [Artifact.model_validate(each) async for each in listed]

    async def download(self, artifact: Artifact, file: IO[bytes]) -> None:
        path = f"{self._root}/actions/artifacts/{artifact.id}/zip"
        await download(self._client, path, artifact, file)

    # Comments and issues

    async def own_comments(self, number: int, marker: str) -> list[Comment]:
        listed = self._items(f"/issues/{number}/comments")
        return [Comment.model_validate(each) async for each in listed if self._is_own(each, marker)]

    async def labelling(self, number: int, label: str) -> Labelling | None:
        """When the label was last added."""
        added = [each async for each in self._items(f"/issues/{number}/events") if each["event"] == "labeled"]
        own = (Labelling.model_validate(each) for each in added if each["label"]["name"].casefold() == label.casefold())
        return max(own, key=lambda each: (each.created_at, each.id), default=None)

    async def keep_one_comment(self, number: int, own: Sequence[Comment], body: str, *, create: bool) -> int | None:
        """Put `body` in the first of our `own` comments and delete the others. With none, add one if `create`."""
        if not own:
            return await self.add_comment(number, body) if create else None
        await self.edit_comment(own[0].id, body)
        for extra in own[1:]:
            await self._call("DELETE", f"/issues/comments/{extra.id}")
        return own[0].id

    async def add_comment(self, number: int, body: str) -> int:
        return int((await self._call("POST", f"/issues/{number}/comments", {"body": body}))["id"])

    async def edit_comment(self, comment: int, body: str) -> None:
        await self._call("PATCH", f"/issues/comments/{comment}", {"body": body})

    async def react(self, comment: int, reaction: str) -> None:
        await self._call("POST", f"/issues/comments/{comment}/reactions", {"content": reaction})

    async def own_issues(self, markers: tuple[str, ...], since: datetime) -> list[OwnIssue]:
        """Our issues that start with one of the markers and changed after `since`. The oldest comes first."""
        listed = self._items("/issues", state="all", since=f"{since:%Y-%m-%dT%H:%M:%SZ}")
        return sorted([OwnIssue.of(each) async for each in listed if self._is_own(each, markers)])

    async def open_issues_of(self, login: str) -> set[int]:
        return {each["number"] async for each in self._items("/issues", state="open", creator=login)}

    async def add_issue(self, title: str, body: str, labels: Sequence[str], assignees: Sequence[str] = ()) -> int:
        fields = {"title": title, "body": body, "labels": list(labels), "assignees": list(assignees)}
        return int((await self._call("POST", "/issues", fields))["number"])

    async def assign(self, number: int, user: str) -> None:
        await self._call("POST", f"/issues/{number}/assignees", {"assignees": [user]})

    async def edit_issue(self, number: int, **fields: str) -> None:
        await self._call("PATCH", f"/issues/{number}", fields)

    async def issue_is_open(self, number: int) -> bool:
        try:
            return bool((await self._call("GET", f"/issues/{number}"))["state"] == "open")
        except NotFound:
            return False

    def _is_own(self, post: Mapping[str, Any], marker: str | tuple[str, ...]) -> bool:
        # The marker alone proves nothing, since anyone can paste it.
        return (post.get("body") or "").startswith(marker) and self._client.wrote(post)

    # Check runs

    async def own_check(self, sha: str, name: str, external_id: str) -> int | None:
        path = f"/commits/{sha}/check-runs"
        listed = self._items(path, "check_runs", check_name=name, app_id=str(self._client.id), filter="all")
        return max([each["id"] async for each in listed if each["external_id"] == external_id], default=None)

    async def add_check(self, sha: str, name: str, fields: Mapping[str, Any]) -> int:
        return int((await self._call("POST", "/check-runs", {"name": name, "head_sha": sha, **fields}))["id"])

    async def edit_check(self, check: int, fields: Mapping[str, Any]) -> None:
        await self._call("PATCH", f"/check-runs/{check}", fields)
