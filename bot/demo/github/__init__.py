"""A stand-in for GitHub on this machine's loopback: its REST API, artifact storage and webhooks.

    async with StandIn() as github:
        # Start the App with github.api_url, .app_id, .private_key and .webhook_secret, then:
        github.webhook_url = "http://127.0.0.1:8080/webhook"

        repo = github.create_repository("parser")
        repo.run("main", artifacts={"bench": {"out.json": before}})
        repo.commit("faster", files={"parser.py": "..."})
        pull = repo.open_pull("faster")
        await github.announce(repo.run(pull, artifacts={"bench": {"out.json": after}}))

        await github.say(pull, "maintainer", "/bench accept needed for Unicode")
        print(pull.bot_comments[0].body, pull.checks[-1].conclusion)

Plain methods of `Repository`, `Pull` and `WorkflowRun` send no webhook. The `async` methods of `StandIn` do, so the
caller decides what the App receives, in which order and how often. In a new repository `maintainer` may write, and
anyone else may at most read. The tests extend it with faults and further events.

It follows GitHub's documentation and published schemas, and has not been compared with GitHub itself. It is stricter
on purpose, so that a mistake shows: the API version header is required, unknown fields and query parameters are
refused, and a token reaches only its installation's repositories, even where others are public.
"""

from bot.demo.github.actions import Artifact, Check, WorkflowRun
from bot.demo.github.issues import Comment, Issue, Pull
from bot.demo.github.repository import Repository
from bot.demo.github.server import StandIn
from bot.demo.github.site import Installation
from bot.demo.github.webhooks import Delivery

__all__ = [
    "Artifact",
    "Check",
    "Comment",
    "Delivery",
    "Installation",
    "Issue",
    "Pull",
    "Repository",
    "StandIn",
    "WorkflowRun",
]
