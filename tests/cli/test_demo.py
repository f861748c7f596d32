import os
import re
import signal
import subprocess
import sys
from urllib.request import urlopen

import pytest


@pytest.mark.slow
def test_the_demo_catches_a_real_slowdown_shows_its_dashboard_and_leaves_only_its_pages(folder):
    (folder / "tmp").mkdir()
    # The user's own settings must not reach the demo's server.
    environment = os.environ | {
        "TMPDIR": str(folder / "tmp"),
        "REDIS_URL": "unix:///nowhere",
        "BENCHWARDEN_PROCESSES": "x",
    }
    command, pipe = [sys.executable, "-m", "bot", "demo", "--keep-running"], subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=pipe, stderr=pipe, text=True) as demo:
        try:
            told = []
            for line in demo.stderr:
                told.append(line)
                if "Ctrl-C" in line:
                    break
            assert "Ctrl-C" in told[-1], "".join(told)
            with urlopen(re.search(r"http://127\.0\.0\.1:\d+/", told[-1])[0]) as front:
                assert "1 open regression" in front.read().decode()
        finally:
            demo.send_signal(signal.SIGINT)
        output, errors = demo.communicate()

    assert demo.returncode == 0, errors
    for words in "unique_words", "slower", "failure", "accepted", "Issue:":
        assert words in output
    for page in "report.html", "history.html":
        assert "unique_words" in (folder / "benchwarden-demo" / page).read_text()
    assert not list((folder / "tmp").iterdir())
