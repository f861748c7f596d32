import os
import resource
import sys
from pathlib import Path

import pytest

from bot.measure.process.launcher import Command, Launcher, run_together
from bot.model import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="adopts orphans and pins cores")

BURN = f"{sys.executable} -I -S -c 'import time\nwhile time.process_time() < 0.1: pass'"


def shell(script):
    return Command(["sh", "-c", script], os.environ, "The command")


@pytest.fixture
def launcher(tmp_path):
    with Launcher(tmp_path, log=tmp_path / "log", timeout=60) as launcher:
        yield launcher


def is_alive(pid_file):
    return Path("/proc", pid_file.read_text().strip()).exists()


def test_cpu_time_includes_children_and_leaves_out_sleep(launcher):
    usage = launcher.run(shell(f"{BURN}; sleep 0.2"))
    assert usage.cpu >= 0.1
    assert usage.wall - usage.cpu > 0.15


def test_cpu_time_includes_an_orphan(launcher):
    assert launcher.run(shell(f"mkfifo done; ( ({BURN}; echo > done) & ); read -r _ < done")).cpu >= 0.1


def test_peak_memory_is_the_commands_own(launcher):
    assert launcher.run(shell(f"{sys.executable} -I -S -c 'b\"x\" * 60_000_000'")).memory > 60e6
    assert launcher.run(shell("true")).memory < 6e6  # not the last command's, nor that of the Python that started it


def test_a_daemon_ends_with_its_command(launcher, tmp_path):
    launcher.run(shell("setsid sleep 600 & echo $! > pid"))
    assert not is_alive(tmp_path / "pid")


def test_a_time_out_ends_even_a_command_that_ignores_sigterm(tmp_path):
    with Launcher(tmp_path, log=tmp_path / "log", timeout=0.5) as launcher:
        with pytest.raises(InputError, match=r"stopped after 0\.5 s.*--timeout"):
            launcher.run(shell("trap '' TERM; echo $$ > pid; exec sleep 600"))
        assert not is_alive(tmp_path / "pid")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (r"printf '\033[31mbroken\033[0m'; exit 3", r"exit status 3\.\nIts output ended with:\nbroken$"),
        ("kill -KILL $$", r"killed by signal 9 .* printed nothing"),
        ("target/release/program", "not found.*--setup"),
        ("read -r line", "exit status 1"),  # stdin is empty, so a prompt can't hang
    ],
)
def test_a_failure_is_explained(launcher, script, message):
    with pytest.raises(InputError, match=message):
        launcher.run(shell(script))


def test_a_duet_runs_both_at_once_on_one_core(launcher, tmp_path):
    os.mkfifo(tmp_path / "meeting")  # opens only when both are there
    cores = "grep Cpus_allowed_list /proc/self/status"
    with Launcher(tmp_path, log=tmp_path / "other", timeout=60) as other:
        run_together([(launcher, shell(f"{cores}; echo > meeting")), (other, shell(f"{cores}; read -r _ < meeting"))])
    for log in ("log", "other"):
        assert (tmp_path / log).read_text().split()[1] == str(max(os.sched_getaffinity(0)))

    launcher.run(shell(f"{sys.executable} -I -S -c 'import os; print(os.sched_getaffinity(0))'"))
    assert (tmp_path / "log").read_text().strip() == str(os.sched_getaffinity(0))


def test_endless_output_takes_little_room_and_its_end_is_kept(launcher, tmp_path):
    with pytest.raises(InputError, match=r"the end$"):
        launcher.run(shell("yes | head -c 70000000; sleep 0.3; echo the end; false"))
    assert (tmp_path / "log").stat().st_size < 10_000_000


def test_a_full_disk_is_named(launcher):
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, limit[1]))
    try:
        with pytest.raises(InputError, match=r"temporary folder can't be written to.*TMPDIR"):
            launcher.run(shell("false"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
