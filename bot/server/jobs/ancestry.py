"""Puts commits in order by following first parents. Dates and the order of webhooks are not reliable for that."""

from collections.abc import Collection, Sequence

from bot.github import RepositoryAPI

MAX_COMMITS = 5000


async def ancestors(github: RepositoryAPI, ref: str, known: Sequence[str], *, pages: int) -> list[str]:
    """`ref` and its first parents, oldest first. Once a commit of `known` is reached, the rest comes from there."""
    position = {sha: index for index, sha in enumerate(known)}
    walked: list[str] = []
    following: str | None = ref
    for _ in range(pages):
        if following is None or following in position:
            break
        page, following = await github.first_parents(following)
        for sha in page:
            if sha in position:
                following = sha
                break
            walked.append(sha)
    joined = known[: position[following] + 1] if following in position else []
    return [*joined, *reversed(walked)]


async def extended(github: RepositoryAPI, line: Sequence[str], wanted: Collection[str], *, pages: int) -> list[str]:
    """The line, traced further back until it holds every `wanted` commit."""
    longer = list(line)
    for _ in range(pages):
        if not longer or len(longer) >= MAX_COMMITS or set(wanted) <= set(longer):
            break
        page, following = await github.first_parents(longer[0])
        longer[:1] = [following, *reversed(page)] if following else reversed(page)
        if following is None:
            break
    return longer
