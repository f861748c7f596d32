"""What a step can tell its runner: annotations, outputs and the job summary."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeAlias

import click

from bot.model import InputError

Level: TypeAlias = Literal["notice", "warning", "error"]

# The token, if the workflow gives it to the whole job, and the files with which a step can affect later steps.
_HIDDEN = re.compile(r"(GITHUB|GH|ACTIONS_\w+)_TOKEN|GITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)")


@contextmanager
def hidden_from_commands() -> Iterator[None]:
    """Hide from the measured code the variables that it must not use."""
    hidden = {name: os.environ.pop(name) for name in list(filter(_HIDDEN.fullmatch, os.environ))}
    try:
        yield
    finally:
        os.environ.update(hidden)


def annotate(level: Level, message: str, *, title: str = "Benchwarden", **place: object) -> None:
    """Show a message in the log and on the run's page. With a `file` and a `line`, it is also shown in the diff."""
    properties = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in {"title": title, **place}.items()
    )
    click.echo(f"::{level} {properties}::{_escaped(message)}")


def _escaped(text: str) -> str:
    """Text that stays inside its workflow command."""
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def set_outputs(**values: object) -> None:
    """Each value must be one line."""
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in values.items()))


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"\n{markdown}")


def _append(variable: str, text: str) -> None:
    if not (path := os.environ.get(variable)):
        return
    try:
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"The file that {variable} names can't be written: {error.strerror}.") from None
