"""Check runs."""

from functools import partial
from typing import Literal

from pydantic import Field

from bot.demo.github.actions import Check
from bot.demo.github.calls import PAGING, Call, Fields, Refusal, Reply, Routes, Text, found
from bot.demo.github.payloads.actions import check_run
from bot.demo.github.routes.code import commit_named
from bot.demo.github.site import new_id, now

routes = Routes()


class Button(Fields):
    label: str = Field(max_length=20)
    identifier: str = Field(max_length=20)
    description: str = Field(max_length=40)


class Annotation(Fields):
    path: str
    start_line: int
    end_line: int
    annotation_level: Literal["notice", "warning", "failure"]
    message: Text
    title: str = Field(default="", max_length=255)


class Output(Fields):
    title: str
    summary: Text
    annotations: list[Annotation] = Field(default=[], max_length=50)


class Change(Fields):
    name: str | None = None
    status: Literal["queued", "in_progress", "completed"] | None = None
    # Only GitHub sets `stale`.
    conclusion: (
        Literal["action_required", "cancelled", "failure", "neutral", "skipped", "success", "timed_out"] | None
    ) = None
    details_url: str | None = None
    external_id: str | None = None
    output: Output | None = None
    actions: list[Button] | None = Field(default=None, max_length=3)


class Creation(Change):
    name: str
    head_sha: str


@routes.add("POST {repo}/check-runs", "checks")
def create_check(call: Call) -> Reply:
    fields = call.fields(Creation)
    if fields.head_sha not in call.repo.commits:
        raise Refusal(422, f"No commit found for SHA: {fields.head_sha}")
    check = Check(call.repo, call.world.app.id, fields.head_sha, fields.name)
    _apply(fields, check)
    call.repo.check_suites.setdefault(check.sha, new_id())
    call.repo.checks.append(check)
    return Reply(check_run(call.repo, check), 201)


@routes.add("PATCH {repo}/check-runs/{id}", "checks")
def update_check(call: Call) -> Reply:
    check = _check(call)
    if check.app_id != call.world.app.id:
        raise Refusal(403, "The check run belongs to another App")
    _apply(call.fields(Change), check)
    return Reply(check_run(call.repo, check))


@routes.add("GET {repo}/check-runs/{id}", "checks")
def get_check(call: Call) -> Reply:
    return Reply(check_run(call.repo, _check(call)))


@routes.add("GET {repo}/commits/{ref*}/check-runs", "checks", query=f"{PAGING} app_id check_name filter")
def list_checks(call: Call) -> Reply:
    checks = call.repo.checks_on(commit_named(call, call.params["ref"], 422))
    if call.choice("filter", "latest", "all") == "latest":
        checks = list({(check.app_id, check.name): check for check in checks}.values())
    chosen = [
        check
        for check in reversed(checks)
        if call.admits("check_name", check.name) and call.admits("app_id", check.app_id)
    ]
    return call.page(chosen, partial(check_run, call.repo), "check_runs")


def _check(call: Call) -> Check:
    return found(check for check in call.repo.checks if check.id == int(call.params["id"]))


def _apply(change: Change, check: Check) -> None:
    if nulls := [name for name in change.model_fields_set if getattr(change, name) is None]:
        raise Refusal(422, f"Invalid request. {min(nulls)} may be left out, but not null")
    if change.conclusion:
        check.status, check.conclusion, check.completed_at = "completed", change.conclusion, now()
    elif change.status == "completed":
        raise Refusal(422, "Invalid request. A completed check run needs a conclusion")
    elif change.status:
        check.status, check.conclusion, check.completed_at = change.status, None, None

    plain = change.model_dump(include={"name", "details_url", "external_id", "actions"}, exclude_unset=True)
    for name, value in plain.items():
        setattr(check, name, value)
    if output := change.output:
        check.title, check.summary = output.title, output.summary
        check.annotations += [annotation.model_dump() for annotation in output.annotations]
