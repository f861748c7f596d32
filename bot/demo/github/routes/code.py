"""A repository, its collaborators, files and commits."""

from functools import partial

from bot.demo.github.calls import PAGING, Call, Refusal, Reply, Routes
from bot.demo.github.git import as_bytes
from bot.demo.github.payloads import accounts, code, links

routes = Routes()
_COARSE_ROLES = {"maintain": "write", "triage": "read"}
_MOST_COMPARED_FILES = 300


def commit_named(call: Call, ref: str, missing: int) -> str:
    """GitHub's status for an unknown ref differs from route to route."""
    sha = call.repo.resolve(ref)
    if sha is None:
        raise Refusal(missing, f"No commit found for SHA: {ref}")
    return sha


@routes.add("GET {repo}", "metadata")
def get_repository(call: Call) -> Reply:
    return Reply(accounts.repository(call.repo))


@routes.add("GET {repo}/collaborators/{login}/permission", "metadata")
def get_permission(call: Call) -> Reply:
    login = call.params["login"]
    if login.endswith("[bot]"):
        raise Refusal(404, f"{login} is not a user")
    role = call.repo.roles.get(login, "none" if call.repo.private else "read")
    user = accounts.user(call.world, login) | {"role_name": role}
    return Reply({"permission": _COARSE_ROLES.get(role, role), "role_name": role, "user": user})


@routes.add("GET {repo}/contents/{path*}", "contents", query="ref")
def get_file(call: Call) -> Reply:
    path = call.params["path"]
    files = call.repo.commits[commit_named(call, call.query.get("ref", "HEAD"), 404)].files
    if inside := [each for each in files if each.startswith(f"{path}/")]:
        return Reply(code.folder(call.repo, path, {each: as_bytes(files[each]) for each in inside}))
    if path not in files:
        raise Refusal(404, "Not Found")
    return Reply(code.file(call.repo, path, as_bytes(files[path])))


@routes.add("GET {repo}/commits", "contents", query=f"{PAGING} sha")
def list_commits(call: Call) -> Reply:
    """By date and through every parent, which is not the order of the branch."""
    graph = call.repo.commits
    ancestry = graph.ancestry(commit_named(call, call.query.get("sha", "HEAD"), 404))
    by_date = sorted(ancestry, key=lambda sha: graph[sha].date)
    return call.page(by_date[::-1], partial(code.commit, call.repo))


@routes.add("GET {repo}/commits/{ref*}", "contents", query=PAGING)
def get_commit(call: Call) -> Reply:
    return Reply(code.commit(call.repo, commit_named(call, call.params["ref"], 422)))


@routes.add("GET {repo}/tags", "metadata", query=PAGING)
def list_tags(call: Call) -> Reply:
    return call.page(sorted(call.repo.tags, reverse=True), partial(code.tag, call.repo))


@routes.add("GET {repo}/compare/{span*}", "contents", query=PAGING)
def compare(call: Call) -> Reply:
    graph, show = call.repo.commits, partial(code.commit, call.repo)
    base_ref, _, head_ref = call.params["span"].partition("...")
    base, head = commit_named(call, base_ref, 404), commit_named(call, head_ref, 404)
    merge_base = graph.merge_base(base, head)
    if merge_base is None:
        raise Refusal(404, f"No common ancestor between {base_ref} and {head_ref}.")

    ahead, behind = graph.between(base, head), graph.between(head, base)
    page = call.page(ahead, show)
    statuses = {(True, True): "diverged", (True, False): "ahead", (False, True): "behind", (False, False): "identical"}
    comparison = {
        **links(f"{accounts.html_url(call.repo)}/compare/{base}...{head}", "diff html patch permalink"),
        "url": str(call.url),
        "status": statuses[bool(ahead), bool(behind)],
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "base_commit": show(base),
        "merge_base_commit": show(merge_base),
        "commits": page.body,
        "files": code.changed_files(call.repo, merge_base, head)[:_MOST_COMPARED_FILES],
    }
    return Reply(comparison, headers=page.headers)
