import asyncio
import re
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from cryptography.hazmat.primitives.asymmetric import rsa
from redis.asyncio import Redis
from yarl import URL

from bot.cli import main
from bot.demo.github import Delivery
from bot.demo.server import Server
from bot.server.doctor.github import judge_hook
from bot.server.doctor.storage import judge
from bot.server.store.embedded import embedded_redis

PUBLIC = "https://bench.example.com"  # only ever written down: nothing is sent there


def delivered(github, status, guid="first", event="workflow_run"):
    github.deliveries.append(Delivery(event, {}, guid, False, status, 0.1))


@pytest.fixture
def doctor(own_github, folder):
    """For an App with nothing wrong, until the test spoils it. Returns the status and each subject's lines."""
    client = {"BENCHWARDEN_CLIENT_ID": own_github.app.client_id, "BENCHWARDEN_CLIENT_SECRET": own_github.client_secret}
    environment = Server(own_github, folder, BENCHWARDEN_PUBLIC_URL=PUBLIC, **client).environment
    own_github.webhook_url = f"{PUBLIC}/webhook"
    own_github.create_repository(owner="my-team")
    delivered(own_github, 202)

    async def run(**variables):
        result = await asyncio.to_thread(CliRunner().invoke, main, ["doctor"], env=environment | variables)
        assert isinstance(result.exception, SystemExit | None)
        for secret in own_github.webhook_secret, own_github.client_secret, "PRIVATE KEY", "swordfish":
            assert secret not in result.output
        found = {}
        for mark, subject, text in re.findall(r"^(\w+) +([\w-]+) +(.*(?:\n .*)*)", result.stdout, re.M):
            found[subject] = f"{found.get(subject, '')}{mark} {' '.join(text.split())}\n"
        return result.exit_code, found

    return run


async def test_all_is_well(doctor, own_github):
    delivered(own_github, 503, "early", "ping")
    status, found = await doctor()
    subjects = "Key Permissions Events Installations Webhook Deliveries Sign-in Redis Persistence Eviction"
    assert (status, list(found)) == (0, subjects.split())
    assert all(text.startswith("ok") for text in found.values())


async def test_an_earlier_app_is_fine_and_is_told_how_to_turn_sign_in_on(doctor, own_github):
    own_github.app.events.remove("push")
    status, found = await doctor(BENCHWARDEN_CLIENT_ID="", BENCHWARDEN_CLIENT_SECRET="")
    assert (status, found["Events"][:4]) == (0, "note")
    assert re.match(f"note .* {PUBLIC}/sign-in/done .*CLIENT_ID={own_github.app.client_id} ", found["Sign-in"])


async def test_a_wrong_client_id_or_secret_fails(doctor):
    assert re.match("FAIL .*not this App's", (await doctor(BENCHWARDEN_CLIENT_ID="123456"))[1]["Sign-in"])
    assert re.match("FAIL .*client secret", (await doctor(BENCHWARDEN_CLIENT_SECRET="swordfish"))[1]["Sign-in"])


async def test_a_mistyped_address_fails_though_github_has_the_same(doctor, own_github):
    own_github.webhook_url = "https://https//bench.example.com/webhook"
    for public_url in "https://https//bench.example.com", "":
        assert re.match("FAIL .*mistyped", (await doctor(BENCHWARDEN_PUBLIC_URL=public_url))[1]["Webhook"])


async def test_a_personal_login_in_netrc_is_left_alone(doctor, folder):
    (folder / "netrc").write_text("machine 127.0.0.1 login author password swordfish\n")
    assert (await doctor(NETRC=str(folder / "netrc")))[0] == 0


async def test_every_fault_is_found_in_one_go(doctor, own_github):
    (installation,) = own_github.installations.values()
    installation.permissions |= {"checks": "read", "actions": "read"}
    own_github.app.permissions["actions"] = "read"
    own_github.app.events.remove("workflow_run")
    own_github.webhook_url = "https://old.example.com/webhook"
    delivered(own_github, 401, "second")
    status, found = await doctor()
    assert status == 2
    assert re.match(
        r"FAIL The App lacks actions: write\..*/settings/apps/benchwarden/permissions", found["Permissions"]
    )
    assert found["Events"].startswith("FAIL The App doesn't hear workflow_run.")
    assert re.match(rf"FAIL my-team has not yet approved checks: write\..*/{installation.id}", found["Installations"])
    assert re.match(rf"FAIL .*old\.example\.com.*not to {PUBLIC}/webhook", found["Webhook"])
    assert re.match("FAIL 1 of the last 2 failed.*secrets differ", found["Deliveries"])
    assert found["Redis"].startswith("ok")


