"""The REST API, one module an area. Handlers never wait, so each call is atomic."""

from bot.demo.github.routes import actions, apps, checks, code, issues

# `code` is last, since a ref may hold slashes and `commits/{ref*}` would also match the longer paths.
ROUTES = [*apps.routes, *actions.routes, *checks.routes, *issues.routes, *code.routes]
