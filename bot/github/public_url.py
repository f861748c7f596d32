"""Whether GitHub can send webhooks and browsers to an address, as far as the address itself tells."""

import re
from ipaddress import ip_address

from yarl import URL

_HOST = re.compile(r"[\w-]{1,63}(?:\.[\w-]{1,63})*", re.ASCII)
_SCHEME = re.compile(r"ht+ps*[.;,]?")  # as a slip of the fingers leaves it where the host belongs
_INSIDE = ("local", "internal", "lan", "home", "corp", "arpa")


def flaw_in(public_url: str, github: URL) -> str | None:
    """Completes "GitHub can't reach ..., as". `github` is any address on that GitHub."""
    try:
        url = URL(public_url)
        host = (url.raw_host or "").rstrip(".")
    except ValueError:
        return "that is not an address"
    if _SCHEME.fullmatch(host) or re.search(r"//|[\s:]", url.path):
        return "its https:// is mistyped, or given twice"
    try:
        is_inside = not ip_address(host).is_global
    except ValueError:
        if not _HOST.fullmatch(host):
            return f"{host!r} is not a host's name"
        is_inside = "." not in host or host.rpartition(".")[2] in _INSIDE
    if re.search(r"/(setup|setup/done|webhook)$", url.path):
        return "that is one of the server's pages, not its address"
    in_the_cloud = f".{github.host}".endswith((".github.com", ".ghe.com"))
    return "it is known only inside your network" if is_inside and in_the_cloud else None
