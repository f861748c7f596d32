"""The REST API, one module an area. Handlers never wait, so each call is atomic."""

from bot.demo.github.calls import Route
from bot.demo.github.routes import actions, apps, checks, code, issues, pulls

# `code` is last, since a ref may hold slashes and `commits/{ref*}` would swallow the longer paths.
ROUTES = [*apps.routes, *actions.routes, *checks.routes, *issues.routes, *pulls.routes, *code.routes]


def find(method: str, path: str) -> tuple[Route | None, dict[str, str]]:
    for route in ROUTES:
        if match := route.pattern.fullmatch(f"{method} {path}"):
            return route, {name: value for name, value in match.groupdict().items() if value is not None}
    return None, {}