async def test_notes_do_not_fail(doctor, own_github):
    own_github.app.permissions["contents"] = "write"
    own_github.create_installation("other-team").suspended_at = datetime.now(UTC)
    delivered(own_github, 502, "lost")
    delivered(own_github, 401, "sent twice")
    delivered(own_github, 202, "sent twice")
    status, found = await doctor(BENCHWARDEN_PUBLIC_URL="", BENCHWARDEN_PORT="1")
    assert status == 0
    assert {subject for subject, text in found.items() if text.startswith("note")} == {
        *("Settings", "Permissions", "Installations", "Accounts", "Pages", "Deliveries", "Sign-in")
    }
    assert re.match("note 1 of the last 4 failed.*did not reach", found["Deliveries"])


async def test_it_goes_on_after_a_question_that_github_refuses(doctor, own_github):
    own_github.installations.clear()
    own_github.fail("GET", "hook/config", status=404)
    status, found = await doctor()
    assert status == 2
    assert re.match("FAIL .*nowhere.*/installations/new", found["Installations"])
    assert found["Webhook"].startswith("FAIL GitHub would not tell")
    assert found["Deliveries"].startswith("ok")


async def test_without_a_working_key_redis_is_still_checked(doctor, own_github):
    no_app = dict.fromkeys(["BENCHWARDEN_APP_ID", "BENCHWARDEN_PRIVATE_KEY", "BENCHWARDEN_WEBHOOK_SECRET"], "")
    own_github.app.key = rsa.generate_private_key(65537, 2048)
    for variables, mend in [
        ({}, "generate a new key"),
        (no_app, "benchwarden serve"),
        ({"BENCHWARDEN_PRIVATE_KEY": "swordfish"}, ".pem file"),
        ({"BENCHWARDEN_GITHUB_API_URL": own_github.web_url}, "https://HOST/api/v3"),
    ]:
        status, found = await doctor(**variables)
        assert (status, found["Key"][:4], found["Redis"][:2]) == (2, "FAIL", "ok")
        assert mend in found["Key"]


async def test_a_redis_that_is_away_forgetful_or_locked(doctor, folder):
    status, found = await doctor(REDIS_URL=f"unix://:swordfish@{folder}/none")
    assert (status, found["Redis"][:4]) == (2, "FAIL")

    async with embedded_redis(folder) as url, Redis.from_url(url) as redis:
        for setting in ("appendonly", "no"), ("maxmemory", "1gb"), ("maxmemory-policy", "volatile-lru"):
            await redis.config_set(*setting)
        status, found = await doctor(REDIS_URL=url)
        assert status == 2
        assert re.match("FAIL .*appendonly yes", found["Persistence"])
        assert re.match("FAIL .*volatile-lru.*noeviction", found["Eviction"])

        await redis.config_set("appendonly", "yes")
        await redis.config_set("maxmemory-policy", "noeviction")
        await redis.execute_command("ACL", "SETUSER", "hosted", "on", ">swordfish", "~*", "+@all", "-config")
        status, found = await doctor(REDIS_URL=url.replace("//", "//hosted:swordfish@", 1))
        assert (status, found["Persistence"][:27]) == (0, "note appendfsync is unknown")

        status, found = await doctor(REDIS_URL=url.replace("//", "//hosted:wrong@", 1))
        assert re.match("FAIL .*password", found["Redis"])
        await redis.config_set("appendonly", "no")  # Redis won't stop while it writes its first file


def test_an_old_redis_fails():
    first, *_ = judge({"redis_version": "6.0.16", "used_memory": 1}, "")
    assert (first.level, first.text) == ("fault", "Version 6.0.16 is too old.")


@pytest.mark.parametrize(
    ("hook", "level", "words"),
    [
        ({"url": "http://localhost:8080/webhook"}, "fault", "tunnel"),
        ({"url": PUBLIC}, "fault", "not to https://HOST/webhook"),
        ({"url": None}, "fault", "no address"),
        ({"secret": None}, "fault", "no webhook secret"),
        ({"insecure_ssl": 1}, "note", "SSL verification"),
    ],
)
def test_the_webhook_is_judged(hook, level, words):
    sound = {"url": f"{PUBLIC}/webhook", "secret": "********", "insecure_ssl": "0"}
    *_, last = judge_hook(sound | hook, None, URL("https://git.example.com/settings/apps/benchwarden"))
    assert last.level == level
    assert words in last.text + last.remedy
