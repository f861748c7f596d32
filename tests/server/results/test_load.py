from datetime import UTC, datetime

from bot.server.results.load import load_past
from bot.server.store import Store
from bot.server.store.records import Batch, Upload


async def test_however_large_a_matrix_is_each_suite_gets_all_its_runs(story):
    suites, now, measured = [f"bench/bench-{job}" for job in range(12)], datetime.now(UTC), {}
    async with story.redis() as redis:
        store = Store(redis).repository(story.repo.id)
        for age in range(21):
            uploads = [Upload(id=f"{age}{suite}", artifact="bench", suite=suite, benchmarks=5000) for suite in suites]
            for upload in uploads:
                await store.save_results(upload.id, b"samples", b"levels")
            batch = Batch(
                run=age, workflow="bench", event="push", branch="main", commit="", created=now, uploads=uploads
            )
            measured[str(age)] = [batch]
        past = await load_past(store, measured, runs=20, samples=True)
    assert [*past.values()] == [{suite: [blob] for suite in suites} for blob in [b"samples", *19 * [b"levels"]]]
