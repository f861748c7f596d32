"""Commits and files."""

import base64
import difflib
import hashlib
from collections.abc import Mapping

from bot.demo.github.git import BareRepository, Commit, as_bytes
from bot.demo.github.payloads import Json
from bot.demo.github.payloads.accounts import api_url, html_url, user
from bot.demo.github.site import iso

_LARGEST_INLINE_FILE = 1024 * 1024


def _pointer(repo: BareRepository, sha: str) -> Json:
    return {"sha": sha, "url": f"{api_url(repo)}/commits/{sha}", "html_url": f"{html_url(repo)}/commit/{sha}"}


def _signatures(made: Commit) -> Json:
    person = {"name": made.author, "email": f"{made.author}@example.com", "date": iso(made.date)}
    return {"author": person, "committer": person}


def _tree(sha: str) -> str:
    return sha[::-1]


def tag(repo: BareRepository, name: str) -> Json:
    sha = repo.tags[name]
    archives = {f"{kind}_url": f"{api_url(repo)}/{kind}/refs/tags/{name}" for kind in ("zipball", "tarball")}
    return {"name": name, "node_id": name, "commit": {"sha": sha, "url": f"{api_url(repo)}/commits/{sha}"}, **archives}


def commit(repo: BareRepository, sha: str) -> Json:
    made, pointer = repo.commits[sha], _pointer(repo, sha)
    author = user(repo.site, made.author)
    tree = {"sha": _tree(sha), "url": f"{api_url(repo)}/git/trees/{_tree(sha)}"}
    return {
        **pointer,
        "node_id": f"C_{sha}",
        "parents": [_pointer(repo, parent) for parent in made.parents],
        "commit": {
            **_signatures(made),
            "message": made.message,
            "tree": tree,
            "url": pointer["url"],
            "comment_count": 0,
        },
        "author": author,
        "committer": author,
        "comments_url": f"{pointer['url']}/comments",
    }


def simple_commit(repo: BareRepository, sha: str) -> Json:
    made = repo.commits[sha]
    return {**_signatures(made), "id": sha, "tree_id": _tree(sha), "message": made.message, "timestamp": iso(made.date)}


def file(repo: BareRepository, path: str, content: bytes) -> Json:
    url = f"{api_url(repo)}/contents/{path}"
    inline = len(content) <= _LARGEST_INLINE_FILE
    return {
        **dict.fromkeys(["git_url", "html_url", "download_url"]),
        "type": "file",
        "name": path.rpartition("/")[2],
        "path": path,
        "sha": hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest(),
        "size": len(content),
        "encoding": "base64" if inline else "none",
        "content": base64.encodebytes(content).decode() if inline else "",
        "url": url,
        "_links": {"self": url, "git": None, "html": None},
    }


def folder(repo: BareRepository, path: str, files: Mapping[str, bytes]) -> list[Json]:
    """What lies directly in it, without any content. `files` has all that lie below it."""
    entries = {}
    for each, content in files.items():
        name, below, _ = each.removeprefix(f"{path}/").partition("/")
        entry = file(repo, f"{path}/{name}", b"" if below else content) | {"type": "dir" if below else "file"}
        entries[name] = {key: value for key, value in entry.items() if key not in ("content", "encoding")}
    return list(entries.values())


def changed_files(repo: BareRepository, base: str, head: str) -> list[Json]:
    before, after = repo.commits[base].files, repo.commits[head].files
    entries = []
    for path in sorted(path for path in {*before, *after} if before.get(path) != after.get(path)):
        old, new = (as_bytes(files.get(path, "")).decode(errors="replace").splitlines() for files in (before, after))
        lines = list(difflib.unified_diff(old, new, lineterm=""))[2:]
        added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
        entry = {
            "sha": _tree(head),
            "filename": path,
            "status": "added" if path not in before else "modified" if path in after else "removed",
            "additions": added,
            "deletions": removed,
            "changes": added + removed,
            "blob_url": f"{html_url(repo)}/blob/{head}/{path}",
            "raw_url": f"{html_url(repo)}/raw/{head}/{path}",
            "contents_url": f"{api_url(repo)}/contents/{path}?ref={head}",
            "patch": "\n".join(lines),
        }
        entries.append(entry)
    return entries
