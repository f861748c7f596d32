"""A benchmark's name, and what must not be in it: things that differ between runners, and secrets."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from bot.formats import limits

# Where GitHub's runners check a repository out: .../work/REPO/REPO/, and its forms in containers and on Windows.
_WORKSPACE = r"""(?<![^\s'"=\[(])(?:[A-Z]:)?(?:[/\\][\w.-]+){0,8}?[/\\](?:work|_work|__w|a)[/\\]([\w.-]+)[/\\]\1[/\\]"""
_PASSWORD = r"(://[^/:@\s]{0,200}:)[^/@\s]{1,200}@"
_SECRET = r"(?i)((?:password|passwd|pwd|secret|token|api[-_]?key|[?&]key|signature)=)[^&;,\s#]+"


class Name(NamedTuple):
    """A benchmark's name, which others in the file may have too."""

    plain: str
    qualifier: str = ""  # what would set it apart, such as its job or program
    shown: str = ""  # by default the plain name, or `plain [qualifier]` if others share that


def labels(names: Iterable[Name]) -> dict[Name, str]:
    """What to show for each name."""
    distinct = set(names)
    uses = Counter(name.plain for name in distinct)
    return {
        name: name.shown or (f"{name.plain} [{name.qualifier or 'default'}]" if uses[name.plain] > 1 else name.plain)
        for name in distinct
    }


def portable(name: str) -> str:
    return re.sub(_WORKSPACE, "", name) if name.count("/") + name.count("\\") > 3 else name


def minor_version(version: str) -> str:
    """`3.12.4` is `3.12`. Runners update the rest on their own."""
    return ".".join(version.split(".")[:2])


def page_of(url: str) -> str:
    """The path and the query. Base and head are often served from different ports or preview hosts."""
    address = urlsplit(url)
    return without_secrets(address._replace(scheme="", netloc="", path=address.path or "/").geturl())


def without_secrets(address: str) -> str:
    """Names are shown in comments, and URLs and connection strings can hold credentials."""
    limits.check(len(address), limits.NAME_CHARACTERS, "characters in one name")
    return re.sub(_SECRET, r"\1***", re.sub(_PASSWORD, r"\1***@", address))
