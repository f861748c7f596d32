"""The `benchwarden` command. Each subcommand is the `command` of the module that has its name."""

import traceback
from importlib import import_module
from typing import Any

import click

from bot.cli import pipes
from bot.model import InputError
from bot.report.words.figures import visible

COMMANDS = {
    "backtest": "backtest",
    "action": "action",
    "bisect": "bisect",
    "compare": "compare",
    "demo": "demo",
    "doctor": "doctor",
    "erase": "erase",
    "export": "export",
    "import": "import_",
    "init": "init",
    "jobs": "jobs",
    "move-results": "move_results",
    "noise": "noise",
    "publish": "publish",
    "run": "run",
    "serve": "serve",
}


CRASHED = 3  # Python's own status would be 1, which means a regression


class BadInput(click.ClickException):
    exit_code = 2  # 1 means a regression


class LazyGroup(click.Group):
    """Imports a subcommand only when it is used, so that `compare` never loads the server's libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"bot.cli.{COMMANDS[cmd_name]}").command
        return command

    def main(self, *arguments: Any, **options: Any) -> Any:
        pipes.outlive_readers()  # click would exit with 1
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            # A message quotes names from the input. The bar keeps a line from starting with a CI runner's ::command.
            raise BadInput("\n  | ".join(map(visible, str(error).expandtabs(4).split("\n")))) from error
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(130)  # click's own status would be 1
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception:
            click.echo(f"{traceback.format_exc()}This is a fault in Benchwarden, so there is no verdict.", err=True)
            ctx.exit(CRASHED)


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="benchwarden")
def main() -> None:
    """Say whether a change made the benchmarks worse, and by how much.

    Exit status: 0 nothing regressed, 1 a regression, 2 bad usage or input, 3 a fault in Benchwarden.
    """
