"""What `run` and `bisect` measure without a command: what the config says, and for the rest what is found."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bot.analysis import Policy
from bot.measure.harnesses import HARNESSES
from bot.model import InputError
from bot.report.words.figures import visible

if TYPE_CHECKING:
    from bot.cli.measuring import MeasuringOptions
    from bot.measure.detect.project import Recipe

AUTO = "auto"
OWN_CHOICE = "To choose for yourself, put `run`, `setup` and `harness` in .github/benchwarden.yml."


def is_wanted(options: MeasuringOptions) -> bool:
    return options.words in ((), (AUTO,))


def complete(options: MeasuringOptions, root: Path) -> MeasuringOptions:
    """An option overrides the config. The choices are printed as lines that could go into the config."""
    from bot import config

    path = options.config or next((root / name for name in config.PATHS if (root / name).is_file()), None)
    # The Action takes its thresholds from base's config, and reports any mistake in the config itself.
    in_action = click.get_current_context().find_object(Policy)
    own = config.Config() if not path else config.read_config(path)[0] if in_action else config.load_config(path)
    harness = options.harness or own.harness.lower() or None
    if harness and harness not in HARNESSES:
        raise InputError(f"`harness` in the config must be one of {', '.join(HARNESSES)}.")
    folder = Path(os.path.normpath(root / own.working_directory)) if own.working_directory or own.run else Path.cwd()
    if not folder.is_relative_to(root):
        raise InputError("`working-directory` in the config must be a folder of the repository.")
    folder = folder.relative_to(root)
    command = "" if own.run.strip() == AUTO else own.run.strip()
    setup = own.setup if options.setup is None else options.setup
    is_incomplete = not command or (harness and setup is None)
    if is_incomplete and (recipe := _find(root, folder, harness, required=not command)):
        harness, folder = recipe.tool if recipe.harness_command else None, Path(recipe.folder)
        command = command or recipe.harness_command or recipe.command
        setup = recipe.setup if setup is None else setup
    chosen = {"harness": harness, "working-directory": folder.parts and folder, "setup": setup, "run": command}
    for name, value in chosen.items():
        if value:
            _say(f"  {name}: {value}")
    budget = options.budget or (None if options.rounds else own.budget)
    path = None if in_action else path
    return replace(options, words=(command,), setup=setup, harness=harness, folder=folder, budget=budget, config=path)


def _find(root: Path, folder: Path, harness: str | None, *, required: bool) -> Recipe | None:
    """Benchmarks inside `folder` are preferred."""
    from bot.measure.detect import find_recipes
    from bot.measure.detect.project import Project

    found = [recipe for recipe in find_recipes(Project(root, here=True)) if harness in (None, recipe.tool)]
    found.sort(key=lambda recipe: not Path(recipe.folder).is_relative_to(folder))
    if not required:  # the command is given, and only the set-up for its folder is wanted
        found = [recipe for recipe in found if Path(recipe.folder) == folder]
        if not found:
            return None
    if not found:
        raise InputError(
            f"No benchmarks for {harness or ', '.join(HARNESSES)} were found. Give a command to time, as in "
            f"`benchwarden run --setup make -- ./parse big.json`. {OWN_CHOICE}"
        )
    recipe, *others = found
    _say(f"Found {recipe.found}.")
    if recipe.slow:
        raise InputError("They take too long to run in rounds. `benchwarden init` writes a workflow for the App.")
    with advising():
        recipe = recipe.ask() if recipe.ask else recipe
    for line in (*recipe.guesses, *(f"Not measured: {other.found}." for other in others[:5])):
        _say(line)
    return recipe


@contextmanager
def advising() -> Iterator[None]:
    """Add the next step to the failure of a command that the user didn't type."""
    try:
        yield
    except InputError as error:
        error.args = (f"{error}\n{OWN_CHOICE}",)
        raise


def _say(line: str) -> None:
    click.echo(visible(line), err=True)
