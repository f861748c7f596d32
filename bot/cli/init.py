"""`benchwarden init`: write the workflow that measures this repository's benchmarks."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import click

from bot.cli.default_suite import AUTO
from bot.measure.workspace import git
from bot.model import InputError
from bot.report.words.figures import visible

if TYPE_CHECKING:
    from bot.measure.detect.project import Project, Recipe

NOTHING_FOUND = (
    "No benchmarks were found. Give their command with --run, and how to build them with --setup. The command is "
    "timed, unless it writes results to {out}. For example: benchwarden init --setup make --run './parse big.json'"
)


@click.command()
@click.option("--action", metavar="OWNER/REPO@REF", help="Where on GitHub your copy of Benchwarden is.")
@click.option("--tool", metavar="NAME", help="Which benchmarks to take, if several kinds are found.")
@click.option("--run", metavar="CMD", help="The command to measure, in place of the one that is found.")
@click.option("--setup", metavar="CMD", help="The command that builds or installs, in place of the one that is found.")
@click.option("--forks", is_flag=True, help="Also write a workflow that comments on pull requests from forks.")
@click.option("--app", is_flag=True, help="For a team that runs the App: leave the comment and the check to it.")
@click.option("--upload", is_flag=True, help="Measure only head and upload the results, for the App to compare.")
@click.option("--print", "only_print", is_flag=True, help="Print the workflow, and write nothing.")
def command(
    action: str | None,
    tool: str | None,
    run: str | None,
    setup: str | None,
    forks: bool,
    app: bool,
    upload: bool,
    only_print: bool,
) -> None:
    """Write a GitHub Actions workflow for this repository's benchmarks.

    It finds the benchmark tool and how the project installs, and overwrites no file. It builds nothing, but asks CMake
    for the programs of a CMake project.
    """
    from bot.action import workflows
    from bot.measure.detect.project import Project

    project = Project(git.root_of(Path.cwd()), here=False)
    if forks and not (app or upload or only_print) and (existing := project.text(workflows.MEASURING)):
        _add_forks(project, existing, action)
        return
    recipe, others = _choose(project, tool, run and run.strip())
    recipe = _asked(recipe)
    recipe = recipe if setup is None else replace(recipe, setup=setup)
    upload = upload or (recipe.slow and not run)
    if upload and "{out}" not in recipe.command:
        raise click.UsageError("--upload needs a command that writes its results to {out}.")
    if forks and (app or upload):
        raise click.UsageError("The App comments on forks by itself. Leave out --forks.")
    _say(f"Found {recipe.found}." if recipe.found else "Taking the command that you gave.")
    for other in others[:5]:
        _say(f"Also found {other.found}. {_how_to_take(other, recipe)}")

    action = _checked(action or (workflows.PLACEHOLDER if upload else _ask_for_action(workflows.PLACEHOLDER)))
    branch, submodules = git.default_branch(project.root), PurePosixPath(".gitmodules") in project.files
    text = workflows.measuring(recipe, action=action, branch=branch, submodules=submodules, app=app, upload=upload)
    files = {workflows.MEASURING: text} | ({workflows.FORKS: workflows.forks(action)} if forks else {})
    if only_print:
        click.echo("---\n".join(files.values()), nl=False)
        return
    _write(project.root, files)

    steps = list(recipe.guesses)
    if upload:
        steps += _steps_for_upload(recipe, branch)
    else:
        if action == workflows.PLACEHOLDER:
            steps.append(f"Put your copy of Benchwarden on GitHub, and name it in the workflow in place of {action}.")
        steps += _steps_for_action(recipe, branch, app=app, forks=forks)
    _say("\nNext:")
    for number, step in enumerate(steps, 1):
        _say(f"  {number}. {step}".replace("\n", "\n       "))


def _add_forks(project: Project, measuring: str, action: str | None) -> None:
    """The second workflow has to fit the first, which may have been edited since it was written."""
    from bot.action import workflows

    action = _checked(action or workflows.action_in(measuring) or _ask_for_action(workflows.PLACEHOLDER))
    _write(project.root, {workflows.FORKS: workflows.forks(action, workflows.name_in(measuring))})
    if action == workflows.PLACEHOLDER:
        _say(f"Name your copy of Benchwarden in it, in place of {action}.")
    _say(f"Comments for forks start once that workflow is on {git.default_branch(project.root)}.")


def _how_to_take(other: Recipe, chosen: Recipe) -> str:
    if not chosen.tool:
        return f"To run your command with their set-up and harness: --tool {other.tool}"
    if other.tool != chosen.tool:
        return f"To take those: --tool {other.tool}"
    return f"To measure those too, repeat the step with its own `name`, and `working-directory: {other.folder}`."


def _choose(project: Project, tool: str | None, run: str | None) -> tuple[Recipe, list[Recipe]]:
    """The recipe to write, and the others that were found."""
    from bot.measure.detect import find_recipes
    from bot.measure.detect.project import Recipe

    found = find_recipes(project)
    fitting = [recipe for recipe in found if tool in (None, recipe.tool)]
    if tool and not fitting:
        tools = ", ".join(dict.fromkeys(recipe.tool for recipe in found))
        raise InputError(f"No benchmarks for {tool!r} were found. " + (f"Choose from: {tools}." if found else ""))
    if not (run or fitting):
        if not sys.stdin.isatty():
            raise InputError(NOTHING_FOUND)
        run = click.prompt("No benchmarks were found. Which command should be timed?", err=True)
    if not run:
        return fitting[0], [recipe for recipe in found if recipe is not fitting[0]]
    if not tool:
        return Recipe("", "", run), found
    driven = fitting[0].harness_command is not None and "{out}" not in run
    return replace(_asked(fitting[0]), command=run, harness_command=run if driven else None, guesses=()), []


def _asked(recipe: Recipe) -> Recipe:
    """If the build system can't answer on this machine, the Action asks it on the runner."""
    try:
        return recipe.ask() if recipe.ask else recipe
    except InputError as error:
        note = f"The workflow finds the commands when it runs, since that failed here. {error}"
        return replace(recipe, command=AUTO, harness_command=AUTO, guesses=(note,), ask=None)


