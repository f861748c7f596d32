"""From a branch, a tag or a hash, as someone typed it, to a measured commit. Only the store is asked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote

from bot.report.words.figures import plural
from bot.server.store import RepositoryStore
from bot.server.store.records import Batch, Branch

_HASH = re.compile(r"[0-9a-f]{4,40}", re.IGNORECASE)
_PAGE = re.compile(
    r"(?:https?://)?[\w.:-]+/[^/]+/[^/]+/(?:pull/\d+/)?(commits?|changes|tree|releases/tag)/([^?#]+?)/?(?:[?#].*)?"
)
_LONGEST = 255
_CHUNK = 100  # commits to look up at once


def name_in(typed: str) -> str:
    """The hash, tag or branch that somebody typed or pasted. The address of its page on GitHub will do."""
    typed = typed.strip().strip("`")
    if ("://" in typed or "." in typed.partition("/")[0]) and (page := _PAGE.fullmatch(typed)):
        return re.sub(r"\.(patch|diff)$", "", page[2]) if page[1] == "commit" else unquote(page[2])
    return typed


def is_hash(name: str) -> bool:
    return bool(_HASH.fullmatch(name))


class NotMeasured(Exception):
    """The name leads to no results. `instead` is a measured commit close to it."""

    def __init__(self, title: str, text: str, instead: str | None = None) -> None:
        super().__init__(text)
        self.title, self.text, self.instead = title, text, instead


@dataclass(frozen=True)
class Revision:
    """A commit that was measured, if only as the base of a paired run."""

    typed: str
    commit: str
    batches: Sequence[Batch]
    branch: str
    ancestors: Sequence[str]  # nearest first, starting with itself. Only those on a watched branch are known.

    @property
    def name(self) -> str:
        return self.commit[:7] if self.commit.startswith(self.typed.lower()) else self.typed


@dataclass(frozen=True)
class Revisions:
    store: RepositoryStore
    branches: Sequence[Branch]  # the watched ones, the default one first
    tags: Mapping[str, str]  # the commit of each
    policy: str | None  # the config's, as JSON
    runs: Sequence[tuple[str, str]]  # name and commit, for tags and for branches that are not watched

    @classmethod
    async def load(cls, store: RepositoryStore) -> Self:
        pushed = await store.tags_and_policy()
        return cls(store, await store.branches(), pushed.tags, pushed.policy, await store.named_runs())

    def recent_tags(self) -> list[str]:
        """The tags on a watched branch's stored commits, the latest first."""
        age = {commit: age for each in self.branches for age, commit in enumerate(reversed(each.line))}
        return sorted((tag for tag, commit in self.tags.items() if commit in age), key=lambda tag: age[self.tags[tag]])

    def names(self) -> list[str]:
        watched = [each.name for each in self.branches if each.line]
        return list(dict.fromkeys([*watched, *self.recent_tags(), *(name for name, _ in self.runs)]))

    async def find(self, typed: str) -> Revision:
        """A branch means its latest measured commit. Any other name must match a measured commit exactly."""
        commit, typed = await self.commit(typed), name_in(typed)
        branch = next((each for each in self.branches if each.has(commit)), None)
        ancestors = branch.line[: branch.line.index(commit) + 1][::-1] if branch and commit in branch.line else [commit]
        batches = (await self.store.batches([commit])).get(commit, [])
        if (branch and branch.is_base(commit)) or await self._first_measured([commit]):
            return Revision(typed, commit, batches, branch.name if branch else batches[-1].branch, ancestors)
        what = f"`{commit[:7]}`" if commit.startswith(typed.lower()) else f"`{typed}` (`{commit[:7]}`)"
        if branch and (nearest := await self._first_measured(ancestors)):
            text = (
                f"{what} has no results: its workflow was skipped, failed or is still running. The nearest earlier "
                f"commit with results is `{nearest[:7]}`, {plural(ancestors.index(nearest), 'commit')} back."
            )
            raise NotMeasured("That commit was not measured", text, nearest)
        raise await self._not_kept(what, commit, branch)

    async def commit(self, typed: str) -> str:
        """The commit that the name means, whether it was measured or not."""
        typed = name_in(typed)
        name = re.sub("^(refs/)?(heads|tags)/", "", typed) if typed not in self.tags else typed
        watched = next((each for each in self.branches if each.name == name), None)
        if name in self.tags and not (watched and "tags/" not in typed):
            return self.tags[name]
        if watched:
            if commit := await self._first_measured(watched.line[::-1]):
                return commit
            raise NotMeasured(
                "Nothing is measured yet", f"`{name}` has no results. Run the benchmarks on pushes to it."
            )
        if commit := next((commit for each, commit in self.runs if each == name), None):
            return commit
        if is_hash(typed) and (commit := self._by_hash(typed.lower())):
            return commit
        text = (
            f"`{typed[:_LONGEST]}` is no branch, tag or commit that Benchwarden has results for. Check the spelling, "
            "or give the commit's full hash. A new tag can take five minutes to be known. A pull request's commits "
            "are on its own page."
        )
        raise NotMeasured("That name is not known", text)

    def _by_hash(self, start: str) -> str | None:
        known = {*self.tags.values(), *(commit for _, commit in self.runs)}
        known.update(*(each.line for each in self.branches))
        known.update(*(suite.bases for each in self.branches for suite in each.suites or ()))
        found = [start] if len(start) == 40 else [commit for commit in known if commit.startswith(start)]
        if len(found) > 1:
            raise NotMeasured(
                "That hash is too short", f"{len(found):,} commits begin with `{start}`. Give more of it."
            )
        return found[0] if found else None

    async def _first_measured(self, commits: Sequence[str]) -> str | None:
        for start in range(0, len(commits), _CHUNK):
            for commit, batches in (await self.store.batches(commits[start : start + _CHUNK])).items():
                if any([await self.store.has_results(batch) for batch in batches if batch.results]):
                    return commit
        return None

    async def _not_kept(self, what: str, commit: str, branch: Branch | None) -> NotMeasured:
        on = branch or self.branches[0]
        oldest = await self._first_measured(on.line)
        offer = f" The oldest commit of `{on.name}` with results is `{oldest[:7]}`." if oldest else ""
        if branch:
            return NotMeasured(
                "That commit was not measured", f"{what} is from before the first results.{offer}", oldest
            )
        keeping = "`history` in the config sets how many commits of a watched branch are kept. Others last 30 days."
        # A branch's check is kept for longer than its results.
        if any(owner.startswith("branch") for owner in await self.store.checks(commit)):
            return NotMeasured("Its results are no longer kept", f"{what} was checked once. {keeping}{offer}", oldest)
        text = f"{what} was never measured on a branch, or its results are no longer kept. {keeping}{offer}"
        return NotMeasured("That commit has no results", text, oldest)
