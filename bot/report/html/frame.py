"""What surrounds every page that the server draws, and the addresses by which those pages link to each other."""

from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import quote, urlencode

from bot.model import Identity


@dataclass(frozen=True)
class PageFrame:
    """Give it to a template as `frame`. Without one, a page stands alone and links to nothing of the server's."""

    root: str = ""  # the public address's own path, where a proxy serves us below one
    repository: str | None = None  # OWNER/REPO, if the page belongs to one
    user: str | None = None  # who is signed in
    sign_in: str | None = None  # None where sign-in is off, or while the visitor's session can't be read
    sign_out: str | None = None  # takes a POST
    secret: str | None = None  # "/pages/TOKEN", where the visitor came by that link and may see only what is below it

    def link(self, below: str = "", **query: object) -> str:
        """The repository's page, or one below it."""
        return self.root + with_query((self.secret or repository_path(self.repository or "")) + below, **query)

    def benchmark(self, identity: Identity, **query: object) -> str:
        return self.link(f"/benchmarks/{benchmark_id(identity)}", **query)


def repository_path(full_name: str, below: str = "", **query: object) -> str:
    """Empty parts of `query` are left out."""
    return with_query(f"/repos/{quote(full_name)}{below}", **query)


def with_query(path: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def benchmark_id(identity: Identity) -> str:
    """Short, however long the name is. Its first part leaves the suite out, so a link outlives a renamed workflow."""
    suite, name, metric = identity
    return f"{_digest(f'{len(name)} {name}{metric}')[:12]}-{suite_id(suite)}"


def suite_id(suite: str) -> str:
    return _digest(suite)[:6]


def _digest(text: str) -> str:
    return sha256(text.encode(errors="backslashreplace")).hexdigest()
