"""`benchwarden run` on real repositories. Most use a harness that reports a number kept in the commit."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from bot.cli import main
from bot.formats import limits, load_sides
from bot.measure.rounds.folder import claimed

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and pinning")

REPORT = 'echo "BenchmarkParse 1000 $(cat cost) ns/op" > {out}'
PYTHON_REPORT = "import sys, parsing; open(sys.argv[1], 'w').write(f'BenchmarkParse 1000 {parsing.COST} ns/op\\n')"
BURN = "import time\nwhile time.process_time() < float(open('cost').read()) / 2000: pass"


def git(*arguments):
    identity = ["-c", "user.name=author", "-c", "user.email=author@example.com"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout.strip()


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def commit(files):
    write(files)
    git("add", "--all")
    git("commit", "--message", "Change")
    return git("rev-parse", "HEAD")


def invoke(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def run(*arguments):
    return invoke("run", "--out", "../out", *arguments)


def two_rounds(*arguments):
    return run("--base", "main", "--rounds", 2, *arguments)


def manifest():
    return json.loads(Path("../out/manifest.json").read_text())


def costs(folder="../out"):
    sides = load_sides(Path(folder))
    return [round(runs[0].benchmarks[0].median * 1e9) for runs in (sides.base, sides.head)]


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    """On a branch that is 50% slower than main. Afterwards, no copy may be left."""
    for folder in ("project", "temporary"):
        (tmp_path / folder).mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    # Go would follow the next variable, and build its standard library anew for each test.
    monkeypatch.setenv("GOCACHE", os.environ.get("GOCACHE", str(Path.home() / ".cache/go-build")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("GITHUB_STEP_SUMMARY", "PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "GIT_DIR", "GIT_INDEX_FILE"):
        monkeypatch.delenv(name, raising=False)
    git("init", "--initial-branch", "main")
    commit({"cost": "100", "src/parsing/__init__.py": "COST = 100", ".gitignore": "build/\n.venv/\n"})
    git("switch", "--create", "slower")
    commit({"cost": "150", "src/parsing/__init__.py": "COST = 150"})
    yield tmp_path / "project"
    assert not list((tmp_path / "temporary").iterdir())


@pytest.fixture
def briefly(monkeypatch):
    """For a harness whose times are exact, or don't matter."""
    for name, seconds in {"SCREEN": 0.004, "FOCUS": (0.004, 0.004), "ORDINARY": (0.01, 0.01)}.items():
        monkeypatch.setattr(f"bot.measure.rounds.turns.{name}", seconds)
    monkeypatch.setattr("bot.measure.rounds.suite.START_UP_SHARE", 1000)


def test_a_second_run_cannot_mix_its_rounds_in(repository):
    with claimed(repository.parent / "out"):
        refused = two_rounds("--", REPORT)
    assert refused.exit_code == 2
    assert "Another run is writing to" in refused.stderr
    assert two_rounds("--", REPORT).exit_code == 1


@pytest.mark.parametrize("option", ["--calibrate", "--rounds=2"])
def test_a_budget_that_would_be_ignored_is_refused(option):
    assert "--budget is for going on until decided" in run(option, "--budget=1", "--", REPORT).stderr


def test_a_script_with_no_space_goes_to_the_shell_and_its_output_is_quoted_once():
    result = two_rounds("--", "cat<cost;false")
    assert result.stderr.splitlines()[-1] in ("  | 100", "  | 150")


