"""Pull requests."""

from bot.demo.github.calls import PAGING, Call, Reply, Routes, found
from bot.demo.github.issues import Pull
from bot.demo.github.payloads.code import changed_files
from bot.demo.github.payloads.issues import full_pull, listed_pull
from bot.demo.github.routes.code import commit_named
from bot.demo.github.routes.issues import THREAD_FILTERS, chosen_threads

routes = Routes()


@routes.add("GET {repo}/pulls", "pull_requests", query=f"{THREAD_FILTERS} head base")
def list_pulls(call: Call) -> Reply:
    pulls = [pull for pull in chosen_threads(call, call.repo.pulls) if call.admits("base", pull.base)]
    if ":" in call.query.get("head", ""):  # without an owner, the filter is ignored
        pulls = [pull for pull in pulls if call.admits("head", f"{pull.head_repo.owner}:{pull.branch}")]
    return call.page(pulls, listed_pull)


@routes.add("GET {repo}/pulls/{number}", "pull_requests")
def get_pull(call: Call) -> Reply:
    return Reply(full_pull(found(pull for pull in call.repo.pulls if pull.number == int(call.params["number"]))))


@routes.add("GET {repo}/pulls/{number}/files", "pull_requests", query=PAGING)
def list_files(call: Call) -> Reply:
    repo = call.repo
    pull = found(pull for pull in repo.pulls if pull.number == int(call.params["number"]))
    fork_point = repo.commits.merge_base(repo.branches[pull.base], pull.head_sha) or pull.base_sha
    return call.page(changed_files(repo, fork_point, pull.head_sha), dict)


@routes.add("GET {repo}/commits/{ref*}/pulls", "pull_requests", query=PAGING)
def list_pulls_of_commit(call: Call) -> Reply:
    """The merged pull request that brought the commit in, or else open ones that hold it, except from forks."""
    repo, sha = call.repo, commit_named(call, call.params["ref"], 422)

    def brought_in(pull: Pull) -> bool:
        return pull.merged_sha is not None and sha in repo.commits.between(pull.base_sha, pull.merged_sha)

    def proposes(pull: Pull) -> bool:
        is_candidate = pull.state == "open" and pull.head_repo is repo
        return is_candidate and sha in repo.commits.between(repo.branches[pull.base], pull.head_sha)

    return call.page(list(filter(brought_in, repo.pulls)) or list(filter(proposes, repo.pulls)), listed_pull)
