"""How a project runs its benchmarks already: the commands of its benchmark jobs in GitHub Actions and in tox.

They are read for their options, and not replayed, since most depend on other jobs, on `sudo` or on a service.
"""

import configparser
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePosixPath

from ruamel.yaml import YAML

from bot.measure.detect.project import Project, array, table

_ABOUT_SPEED = re.compile(r"bench(?!warden)|codspeed", re.IGNORECASE)
_MAX_DEPTH = 20


class ExistingCommands:
    def __init__(self, project: Project) -> None:
        self._commands = [line for script in (*_in_workflows(project), *_in_tox(project)) for line in _lines(script)]

    def arguments(self, program: str) -> list[str]:
        """What follows the regular expression `program`, in all commands that have it."""
        words = []
        for command in self._commands:
            if found := re.search(rf"(?:^|[\s/])(?:{program})(?=\s|$)", command):
                with suppress(ValueError):  # a quote that spans lines
                    words += shlex.split(command[found.end() :], comments=True)
        return words


def values(words: Sequence[str], *options: str) -> list[str]:
    """What the options are given, less what only a runner could fill in."""
    found = [after for before, after in pairwise(words) if before in options]
    found += [value for name, _, value in (word.partition("=") for word in words) if value and name in options]
    return [value for value in dict.fromkeys(found) if "$" not in value]


def _lines(script: str) -> list[str]:
    return re.split(r"\n|&&|[;|]", re.sub(r"\$\{\{[^{}]*\}\}", "$_", script).replace("\\\n", " "))


def _in_workflows(project: Project) -> Iterator[str]:
    for path in project.search(r"^\.github/workflows/[^/]*\.ya?ml$", f"(?i){_ABOUT_SPEED.pattern}"):
        for name, job in jobs_in(project.text(path)).items():
            steps = [table(step) for step in array(job, "steps")]
            signs = [path.name, name, *(step.get("uses") for step in steps)]
            if any(isinstance(sign, str) and _ABOUT_SPEED.search(sign) for sign in signs):
                scripts = (each.get("run") for step in steps for each in (step, table(step, "with")))
                yield from (script for script in scripts if isinstance(script, str))


def jobs_in(workflow: str) -> dict[str, object]:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = _MAX_DEPTH
    try:
        return table(yaml.load(workflow), "jobs")
    except Exception:  # odd tags and escapes get all kinds out of the parser
        return {}


def _in_tox(project: Project) -> Iterator[str]:
    """What tox would install, as commands of pip."""
    tox = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        tox.read_string(project.text(PurePosixPath("tox.ini")))
    for section in (tox[name] for name in tox.sections() if _ABOUT_SPEED.search(name)):
        for key, option in (("extras", "--extra"), ("dependency_groups", "--group")):
            yield from (f"pip install {option} {name}" for name in re.findall(r"[\w.-]+", section.get(key, "")))
        yield from (f"pip install {line}" for line in section.get("deps", "").splitlines() if ":" not in line)
