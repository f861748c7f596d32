"""The deployment files. No container engine is needed, so nothing here builds or runs the image."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import aiohttp
import pytest
import yaml

from bot.demo.server import free_port
from bot.github.manifest import OPTIONAL, PERMISSIONS, SUBSCRIBED, manifest
from bot.server.serve import DASHBOARD
from bot.server.settings import VARIABLES, Settings
from bot.server.web.sign_in import SignIn

ROOT = Path(__file__).parents[1]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
COMPOSE = ROOT / "deploy/compose"
DRAIN = Settings.model_fields["drain_seconds"].default


def program(name):
    folders = [ROOT / ".venv/programs/bin", Path(sys.executable).parent, os.environ["PATH"]]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    assert found, f"Install {name}, or run scripts/test --all."
    return found


def run(name, *arguments, **variables):
    done = subprocess.run([program(name), *arguments], capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_manifest_on_file_is_the_one_that_the_page_sends():
    url = "https://bench.example.com"
    sent = manifest(public_url=url, redirect_url=f"{url}/setup/done", events=SUBSCRIBED + OPTIONAL)
    assert json.loads((ROOT / "deploy/app-manifest.json").read_text()) == sent


def test_the_manual_asks_for_the_same():
    manual = (ROOT / "docs/app.md").read_text()
    rows = re.findall(r"^\| ([\w ]+) \| (read|write) \|", manual, re.M)
    assert {name.lower().replace(" ", "_"): level for name, level in rows} == {
        name: level for name, (level, _) in PERMISSIONS.items()
    }
    for event in SUBSCRIBED + OPTIONAL:
        assert f"**{event.replace('_', ' ').capitalize()}**" in manual


def test_both_proxies_pass_every_public_route_and_no_other():
    routes = [*SignIn(None).routes(), *(route for routes in DASHBOARD for route in routes(None))]
    public, inside = {"/webhook", *(route.path for route in routes)}, {"/metrics", "/healthz", "/readyz"}
    caddy = re.search("@public path (.*)", (COMPOSE / "Caddyfile").read_text())[1].split()
    (rule,) = yaml.safe_load((ROOT / "deploy/kubernetes/ingress.yaml").read_text())["spec"]["rules"]
    ingress = [each["path"] for each in rule["http"]["paths"]]
    ingress += [f"{each['path'].rstrip('/')}/*" for each in rule["http"]["paths"] if each["pathType"] == "Prefix"]
    for patterns in caddy, ingress:
        assert {path for path in public | inside if any(fnmatch(path, each) for each in patterns)} == public


def test_only_real_settings_are_named():
    files = [ROOT / "Dockerfile", ROOT / "docs/app.md", ROOT / "docs/operating.md", *ROOT.glob("deploy/**/*.yaml")]
    named = {name for file in files for name in re.findall(r"BENCHWARDEN_[A-Z_]+", file.read_text())}
    assert named <= set(VARIABLES.values())


def test_the_image_is_given_exactly_the_files_that_it_copies():
    copied = {name for line in re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE, re.M) for name in line.split()}
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M))
    assert all((ROOT / name).exists() for name in copied)


async def test_the_images_health_check_tells_a_running_server_from_none(server):
    _, *arguments = json.loads(re.search(r"^HEALTHCHECK .* CMD (.*)", DOCKERFILE, re.M)[1])
    for port, status in (server.environment["PORT"], 0), (str(free_port()), 1):
        process = await asyncio.create_subprocess_exec(sys.executable, *arguments, env=os.environ | {"PORT": port})
        assert await process.wait() == status


@pytest.mark.tools
def test_the_manuals_workflow_passes_actionlint(tmp_path):
    workflow = tmp_path / "benchmarks.yml"
    workflow.write_text(re.search("```yaml\n(.*?)```", (ROOT / "docs/app.md").read_text(), re.S)[1])
    run("actionlint", workflow)


@pytest.mark.tools
def test_the_dockerfile_passes_hadolint():
    run("hadolint", ROOT / "Dockerfile")


@pytest.mark.tools
def test_compose_accepts_its_file_and_publishes_only_the_proxy():
    text = run("docker-compose", "--file", COMPOSE / "compose.yaml", "config", DOMAIN="bench.example.com")
    services = yaml.safe_load(text)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["caddy"]
    assert Path(services["app"]["build"]["context"]) == ROOT.resolve()
    assert int(services["app"]["stop_grace_period"].removesuffix("s")) > DRAIN


@pytest.mark.tools
async def test_caddy_keeps_health_and_metrics_inside(server, tmp_path):
    site = f"http://127.0.0.1:{free_port()}"
    text = (COMPOSE / "Caddyfile").read_text().replace("app:8080", server.url)
    (tmp_path / "Caddyfile").write_text("{\n\tadmin off\n\tdefault_bind 127.0.0.1\n}\n" + text)
    variables = {"DOMAIN": site, "HOME": str(tmp_path)}
    caddy = await asyncio.create_subprocess_exec(program("caddy"), "run", cwd=tmp_path, env=variables)

    async def ask(method, path):
        while caddy.returncode is None:
            try:
                async with aiohttp.request(method, site + path) as response:
                    return response.status, await response.text()
            except aiohttp.ClientConnectionError:
                await asyncio.sleep(0.05)
        pytest.fail("Caddy refused its file.")

    try:
        assert (await ask("POST", "/webhook"))[0] == 401
        assert "No such page" in (await ask("GET", "/pages/" + "a" * 22))[1]
        for path in "/setup/done", "/sign-in", "/repos/a/b", "/api/v1/repos/a/b/incidents":
            assert await ask("GET", path) == await server.get(path)
        assert (await ask("GET", "/"))[0] == 200
        for path in "/metrics", "/healthz", "/readyz":
            assert await ask("GET", path) == (404, "")
    finally:
        if caddy.returncode is None:
            caddy.terminate()
        await caddy.wait()


@pytest.mark.tools
def test_the_kubernetes_objects_fit_their_schemas_and_each_other(tmp_path):
    built = tmp_path / "built.yaml"
    built.write_text(run("kustomize", "build", ROOT / "deploy/kubernetes"))
    objects = {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(built.read_text())}
    assert run("kubernetes-validate", "--strict", built).count("passed") == len(objects)

    for role in "web", "worker":
        pod = objects["Deployment", role]["spec"]["template"]["spec"]
        assert pod["containers"][0]["args"] == ["serve", "--role", role]
        assert pod["terminationGracePeriodSeconds"] > DRAIN
    for kind, name in ("Deployment", "web"), ("StatefulSet", "redis"):
        assert (
            objects["Service", name]["spec"]["selector"]
            == objects[kind, name]["spec"]["template"]["metadata"]["labels"]
        )
    (rule,) = objects["Ingress", "web"]["spec"]["rules"]
    assert {each["backend"]["service"]["name"] for each in rule["http"]["paths"]} == {"web"}


@pytest.mark.parametrize("role", ["web", "worker"])
def test_kubernetes_stops_the_old_servers_before_it_starts_new_ones(role):
    deployment, *_ = yaml.safe_load_all((ROOT / f"deploy/kubernetes/{role}.yaml").read_text())
    assert deployment["spec"]["strategy"] == {"type": "Recreate"}
