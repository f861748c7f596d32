"""Every reply here is held to the OpenAPI description that the server gives out."""

import re
from urllib.parse import urlsplit

import aiohttp
import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from bot.server.web import api
from tests.server.jobs.branch.stories import FAST, SLOW, land
from tests.story import Story, check


class Client:
    def __init__(self, story, description):
        self.story, self.description, self.answered = story, description, set()
        self.repository = f"/api/v1/repos/{story.repo.full_name}"

    async def get(self, address, expected=200, **options):
        async with aiohttp.request("GET", self.story.server.url + address, **options) as response:
            body = await response.json()
        assert response.status == expected, body
        path = urlsplit(address).path
        (route,) = [each for each in self.description["paths"] if re.fullmatch(re.sub("{.*?}", "[^/]+", each), path)]
        schema = self.description["paths"][route]["get"]["responses"][str(expected)]["content"]["application/json"]
        Draft202012Validator(closed(self.description) | schema["schema"]).validate(body)
        self.answered |= {route} if expected == 200 and body.get("items", True) else set()
        return body


def closed(description):
    """So that a field which is not described fails too."""
    schemas = description["components"]["schemas"]
    return {"components": {"schemas": {name: each | {"additionalProperties": False} for name, each in schemas.items()}}}


@pytest.fixture(scope="module")
async def client(github, server):
    story = Story(github, server)
    await story.history(6, **FAST)
    story.base = story.repo.branches["main"]
    story.opened = await story.pull(**FAST | {"parse": 400})
    story.slow = await land(story, 3, SLOW)
    async with aiohttp.request("GET", f"{server.url}/api/v1/openapi.json") as response:
        return Client(story, await response.json())


def test_the_description_is_valid_and_has_every_route(client):
    validate(client.description)
    served = {each.path for each in api.routes(None)} - {"/api/v1/openapi.json", "/api/{rest:.*}"}
    assert served == set(client.description["paths"])


async def test_every_route_gives_what_is_described(client):
    story, here = client.story, client.repository
    (listed,) = [
        each
        for each in (await client.get(f"/api/v1/repos?q={story.repo.name}"))["items"]
        if each["full_name"] == story.repo.full_name
    ]
    assert listed == await client.get(here)
    assert (listed["branches"][0]["open_incidents"], listed["branches"][0]["latest_commit"]) == (1, story.slow[-1])

    (steady,) = (await client.get(f"{here}/benchmarks?status=steady"))["items"]
    assert (steady["name"], steady["runs"], steady["latest"]) == ("steady", 9, pytest.approx(0.01, rel=0.02))
    runs = (await client.get(f"{here}/history?benchmark={steady['id']}"))["items"]
    assert ([run["commit"] for run in runs[-3:]], runs[-1]["value"]) == (story.slow, steady["latest"])

    (incident,) = (await client.get(f"{here}/incidents?state=open"))["items"]
    assert (incident["first"], incident["last_good"]) == (story.slow[0], story.base)
    assert incident["issue"] == story.repo.issues[0].number
    assert (await client.get(f"{here}/incidents/{incident['id']}/alerts"))["items"] == incident["alerts"]
    assert [each["change"]["estimate"] for each in incident["alerts"]] == pytest.approx([1, 1], abs=0.05)

    (pull,) = (await client.get(f"{here}/pulls"))["items"]
    report = await client.get(f"{here}/pulls/{story.opened.number}?verdict=regressed")
    assert (report["pull"], report["headline"]) == (pull, check(story.opened).title)
    assert [row["name"] for row in report["items"]] == ["parse"]
    compared = await client.get(f"{here}/compare?base={story.base}&head=main")
    assert [row["verdict"] for row in compared["items"]][:2] == ["regressed"] * 2
    assert client.answered == set(client.description["paths"])


@pytest.mark.parametrize(("route", "total"), [("history", 27), ("benchmarks", 3), ("pulls/1", 3)])
async def test_following_next_gives_each_item_once(client, route, total):
    address, found = f"{client.repository}/{route}?per_page=2", []
    while address:
        body = await client.get(address)
        address, found = body["next"], found + body["items"]
    assert found == (await client.get(f"{client.repository}/{route}"))["items"]
    assert len(found) == body["total"] == total
    assert (await client.get(f"{client.repository}/{route}?page=99"))["items"] == []


@pytest.mark.parametrize(
    ("below", "status", "said"),
    [
        ("/benchmarks?per_page=501", 400, "per_page is wrong. It should be less than or equal to 500"),
        ("/history?page=x", 400, "page is wrong"),
        ("/incidents?state=closed", 400, "'open', 'recovered'"),
        ("/compare?head=main", 400, "base"),
        ("/compare?head=main&base=nothing", 404, "nothing"),
        ("/benchmarks?branch=other", 404, "is not watched"),
        ("/history?benchmark=nothing", 404, "no such benchmark"),
        ("/incidents/nothing/alerts", 404, "no such incident"),
        ("/pulls/99", 404, "no report"),
        ("/pulls/²", 404, "doesn't exist"),
        ("-else/benchmarks", 404, "doesn't exist"),
    ],
)
async def test_an_error_is_json_that_says_what_is_wrong(client, below, status, said):
    assert said in (await client.get(client.repository + below, status))["error"]["message"]


async def test_other_routes_and_methods_point_to_the_description(client):
    for method, path, status in ("GET", "/api/v2/repos", 404), ("POST", "/api/v1/repos", 405):
        async with aiohttp.request(method, client.story.server.url + path) as response:
            assert response.status == status
            assert "/api/v1/openapi.json" in (await response.json())["error"]["message"]