def test_a_regression_is_reported_and_compare_repeats_it(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    write({"../summary": "An earlier step"})
    result = run("--base", "main", "--", REPORT)

    assert result.exit_code == 1
    assert "50% slower" in result.stdout
    assert "Finished after 10 rounds" in result.stderr
    assert invoke("compare", "../out").stdout == result.stdout
    assert (manifest()["base"], manifest()["head"]) == (git("rev-parse", "main"), git("rev-parse", "slower"))
    assert manifest()["cpu"]
    assert Path("../summary").read_text().startswith("An earlier step\n###")
    assert "50% slower" in Path("../summary").read_text()


def test_the_config_applies_and_options_override_it():
    write({"../config.yml": "min-change: 60%\n"})
    options = ["--base", "main", "--rounds", 10, "--config", "../config.yml"]
    assert run(*options, "--", REPORT).exit_code == 0
    assert run(*options, "--min-change", "10%", "--", REPORT).exit_code == 1


def test_the_suggested_compare_command_carries_the_thresholds():
    result = run("--base", "main", "--rounds", 10, "--min-change", "60%", "--", REPORT)
    repeated = invoke(*result.stderr.partition("For every figure: benchwarden")[2].split())
    assert result.exit_code == repeated.exit_code == 0
    assert invoke("compare", "../out").exit_code == 1


def test_each_side_is_set_up_once_and_goes_first_in_turn(tmp_path):
    note = f'echo "$(cat cost)" >> {tmp_path}/order'
    run("--base", "main", "--rounds", 4, "--setup", note, "--", f"{note}; {REPORT}")
    setup = warm_up = ["100", "150"]
    assert (tmp_path / "order").read_text().split() == setup + warm_up + ["100", "150", "150", "100"] * 2


def test_the_budget_ends_a_measurement_on_an_even_round():
    result = run("--base", "main", "--budget", 0.0001, "--", REPORT)
    assert "limit of time" in result.stderr
    assert len(load_sides(Path("../out")).base) == 2


@pytest.mark.parametrize("limit", ["RESULTS", "SAMPLES"])
def test_rounds_end_while_the_folder_can_still_be_read(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 20)
    result = run("--base", "main", "--rounds", 100, "--", REPORT)
    assert "limit of size" in result.stderr
    assert "50% slower" in result.stdout


def test_head_is_the_working_tree_which_stays_as_it_was(repository):
    write({"cost": "170", "untracked": "", "build/ignored": ""})
    before = snapshot()
    vandal = f"test ! -e build; git rm -qf .gitignore; git tag -f mark; touch {repository}/made"
    result = two_rounds("--setup", vandal, "--", REPORT)
    assert costs() == [100, 170]
    assert "uncommitted changes" in result.stdout
    assert snapshot() == before


def test_a_named_head_leaves_out_uncommitted_changes():
    write({"cost": "170"})
    two_rounds("--head", "slower", "--", REPORT)
    assert costs() == [100, 150]


def test_a_setup_can_give_base_the_benchmarks_of_head():
    head = commit({"bench.sh": REPORT.replace("{out}", "$1")})
    two_rounds("--setup", f"git checkout {head} -- bench.sh", "--", "sh", "bench.sh", "{out}.txt")
    assert costs() == [100, 150]


def test_the_command_runs_in_the_current_folder(monkeypatch):
    monkeypatch.chdir("src")
    two_rounds("--", REPORT.replace("cost", "../cost"))
    assert costs() == [100, 150]


def test_a_link_into_the_working_tree_leads_into_the_copy(repository):
    Path("link").symlink_to(repository / "cost")
    first = commit({})
    commit({"cost": "200"})
    run("--base", first, "--rounds", 2, "--", REPORT.replace("cost", "link"))
    assert costs() == [150, 200]


def test_each_side_has_its_own_commit_of_a_submodule(repository):
    git("-c", "protocol.file.allow=always", "submodule", "add", str(repository), "library")
    git("-C", "library", "checkout", "origin/main")
    first = commit({})
    git("-C", "library", "checkout", "origin/slower")
    run("--base", first, "--rounds", 2, "--", REPORT.replace("cost", "library/cost"))
    assert costs() == [100, 150]


def test_results_replace_earlier_ones_and_are_no_part_of_head():
    for rounds in (3, 2):
        result = invoke("run", "--base", "main", "--rounds", rounds, "--out", "out", "--", f"test ! -e out; {REPORT}")
        assert len(load_sides(Path("out")).base) == rounds
        assert "uncommitted" not in result.output
    assert invoke("run", "--base", "main", "--out", "out", "--setup", "false", "--", REPORT).exit_code == 2
    assert costs("out") == [100, 150]


@pytest.mark.parametrize("name", ["notes.txt", "base-1.json", "manifest.json"])
def test_a_folder_of_other_files_is_refused(name):
    write({f"../out/{name}": "{}"})
    assert "holds other files" in two_rounds("--", REPORT).stderr
    assert Path("../out", name).read_text() == "{}"


def test_a_shallow_clone_gets_the_fix_and_then_takes_the_first_parent(repository, monkeypatch):
    base = git("rev-parse", "main")
    git("switch", "main")
    git("merge", "--no-ff", "slower", "--message", "Merge")
    git("clone", "--depth", "1", f"file://{repository}", "../shallow")
    monkeypatch.chdir("../shallow")
    assert "fetch-depth: 0" in run("--base", "HEAD~1", "--", REPORT).stderr
    advice = run("--", REPORT).stderr
    assert "fetch-depth: 2" in advice

    git(*advice.split("`")[-2].split()[1:])
    run("--rounds", 2, "--", REPORT)
    assert manifest()["base"] == base
    assert costs() == [100, 150]


def test_in_a_queue_that_rebases_the_base_is_the_one_that_the_event_names(monkeypatch):
    group = {"base_sha": git("rev-parse", "main"), "head_sha": commit({"notes": "a second commit"})}
    write({"../event.json": json.dumps({"merge_group": group})})
    monkeypatch.setenv("GITHUB_EVENT_NAME", "merge_group")
    monkeypatch.setenv("GITHUB_EVENT_PATH", "../event.json")
    run("--rounds", 2, "--", REPORT)
    assert costs() == [100, 150]
    assert "Say what to compare with" in run("--head", "HEAD~1", "--", REPORT).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "No benchmarks for pytest"),
        (["--base", "mian", "--", "true"], "'mian' is not a commit"),
        (["--base", "main", "--calibrate", "--", "true"], "against itself"),
        (["--base", "main", "--timeout", "nan", "--", "true"], "above zero"),
        (["--base", "main", "--setup", "echo no compiler; false", "--", "true"], "no compiler"),
        (["--base", "main", "--", "grep", "100", "cost"], "command on head failed"),
        (["--base", "main", "--", "true", "{out}"], "wrote nothing to {out}"),
        (["--base", "main", "--", "echo hello > {out}"], "can't be used"),
        (["--base", "main", "--out", "cost/out", "--", "true"], "Not a directory"),
    ],
)
def test_a_mistake_is_explained(arguments, message):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_duet_is_refused_where_there_is_no_pinning(monkeypatch):
    monkeypatch.delattr(os, "sched_setaffinity", raising=False)
    assert "only Linux" in two_rounds("--mode", "duet", "--", "true").stderr
    two_rounds("--", "true")
    assert manifest()["mode"] == "alternate"


