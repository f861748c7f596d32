"""Holds all that passed through the stand-in to GitHub's published schemas, as githubkit's models give them."""

import functools
import json
import operator

import pydantic
from githubkit_schemas.v2022_11_28 import models  # lazy: a model is imported when first named

CHECK_CREATION = "ReposOwnerRepoCheckRunsPostBodyOneof0 | ReposOwnerRepoCheckRunsPostBodyOneof1"
CHECK_CHANGE = "ReposOwnerRepoCheckRunsCheckRunIdPatchBodyAnyof0 | ReposOwnerRepoCheckRunsCheckRunIdPatchBodyAnyof1"

# None stands for no body, and [Name] for a list.
REPLIES = {
    "GET /app": "Integration",
    "GET /app/hook/config": "WebhookConfig",
    "GET /app/hook/deliveries": "[HookDeliveryItem]",
    "GET /app/installations": "[Installation]",
    "GET /installation/repositories": "InstallationRepositoriesGetResponse200",
    "GET /user": "PublicUser",
    "GET /user/repos": "[Repository]",
    "POST /app-manifests/{code}/conversions": "AppManifestsCodeConversionsPostResponse201",
    "POST /app/hook/deliveries/{id}/attempts": "AppHookDeliveriesDeliveryIdAttemptsPostResponse202",
    "POST /app/installations/{id}/access_tokens": "InstallationToken",
    "GET {repo}": "FullRepository",
    "GET {repo}/installation": "Installation",
    "GET {repo}/collaborators/{login}/permission": "RepositoryCollaboratorPermission",
    "GET {repo}/contents/{path*}": "ContentFile",
    "GET {repo}/commits": "[Commit]",
    "GET {repo}/commits/{ref*}": "Commit",
    "GET {repo}/tags": "[Tag]",
    "GET {repo}/compare/{span*}": "CommitComparison",
    "GET {repo}/pulls": "[PullRequestSimple]",
    "GET {repo}/pulls/{number}": "PullRequest",
    "GET {repo}/pulls/{number}/files": "[DiffEntry]",
    "GET {repo}/commits/{ref*}/pulls": "[PullRequestSimple]",
    "GET {repo}/actions/runs": "ReposOwnerRepoActionsRunsGetResponse200",
    "GET {repo}/actions/runs/{id}": "WorkflowRun",
    "POST {repo}/actions/runs/{id}/rerun": "EmptyObject",
    "GET {repo}/actions/runs/{id}/jobs": "ReposOwnerRepoActionsRunsRunIdJobsGetResponse200",
    "GET {repo}/actions/runs/{id}/artifacts": "ReposOwnerRepoActionsRunsRunIdArtifactsGetResponse200",
    "GET {repo}/actions/artifacts/{id}/zip": None,
    "POST {repo}/check-runs": "CheckRun",
    "GET {repo}/check-runs/{id}": "CheckRun",
    "PATCH {repo}/check-runs/{id}": "CheckRun",
    "GET {repo}/commits/{ref*}/check-runs": "ReposOwnerRepoCommitsRefCheckRunsGetResponse200",
    "GET {repo}/issues": "[Issue]",
    "POST {repo}/issues": "Issue",
    "GET {repo}/issues/{number}": "Issue",
    "POST {repo}/issues/{number}/assignees": "Issue",
    "PATCH {repo}/issues/{number}": "ReposOwnerRepoIssuesIssueNumberPatchResponse200",
    "GET {repo}/issues/{number}/events": "[LabeledIssueEvent]",
    "GET {repo}/issues/{number}/comments": "[IssueComment]",
    "POST {repo}/issues/{number}/comments": "IssueComment",
    "GET {repo}/issues/comments/{id}": "IssueComment",
    "PATCH {repo}/issues/comments/{id}": "IssueComment",
    "DELETE {repo}/issues/comments/{id}": None,
    "POST {repo}/issues/comments/{id}/reactions": "Reaction",
}
BODIES = {
    "POST /app/installations/{id}/access_tokens": "AppInstallationsInstallationIdAccessTokensPostBody",
    "POST {repo}/actions/runs/{id}/rerun": "ReposOwnerRepoActionsRunsRunIdRerunPostBody",
    "POST {repo}/check-runs": CHECK_CREATION,
    "PATCH {repo}/check-runs/{id}": CHECK_CHANGE,
    "POST {repo}/issues": "ReposOwnerRepoIssuesPostBody",
    "POST {repo}/issues/{number}/assignees": "ReposOwnerRepoIssuesIssueNumberAssigneesPostBody",
    "PATCH {repo}/issues/{number}": "ReposOwnerRepoIssuesIssueNumberPatchBody",
    "POST {repo}/issues/{number}/comments": "ReposOwnerRepoIssuesIssueNumberCommentsPostBody",
    "PATCH {repo}/issues/comments/{id}": "ReposOwnerRepoIssuesCommentsCommentIdPatchBody",
    "POST {repo}/issues/comments/{id}/reactions": "ReposOwnerRepoIssuesCommentsCommentIdReactionsPostBody",
}


def check(github, repo=None):
    """Fail unless every request, reply and webhook fits its schema. With `repo`, look at that repository's alone."""
    for exchange in github.requests:
        if repo in (None, exchange.repo):
            check_request(exchange)
            check_reply(exchange)
    for delivery in github.deliveries:
        if repo is None or delivery.payload.get("repository", {}).get("id") == repo.id:
            check_delivery(delivery)


def check_request(exchange):
    what = f"The request {exchange.method} {exchange.path}"
    assert exchange.route in REPLIES, f"{what} is to a route that has no schema"
    if exchange.route in BODIES:
        _validate(BODIES[exchange.route], exchange.body or {}, what)
    else:
        assert not exchange.body, f"{what} takes no body"


def check_reply(exchange):
    what = f"The {exchange.status} reply to {exchange.method} {exchange.path}"
    if exchange.status == 0 or isinstance(exchange.reply, bytes):
        return  # not answered yet, a raw file or a proxy's error page
    if exchange.status == 422:
        _validate("ValidationError", exchange.reply, what)
    elif exchange.status == 301 or exchange.status >= 400:
        _validate("BasicError", exchange.reply, what)
    elif exchange.route == "GET {repo}/contents/{path*}" and isinstance(exchange.reply, list):
        _validate("[ContentDirectoryItems]", exchange.reply, what)
    elif schema := REPLIES[exchange.route]:
        _validate(schema, exchange.reply, what)
    else:
        assert exchange.reply is None, f"{what} should have no body"


def check_delivery(delivery):
    words = f"{delivery.event}_{delivery.payload.get('action', '')}".split("_")
    schema = "Webhook" + "".join(word.title() for word in words)
    assert hasattr(models, schema), f"The {delivery.event} webhook has no schema {schema}"
    _validate(schema, delivery.payload, f"The {delivery.event} webhook")


def _validate(schema, value, what):
    try:
        # Strict, and from JSON, so that "12" does not pass for a number but a time may be a string.
        _adapter(schema).validate_json(json.dumps(value), strict=True)
    except pydantic.ValidationError as error:
        raise AssertionError(f"{what} does not fit GitHub's schema: {error}") from None


@functools.cache
def _adapter(schema):
    shape = functools.reduce(operator.or_, [getattr(models, name) for name in schema.strip("[]").split(" | ")])
    return pydantic.TypeAdapter(list[shape] if schema.startswith("[") else shape)
