"""The project's one Jinja2 environment, and the content-security policy that fits what `base.html` inlines."""

from base64 import b64encode
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from bot.report import figures, limits, overall, wording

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


def _source(name: str) -> str:
    return f"'sha256-{b64encode(sha256(render(name).encode()).digest()).decode()}'"


def content_security_policy(*, form_action: str = "'none'") -> str:
    """Allow the one style and the one script of `base.html`, and nothing else."""
    return (
        f"default-src 'none'; style-src {_source('style.css')}; script-src {_source('script.js')}; "
        f"base-uri 'none'; form-action {form_action}"
    )


def _text(text: str, most: int = 200) -> str:
    """A stranger's words, with nothing invisible in them. The middle goes first: names differ at their ends."""
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-most // 2 :]}"
    return figures.visible(text)


_environment.filters["text"] = _text
_environment.globals.update(
    content_security_policy=content_security_policy, figures=figures, limits=limits, overall=overall, wording=wording
)