def _ask_for_action(placeholder: str) -> str:
    if not sys.stdin.isatty():
        return placeholder
    return str(click.prompt("Where on GitHub is your copy of Benchwarden?", default=placeholder, err=True))


def _checked(action: str) -> str:
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)+@[\w./+-]+|\./[\w./-]*", action):
        raise click.UsageError(f"{action!r} names no action. Write it like example/benchwarden@v1.")
    return action


def _write(root: Path, files: Mapping[PurePosixPath, str]) -> None:
    existing = []
    for name, text in files.items():
        path = root / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink() or path.exists():
                existing.append(name)
                continue
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"{name} could not be written: {error.strerror}.") from None
        _say(f"Wrote {name}.")
    if len(existing) == len(files):
        raise InputError(f"{existing[0]} exists already, and was left as it is. To see a new one, add --print.")
    for name in existing:
        _say(f"Left {name} as it is.")


def _steps_for_action(recipe: Recipe, branch: str, *, app: bool, forks: bool) -> Iterator[str]:
    options = ["--harness", recipe.tool] if recipe.harness_command else []
    options += ["--setup", recipe.setup] if recipe.setup else []
    trial = shlex.join(["benchwarden", "run", "--calibrate", *options, "--", recipe.harness_command or recipe.command])
    move = f"cd {shlex.quote(str(recipe.folder))} && " if recipe.folder.parts else ""
    yield f"If you like, try it here first. This shows the smallest slowdown that this machine can see:\n{move}{trial}"
    yield f"Commit the workflow on a new branch, and open a pull request. The {'App' if app else 'job'} comments on it."
    yield f"To block regressions, make `{'Benchwarden' if app else 'measure'}` a required check of {branch}."
    if forks:
        yield f"Comments for forks start once that workflow is on {branch}."
    elif not app:
        yield "If pull requests come from forks, run `benchwarden init --forks` to have comments on those too."


def _steps_for_upload(recipe: Recipe, branch: str) -> Iterator[str]:
    reason = f"{recipe.tool} takes too long to run in rounds, so this" if recipe.slow else "This"
    yield f"{reason} workflow only uploads results. Set up the App, which compares them: see docs/app.md."
    yield f"Merge the workflow. The App learns the noise from the runs on {branch}."


def _say(text: str) -> None:
    """On stderr, so that --print can be redirected."""
    click.echo("\n".join(map(visible, text.split("\n"))), err=True)
