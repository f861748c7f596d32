"""Notices that a workflow's file was renamed or deleted. GitHub sends no event for either."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.server.jobs.work import Work
from bot.server.store.records import Measured, Renames


@dataclass
class _Activity:
    positions: list[int] = field(default_factory=list)  # of the commits that it measured, oldest first
    artifacts: set[str] = field(default_factory=set)


async def follow_renames(work: Work, measured: Measured) -> Renames:
    """Find and store the renames in the default branch's batches, which are oldest first."""
    stored = await work.store.renames()
    active = _activity(measured)
    found: dict[str, str] = {}
    for old in sorted(active, key=lambda name: -active[name].positions[-1]):  # so that chains of renames resolve
        new = _successor(old, active)
        if new and (old in stored.workflows or not await _exists(work, old)):
            found[old] = found.get(new, new)
    # An acceptance may still use the old name after the last run under that name is deleted.
    outlived = {old: found.get(new, new) for old, new in stored.workflows.items() if old not in active}
    renames = Renames(workflows=outlived | found)
    if renames != stored:
        await work.store.save_renames(renames)
    return renames


async def was_deleted(work: Work, workflow: str, last_run: str, tip: str) -> bool:
    """Whether its file was deleted between those two commits."""
    return not await _exists(work, workflow, tip) and await _exists(work, workflow, last_run)


async def _exists(work: Work, workflow: str, ref: str | None = None) -> bool:
    paths = (f".github/workflows/{workflow}.{suffix}" for suffix in ("yml", "yaml"))
    return any([await work.github.file(path, ref) for path in paths])


def _activity(measured: Measured) -> dict[str, _Activity]:
    found: dict[str, _Activity] = {}
    for position, batches in enumerate(measured.values()):
        for batch in filter(lambda batch: batch.results, batches):
            activity = found.setdefault(batch.workflow, _Activity())
            activity.positions.append(position)
            activity.artifacts.update(upload.suite.partition("/")[2] for upload in batch.results)
    return found


def _successor(old: str, active: Mapping[str, _Activity]) -> str | None:
    """The one workflow that uploads the same artifacts, never ran beside it, and was the first to run after it."""
    first, last = active[old].positions[0], active[old].positions[-1]
    starts = {
        name: min(later)
        for name, other in active.items()
        if other.artifacts & active[old].artifacts
        and not any(first <= position <= last for position in other.positions)
        and (later := [position for position in other.positions if position > last])
    }
    nearest = [name for name, start in starts.items() if start == min(starts.values())]
    return nearest[0] if len(nearest) == 1 else None
