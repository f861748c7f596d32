"""Lists every name that a user's program may rely on. It runs on the released code and on today's."""

import inspect
import json
from pathlib import Path
from types import SimpleNamespace

import click
from click.testing import CliRunner

import bot
from bot import cli, config
from bot.server import serve, settings, telemetry
from bot.server.web.setup import Setup

RUN_FOLDER = Path(__file__).parent / "data" / "run"


def public_names(job_handlers):
    """`job_handlers` has the function for each kind of job. A line also holds what a caller must pass."""
    return sorted({*_command(cli.main, "benchwarden"), *_server(), *_config(), *_json(), *_calls(job_handlers)})


def _command(command, path):
    yield f"command {path}"
    options = [each for each in command.params if isinstance(each, click.Option)]
    yield f"command {path} requires {[each.opts[0] for each in options if each.required]}"
    for option in options:
        for flag in option.opts:
            yield f"command {path} {flag}" + ("" if option.is_flag else " VALUE")
            yield from (f"command {path} {flag} {choice}" for choice in getattr(option.type, "choices", ()))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _command(command.get_command(context, name), f"{path} {name}")


def _server():
    for name, variable in settings.VARIABLES.items():
        yield f"setting {variable} = {settings.Settings.model_fields[name].default}"
    app = serve._routes("all", *[None] * (len(inspect.signature(serve._routes).parameters) - 1))
    app.add_routes(Setup(SimpleNamespace(), None).routes())
    for routes in getattr(serve, "DASHBOARD", ()):  # this also lists the released code
        app.add_routes(routes(None))
    yield from (f"route {route.method} {route.resource.canonical}" for route in app.router.routes())
    yield from (f"metric {each.name}" for each in telemetry.REGISTRY.collect() if each.name.startswith("benchwarden"))


def _config():
    for prefix, section in ("", config.Config), ("benchmarks[].", config.Override):
        yield from (f"config {prefix}{field.alias} = {field.default}" for field in section.model_fields.values())


def _json():
    def printed(*arguments):
        return json.loads(CliRunner().invoke(cli.main, [*map(str, arguments), "--format", "json"]).stdout)

    two_valued = bot.Run.from_samples({"shift": [0, 0, 1, 1] * 3}, unit="score")
    step = [bot.Run.from_samples({"parse": [level]}) for level in [1] * 20 + [2] * 3]
    yield from _keys(printed("compare", RUN_FOLDER), "json comparison")
    yield from _keys(bot.compare([two_valued], [two_valued]).to_dict(), "json comparison")
    yield from _keys(printed("noise", *sorted(RUN_FOLDER.glob("base-*"))), "json noise")
    yield from _keys(bot.track(step)[0].to_dict(), "json alert")


def _keys(value, path):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from _keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(inner, f"{path}[]")


def _calls(job_handlers):
    yield from (f"python {name}" for name in bot.__all__)
    for name in "Policy", "Rule", "compare", "load", "track":
        yield from _arguments(f"python {name}", inspect.signature(getattr(bot, name)).parameters.values())
    yield from _arguments("python Run.from_samples", inspect.signature(bot.Run.from_samples).parameters.values())
    for kind, handler in job_handlers.items():
        given = inspect.signature(handler).parameters.values()
        queued = [each for each in given if each.name not in ("work", "services", "job")]
        yield from _arguments(f"job {kind}", [each.replace(kind=each.KEYWORD_ONLY) for each in queued])


def _arguments(label, parameters):
    yield f"{label} requires {[each.name for each in parameters if each.default is each.empty]}"
    for position, each in enumerate(parameters):
        plain = isinstance(each.default, str | int | float | tuple)
        yield f"{label} takes {each.name}" + (f" = {each.default!r}" if plain else "")
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{label} takes {each.name} at position {position}"
