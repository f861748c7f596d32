"""The project's one Jinja2 environment, and the content-security policy that fits what `base.html` inlines."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from bot.report.html.charts.axis import has_room
from bot.report.words import figures, limits, other_benchmarks, overall, wording

_environment = Environment(
    loader=PackageLoader("bot", "templates"),
    autoescape=select_autoescape(disabled_extensions=("md", "txt", "yml"), default=True),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(name: str, /, **values: object) -> str:
    return _environment.get_template(name).render(values)


@cache
def _source(name: str) -> str:
    return f"'sha256-{b64encode(sha256(render(name).encode()).digest()).decode()}'"


def content_security_policy(*, form_action: str = "'none'", fetches: bool = False) -> str:
    """Allow only the one style and the one script of `base.html`. With `fetches`, it may ask us for more."""
    return (
        f"default-src 'none'; style-src {_source('style.css')}; script-src {_source('script.js')}; "
        f"base-uri 'none'; form-action {form_action}"
    ) + ("; connect-src 'self'" if fetches else "")


def _text(text: str, most: int = 200) -> str:
    """Untrusted text, shortened and with invisible characters escaped."""
    return figures.visible(figures.clip(text, most))


def _prose(text: str, most: int = 1000) -> Markup:
    """A sentence that the comment has too. What it puts in backticks is code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(_text(text, most)))))


def _label(item: wording.Named, suites: bool, metrics: bool, name: str | None = None) -> Markup:
    """A benchmark's name, with its suite and metric if the page has several. `name` is one that is short already."""
    label = str(escape(_text(item.name) if name is None else figures.visible(name)))
    if len(item.name) > 28:  # let a long name wrap after a part of its path, and not inside a word
        label = label.replace("::", "::<wbr>").replace("/", "/<wbr>")
    metric = item.metric if metrics and item.metric not in ("time", item.name) else ""
    remarks = " · ".join(filter(None, [item.suite if suites else "", metric]))
    return Markup(f"<bdi>{label}</bdi>" + (f" <small>{escape(_text(remarks))}</small>" if remarks else ""))


_environment.filters.update(text=_text, prose=_prose, label=_label)
_environment.globals.update(
    has_room=has_room,
    content_security_policy=content_security_policy,
    figures=figures,
    limits=limits,
    others=other_benchmarks,
    overall=overall,
    wording=wording,
)
