"""The whole way, on what pytest-benchmark measures here and now."""

import asyncio
import sys

from tests.story import check, report

SUITE = """
def test_sum(benchmark):
    benchmark.pedantic(sum, args=(range({size}),), rounds=30, warmup_rounds=5)
"""


async def measured(folder, size):
    (folder / "test_speed.py").write_text(SUITE.format(size=size))
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "benchmark", "--benchmark-json=out.json"]
    command.append("--benchmark-timer=time.process_time")  # or the other tests' load is measured too
    process = await asyncio.create_subprocess_exec(*command, cwd=folder, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    assert await process.wait() == 0
    return {"benchmark-results": {"out.json": (folder / "out.json").read_bytes()}}


async def test_a_real_slowdown_is_reported(story, tmp_path):
    await story.announce(story.repo.run(artifacts=await measured(tmp_path, 5_000)))
    pull = story.repo.open_pull("slower")
    await story.announce(story.repo.run(pull, artifacts=await measured(tmp_path, 100_000)))
    assert check(pull).conclusion == "failure", report(pull)
    assert "`test_speed.py::test_sum`" in report(pull).partition("<details>")[0]