def test_calibration_prints_the_floor_of_a_commit_against_itself(tmp_path):
    count = f"echo >> {tmp_path}/count; n=$(wc -l < {tmp_path}/count)"
    result = invoke(
        "run", "--calibrate", "--", f'{count}; echo "BenchmarkParse 1 $((100 + n * n % 7)) ns/op" > {{out}}'
    )
    (row,) = (line for line in result.stdout.splitlines() if "Parse" in line)
    assert result.exit_code == 0
    assert 0.3 < float(row.split("%")[0]) < 3  # below the minimum change, which is no property of the machine


@linux
def test_a_busy_command_gets_a_duet_that_counts_its_cpu_time():
    write({"cost": "200"})
    two_rounds("--", sys.executable, "-I", "-S", "-c", BURN)
    sides = load_sides(Path("../out"))
    assert manifest()["mode"] == "duet"
    assert [benchmark.metric for benchmark in sides.base[0].benchmarks] == ["time", "cpu", "memory"]
    assert 0.05 <= sides.base[0].benchmarks[1].median < 0.1 <= sides.head[0].benchmarks[1].median


@linux
def test_a_duet_sees_a_new_sleep():
    two_rounds("--mode", "duet", "--", f'{sys.executable} -I -S -c "{BURN}"; if grep 150 cost; then sleep 0.3; fi')
    time, cpu, _ = (each.median for each in load_sides(Path("../out")).head[0].benchmarks)
    assert time - cpu > 0.2


