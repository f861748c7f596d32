"""The workflow files that `init` writes."""

import json
import re
from pathlib import PurePosixPath

from jinja2 import Environment, PackageLoader, StrictUndefined

from bot.measure.detect.project import Recipe

MEASURING = PurePosixPath(".github/workflows/benchwarden.yml")
FORKS = PurePosixPath(".github/workflows/benchwarden-forks.yml")
NAME = "Benchwarden"  # of the workflow that measures
PLACEHOLDER = "OWNER/benchwarden@v1"
UPLOADED = "bench-results"  # the folder of a plain upload

# By commit, since a tag can be moved. Dependabot keeps such pins current in the user's repository.
PINS = {
    "actions/checkout": "3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1",
    "actions/setup-go": "b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0",
    "actions/setup-node": "820762786026740c76f36085b0efc47a31fe5020 # v7.0.0",
    "actions/setup-python": "5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0",
    "actions/upload-artifact": "043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1",
}


def measuring(recipe: Recipe, *, action: str, branch: str, submodules: bool, app: bool, upload: bool) -> str:
    """With `upload`, it runs the benchmarks once and only uploads their results, for the App to compare."""
    return _environment.get_template("measuring.yml").render(
        recipe=recipe,
        folder="" if recipe.folder == PurePosixPath() else str(recipe.folder),
        action=action,
        branch=branch,
        submodules=submodules,
        app=app or upload,
        upload=upload,
        uploaded=UPLOADED,
        command=recipe.command.replace("{out}", f'"$RUNNER_TEMP/{UPLOADED}/results"'),
    )


def forks(action: str, measuring_name: str = NAME) -> str:
    return _environment.get_template("forks.yml").render(action=action, name=json.dumps(measuring_name))


def name_in(workflow: str) -> str:
    found = re.search(r"""^name: *+(?:"(.+?)"|'(.+?)'|(.*?[^ \n]))(?: ++#.*| *+)$""", workflow, re.MULTILINE)
    return found[found.lastindex or 0] if found else str(MEASURING)  # GitHub calls one without a name by its path


def action_in(workflow: str) -> str | None:
    """The action that is called Benchwarden, or else the last that is not from GitHub itself."""
    used = re.findall(r"""^[ -]*uses: *["']?((?!actions/)[^\s"']+)""", workflow, re.MULTILINE)
    named = [each for each in used if "benchwarden" in each.lower()] or used
    return str(named[-1]) if named else None


def _scalar(text: str) -> str:
    """Text that YAML reads back as the same string. JSON's quotes are also YAML's."""
    plain = re.fullmatch(r"(?:[A-Za-z]|\.+[/a-z])[ -~]*", text) and not re.search(r": | #|[: ]$", text)
    keyword = re.fullmatch(r"true|false|null|yes|no|on|off|y|n|\.inf|\.nan", text, re.IGNORECASE)
    return text if plain and not keyword else json.dumps(text, ensure_ascii=False)


# Other delimiters than Jinja's own, which GitHub's expressions use.
_environment = Environment(
    loader=PackageLoader("bot", "templates/workflows"),
    variable_start_string="<<",
    variable_end_string=">>",
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_environment.filters.update(scalar=_scalar, pinned=lambda name: f"{name}@{PINS[name]}")
