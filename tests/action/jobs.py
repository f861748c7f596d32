"""A workflow's job as the runner would start it, against the stand-in for GitHub."""

import asyncio
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import yaml
from click.testing import CliRunner

from bot.cli import main
from bot.demo.github.payloads import accounts, events, issues
from bot.formats.rounds import Manifest

ROOT = Path(__file__).parents[2]
DEFAULTS = {name: each["default"] for name, each in yaml.safe_load((ROOT / "action.yml").read_text())["inputs"].items()}
WRITE = {"actions": "read", "contents": "read", "pull_requests": "write"}
READ = WRITE | {"pull_requests": "read"}  # what a fork's pull request gets
BASE = "b" * 40


def rounds(**slowdowns):
    """The files of a measurement, in which each benchmark's head takes so many times as long as its base."""
    files = {"manifest.json": Manifest(base=BASE).dumps()}
    for number in range(1, 9):
        for side in ("base", "head"):
            wobble = 1 + 0.002 * (number % (3 if side == "base" else 2))
            files[f"{side}-{number}.txt"] = "".join(
                f"Benchmark{name} 100 {1e6 * wobble * (factor if side == 'head' else 1):.0f} ns/op\n"
                for name, factor in slowdowns.items()
            )
    return files


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def git(folder, *arguments):
    settings = ["user.name=author", "user.email=author@example.com", "protocol.file.allow=always"]
    command = ["git", *(word for each in settings for word in ("-c", each)), *map(str, arguments)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, files):
    git(write(folder, files), "add", "--all")
    git(folder, "commit", "--message", "Change")
    return git(folder, "rev-parse", "HEAD")


def copy_of_the_action(folder):
    """As a runner downloads it: no virtual environment, and no bytecode."""
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard", ":!tests", ":!docs").splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    return folder


def checkout_of_pull_request(origin, change):
    """A clone as actions/checkout leaves it: the merge of `change` into the origin's branch, without its parents."""
    git(origin, "switch", "--create", "change")
    commit(origin, change)
    git(origin, "switch", "--create", "merge", "HEAD~1")
    git(origin, "merge", "--no-ff", "change", "--message", "Merge")
    git(origin.parent, "clone", "--depth=1", f"file://{origin}", "clone")
    return origin.parent / "clone"


def pull_event(pull, action="opened", label=None):
    payload = {"pull_request": issues.full_pull(pull), "repository": accounts.repository(pull.repo)}
    return "pull_request", payload | {"action": action} | ({"label": {"name": label}} if label else {})


def finished_event(run):
    return "workflow_run", events.workflow_run(run.repo, run)


@dataclass
class Ended:
    status: int
    log: str
    summary: str
    outputs: dict[str, str]


class Runner:
    def __init__(self, repo, folder: Path):
        self.repo = repo
        self.folder = folder
        self._steps = 0

    def variables(self, event, *, permissions=WRITE, run=1, **others):
        self._steps += 1
        files = write(self.folder / f"step-{self._steps}", {"event": json.dumps(event[1]), "summary": "", "output": ""})
        return {
            "GITHUB_API_URL": self.repo.site.api_url,
            "GITHUB_SERVER_URL": self.repo.site.web_url,
            "GITHUB_REPOSITORY": self.repo.full_name,
            "GITHUB_TOKEN": self.repo.site.workflow_token(self.repo, permissions),
            "GITHUB_EVENT_NAME": event[0],
            "GITHUB_EVENT_PATH": str(files / "event"),
            "GITHUB_STEP_SUMMARY": str(files / "summary"),
            "GITHUB_OUTPUT": str(files / "output"),
            "GITHUB_WORKFLOW_REF": f"{self.repo.full_name}/.github/workflows/benchwarden.yml@refs/heads/main",
            "GITHUB_JOB": "measure",
            "GITHUB_RUN_ID": str(run),
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_REF_NAME": "main",
            "GITHUB_SHA": self.repo.branches["main"],
            "RUNNER_TEMP": str(self.folder),
            **others,
        }

    async def step(self, event, *arguments, **settings):
        """Run `benchwarden ARGUMENTS` in a thread, so that the stand-in can answer meanwhile."""
        return await asyncio.to_thread(self.offline_step, event, *arguments, **settings)

    def offline_step(self, event, *arguments, **settings):
        variables = self.variables(event, **settings)
        with patch.dict(os.environ, variables):
            result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        summary, outputs = (Path(variables[name]).read_text() for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT"))
        return Ended(
            result.exit_code, result.output, summary, dict(line.split("=", 1) for line in outputs.splitlines())
        )

    async def publish(self, event, files=None, *options, **settings):
        folder = [write(self.folder / f"results-{self._steps}", files)] if files else []
        return await self.step(event, "publish", *folder, *options, **settings)
