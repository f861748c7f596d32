"""The workflow that `init` writes, run by act from a shallow clone to the comment. It installs from PyPI."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from bot.action.workflows import PINS
from bot.cli import main
from tests.action.jobs import ROOT, WRITE, checkout_of_pull_request, commit, copy_of_the_action, git, pull_event, write

pytestmark = pytest.mark.tools

ACTION = "example/benchwarden@v1"
PYTHON = {
    "pyproject.toml": '[project]\nname = "parser"\nversion = "1"\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "uv.lock": 'version = 1\nrequires-python = ">=3.11"\n'
    '[[package]]\nname = "parser"\nversion = "1"\nsource = { virtual = "." }\n',
    "bot.py": "raise SystemExit('The Action must import its own bot')\n",
    "parsing.py": "def parse():\n    return sum(range(10000))\n",
    "benchmarks/test_parse.py": "import parsing\n\ndef test_parse(benchmark):\n    benchmark(parsing.parse)\n",
}
GO = {
    "go.mod": "module example.com/parser\n\ngo 1.19\n",
    "parse.go": "package parser\n\nvar sum int\n\n"
    "func Parse() {\n\tfor i := 0; i < 10000; i++ {\n\t\tsum += i\n\t}\n}\n",
    "parse_test.go": 'package parser\n\nimport "testing"\n\n'
    "func BenchmarkParse(b *testing.B) {\n\tfor i := 0; i < b.N; i++ {\n\t\tParse()\n\t}\n}\n",
}
# GitHub's own actions can't be fetched here. The toolchains are on PATH already, and an upload is a copy.
UPLOAD = """
inputs: {name: {description: ""}, path: {description: ""}, overwrite: {description: ""}}
runs:
  using: composite
  steps: [{shell: bash, run: 'cp -r "${{ inputs.path }}" "$UPLOADS/${{ inputs.name }}"'}]
"""
NOTHING = "runs: {using: composite, steps: [{shell: bash, run: 'true'}]}"


def local_actions(folder):
    yield f"--local-repository={ACTION}={copy_of_the_action(folder / 'benchwarden')}"
    for name, pin in PINS.items():
        write(folder / name, {"action.yml": UPLOAD if name == "actions/upload-artifact" else NOTHING})
        yield f"--local-repository={name}@{pin.split()[0]}={folder / name}"


def act(folder, clone, repo, event):
    write(folder, {"event.json": json.dumps(event[1]), "bin/pipx": "#!/bin/sh\n", "uploads/.keep": ""})
    (folder / "bin/pipx").chmod(0o755)
    (folder / "bin/uv").symlink_to(Path(sys.executable).with_name("uv"))
    (folder / "bin/python3").symlink_to(Path(sys.executable).resolve())
    path = os.pathsep.join([str(folder / "bin"), os.environ["PATH"], str(ROOT / ".venv/programs/bin")])
    program = shutil.which("act", path=path)
    assert program, "Install act, or run scripts/test --all."
    command = [
        *(program, event[0], "--eventpath", folder / "event.json", "--platform", "ubuntu-latest=-self-hosted"),
        *("--container-daemon-socket", "-", "--no-cache-server", "--action-offline-mode"),
        *("--action-cache-path", folder / "act", *local_actions(folder / "actions")),
        *("--secret", f"GITHUB_TOKEN={repo.site.workflow_token(repo, WRITE)}"),
        *("--env", f"GITHUB_API_URL={repo.site.api_url}", "--env", f"GITHUB_REPOSITORY={repo.full_name}"),
        *("--env", f"UPLOADS={folder / 'uploads'}"),
    ]
    variables = os.environ | {"PATH": path, "ACT_DISABLE_VERSION_CHECK": "1"}
    return subprocess.run(command, cwd=clone, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("files", "slow_file", "benchmark"),
    [pytest.param(PYTHON, "parsing.py", "test_parse", id="python"), pytest.param(GO, "parse.go", "Parse", id="go")],
)
async def test_from_init_to_the_comment(repo, github, tmp_path, monkeypatch, files, slow_file, benchmark):
    origin = write(tmp_path / "origin", files)
    monkeypatch.chdir(origin)
    git(origin, "init", "--initial-branch", "main")
    assert CliRunner().invoke(main, ["init", "--action", ACTION]).exit_code == 0
    base = commit(origin, {})
    clone = checkout_of_pull_request(origin, {slow_file: files[slow_file].replace("10000", "30000")})
    pull = repo.open_pull("change")
    done = await asyncio.to_thread(act, tmp_path, clone, repo, pull_event(pull))
    print(done.stdout, done.stderr)

    (comment,) = pull.comments
    assert done.returncode == 1
    assert "verdict=regressed" in done.stdout
    assert all(word in comment.body for word in (benchmark, base[:7], pull.head_sha[:7]))
    assert len(github.requests_for(repo)) == 5  # two of them place the profile's lines in the pull request's head
    uploaded = tmp_path / "uploads/bench-measure"
    assert json.loads((uploaded / "manifest.json").read_text())["base"] == base
    assert benchmark in (uploaded / "report.html").read_text()
