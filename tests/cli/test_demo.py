import os
import subprocess
import sys


def test_the_demo_catches_a_real_slowdown_and_leaves_only_its_pages(folder):
    (folder / "tmp").mkdir()
    # The user's own settings must not reach the demo's server.
    environment = os.environ | {
        "TMPDIR": str(folder / "tmp"),
        "REDIS_URL": "unix:///nowhere",
        "BENCHWARDEN_PROCESSES": "x",
    }
    done = subprocess.run(
        [sys.executable, "-m", "bot", "demo"], cwd=folder, env=environment, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    for words in "unique_words", "slower", "failure", "accepted", "Issue:":
        assert words in done.stdout
    assert "unique_words" in (folder / "benchwarden-demo" / "report.html").read_text()
    assert not list((folder / "tmp").iterdir())