def test_a_branch_is_compared_where_head_left_it_and_a_commit_exactly():
    git("switch", "main")
    commit({"cost": "50"})
    git("switch", "slower")
    assert "where head left main" in two_rounds("--", REPORT).stdout
    assert costs() == [100, 150]
    run("--base", "main^0", "--rounds", 2, "--", REPORT)
    assert costs() == [50, 150]


def test_a_setup_may_link_to_a_folder_that_git_ignores(repository):
    write({"build/data": ""})
    two_rounds("--setup", f"ln -s {repository}/build .", "--", f"cat build/data; {REPORT}")
    assert costs() == [100, 150]


@pytest.mark.parametrize("fetched", [True, False])
def test_git_lfs_files_are_filled_from_the_objects_that_are_there(fetched):
    digest = hashlib.sha256(b"777").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 3\n"
    base = commit({".gitattributes": "*.dat filter=lfs", "cost.dat": pointer})
    if fetched:
        write({f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}": "777"})
    else:
        assert run("--base", base, "--rounds", 2, "--", REPORT).exit_code == 0  # nothing reads the pointers
    result = run("--base", base, "--rounds", 2, "--", REPORT.replace("cat cost", "tail -c 4 cost.dat | tr -dc 0-9"))
    assert costs() == [777, 777] if fetched else "cost.dat is only a pointer of Git LFS" in result.stderr


@linux
def test_a_command_that_waits_on_head_alone_gets_no_duet():
    result = two_rounds("--", f'{sys.executable} -I -S -c "{BURN}"; if grep 150 cost; then sleep 0.4; fi')
    assert "on head the command waits" in result.stderr
    assert manifest()["mode"] == "alternate"
    assert [each.metric for each in load_sides(Path("../out")).base[0].benchmarks] == ["time", "cpu", "memory"]


@linux
def test_a_duet_that_was_asked_for_says_what_it_cannot_see():
    burn = f'{sys.executable} -I -S -c "{BURN}"'
    two_rounds("--mode", "duet", "--", f"{burn} & {burn} & {burn}; wait")
    assert "the command would use about" in " ".join(invoke("compare", "../out").stdout.split())


class TestOwnCode:
    @pytest.fixture
    def packages(self):
        """The site-packages of an environment in the working tree."""
        subprocess.run([sys.executable, "-I", "-S", "-m", "venv", "--without-pip", ".venv"], check=True)
        return next(Path(".venv").glob("lib/*/site-packages"))

    def measure(self, *options):
        return two_rounds(*options, "--", Path(".venv/bin/python").absolute(), "-c", PYTHON_REPORT, "{out}")

    def test_an_editable_install_is_overridden(self, packages, repository):
        write({packages / "parsing.pth": str(repository / "src")})
        before = snapshot()
        result = self.measure()
        assert costs() == [100, 150]
        assert "Warning" not in result.stdout
        assert snapshot() == before

    def test_an_editable_install_by_the_setup_is_overridden(self, packages):
        self.measure("--setup", f"cd {packages.absolute()}; echo $OLDPWD/src > parsing.pth")
        assert costs() == [100, 150]

    def test_an_ordinary_install_is_overridden(self, packages):
        write({packages / "parsing/__init__.py": "COST = 150"})
        self.measure()
        assert costs() == [100, 150]

    def test_an_install_that_cannot_be_overridden_is_refused(self, packages, repository):
        write({packages / "parsing.pth": f"import sys; sys.path.insert(0, {str(repository / 'src')!r})"})
        result = self.measure()
        assert result.exit_code == 2
        assert "not their own" in result.stderr

    def test_the_environments_own_sitecustomize_still_runs(self, packages, repository, monkeypatch):
        write({"../custom/sitecustomize.py": "import sys; sys.path.append('src')"})
        monkeypatch.setenv("PYTHONPATH", str(repository.parent / "custom"))
        self.measure()
        assert costs() == [100, 150]

    def test_a_program_that_the_setup_installs_for_both_is_refused(self, tmp_path):
        result = two_rounds("--setup", f"install -p /bin/sh {tmp_path}/program", "--", tmp_path / "program")
        assert "replaced base's" in result.stderr

    def test_a_build_of_the_working_tree_is_pointed_out(self, repository, monkeypatch):
        write({"build/program": "#!/bin/sh\n"})
        Path("build/program").chmod(0o755)
        monkeypatch.setenv("PATH", f"{repository}/build:{os.environ['PATH']}")
        report = " ".join(two_rounds("--", "program").stdout.split())
        assert report.startswith("Could not tell")
        assert "Both sides ran the same program" in report

    def test_a_build_that_is_only_an_argument_gives_no_verdict(self, repository):
        write({"build/work.sh": REPORT.replace("$(cat cost)", "150").replace("{out}", "$1")})
        assert two_rounds("--", "sh", repository / "build/work.sh", "{out}").stdout.startswith("Could not tell")

    def test_an_install_from_a_subfolder_is_overridden(self, packages):
        commits = []
        for branch in ("main", "slower"):
            git("switch", branch)
            Path("packages/core").mkdir(parents=True, exist_ok=True)
            git("mv", "src", "packages/core/src")
            commits.append(commit({"packages/core/pyproject.toml": ""}))
        write({packages / "parsing/__init__.py": "COST = 150"})
        run(
            "--base", commits[0], "--rounds", 2, "--", Path(".venv/bin/python").absolute(), "-c", PYTHON_REPORT, "{out}"
        )
        assert costs() == [100, 150]


@linux
class TestEndingEarly:
    @pytest.fixture
    def hanging(self, tmp_path):
        """A command that, in the third round, starts a daemon and waits for it."""
        count, pid = tmp_path / "count", tmp_path / "pid"
        hang = f"setsid sleep 600 & echo $! > {pid}.new; mv {pid}.new {pid}; wait"
        return f"echo >> {count}; if [ $(wc -l < {count}) -eq 8 ]; then {hang}; fi; {REPORT}"

    def check_what_is_left(self):
        assert not Path("/proc", Path("../pid").read_text().strip()).exists()
        assert sorted(path.name for path in Path("../out").glob("*-*")) == [
            f"{side}-{number}.json" for side in ("base", "head") for number in (1, 2)
        ]
        assert "cut short" in invoke("compare", "../out").stdout

    def test_a_failure(self, hanging):
        result = run("--base", "main", "--", hanging.replace("; wait", "; exit 1"))
        assert result.exit_code == 2
        assert "Rounds kept: 2" in result.stderr
        self.check_what_is_left()

    def test_a_time_out(self, hanging):
        assert run("--base", "main", "--timeout", 2, "--", hanging).exit_code == 2
        self.check_what_is_left()

    @pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda stop: stop.name)
    def test_a_signal(self, hanging, stop):
        with subprocess.Popen(
            [sys.executable, "-m", "bot", "run", "--base", "main", "--out", "../out", "--", hanging],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it ignored
        ) as process:
            while process.poll() is None and not Path("../pid").exists():
                time.sleep(0.02)
            process.send_signal(stop)
            assert b"Traceback" not in process.communicate()[1]
        assert process.returncode == 128 + stop
        self.check_what_is_left()
