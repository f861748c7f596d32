from datetime import UTC, datetime

from bot import Run
from bot.model.incident import Step
from bot.server.jobs.exporting import export
from bot.server.results.read import reading_of
from bot.server.store import Store
from bot.server.store.records import Batch, Branch, Upload
from tests.timelines import SUITE, alert, incident, sha


async def test_each_step_is_regressed_at_its_commit_and_a_drift_at_none(story):
    again = Step(first=sha(5), last_good=sha(4), confirmed=sha(7), unmeasured=0)
    incidents = [
        incident(1, alert("twice", steps={sha(3): 0.2, sha(7): 0.1}), alert("once"), further=[again]),
        incident(2, alert("crept", kind="drift", first=sha(2), last=sha(6)), kind="drift"),
    ]
    reading = reading_of(Run.from_samples({name: [1] for name in ("twice", "once", "crept")}))
    async with story.redis() as redis:
        store = Store(redis).repository(story.repo.id)
        for place in range(8):
            uploads = [Upload(id=str(place), artifact="results", suite=SUITE)]
            about = {"workflow": "bench", "event": "push", "branch": "main", "created": datetime.now(UTC)}
            await store.save_results(str(place), reading.samples, reading.levels)
            await store.add_batch(Batch(run=place, commit=sha(place), uploads=uploads, **about))
        await store.save_branch(Branch(name="main", line=list(map(sha, range(8))), incidents=incidents))
        rows = [row async for job in export(store, branches=[], per_job=True) for row in job]
    assert [(row[0], row[3]) for row in rows if row[-1]] == [("twice", sha(1)), ("once", sha(1)), ("twice", sha(5))]
