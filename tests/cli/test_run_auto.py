"""`benchwarden run` with nothing typed, and when base's build is used again."""

import os
import sys
from pathlib import Path

import pytest

from bot.formats import load_sides
from bot.measure.workspace import builds
from tests.cli.test_run import REPORT, briefly, commit, costs, git, invoke, repository, run, write  # noqa: F401

CONFIG = ".github/benchwarden.yml"
BENCHMARK = "import parsing\n\ndef test_parse(benchmark):\n    benchmark(sum, range(parsing.COST))\n"
BUILT = REPORT.replace("cat cost", "cat build/cost")
REUSING = "Reusing base's build"


def results():
    return next(Path("../cache").glob("benchwarden/*/results"))


def test_the_config_says_what_to_measure_and_the_working_tree_stays_clean(monkeypatch):
    commit({CONFIG: f"setup: mkdir build && cp cost build\nrun: |\n  {BUILT}\nmin-change: 60%\nbudget: 30"})
    monkeypatch.chdir("src")
    result = invoke("run")
    monkeypatch.chdir("..")
    assert (result.exit_code, costs(results())) == (0, [100, 150])
    assert "setup: mkdir build" in result.stderr
    assert results().with_name("report.html").resolve().as_uri() in result.stderr
    assert "Parse" in results().with_name("report.html").read_text()
    assert not git("status", "--porcelain", "--ignored")


@pytest.mark.parametrize("setting", ["harness: pytests", "working-directory: ..", "budget: soon"])
def test_a_mistake_in_the_config_is_named(setting):
    write({CONFIG: setting})
    result = invoke("run")
    assert result.exit_code == 2
    assert f"`{setting.partition(':')[0]}`" in result.stderr


def test_base_is_where_head_left_the_default_branch_also_after_merging_it():
    git("update-ref", "refs/remotes/origin/main", "main")
    git("switch", "main")
    newer = commit({"notes": ""})
    git("switch", "slower")
    git("merge", "main", "--message", "Merge")
    write({CONFIG: f"run: |\n  {REPORT}"})
    invoke("run", "--rounds", 2)
    assert load_sides(results()).base[0].commit == newer

    git("switch", "main")  # whose commit is not pushed yet
    invoke("run", "--rounds", 2)
    assert load_sides(results()).base[0].commit == git("rev-parse", "origin/main")


class TestReuse:
    @pytest.fixture(autouse=True)
    def npm(self, tmp_path, monkeypatch):
        """An installer that builds `cost`, and locks the release that the registry has."""
        script = f"#!/bin/sh\nmkdir build; cp cost build; cp {tmp_path}/release package-lock.json"
        write({"../bin/npm": script, "../release": "1"})
        Path("../bin/npm").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    def measure(self, *options, command=BUILT):
        return run("--rounds", 2, "--setup", "npm install", *options, "--", command)

    def test_head_is_built_again_and_base_loses_what_the_last_run_wrote(self):
        command = f"echo >> build/runs; test $(wc -l < build/runs) -le 3; {BUILT}"
        assert REUSING not in self.measure(command=command).stderr
        for cost in (170, 180):
            write({"cost": str(cost)})
            result = self.measure(command=command)
            assert REUSING in result.stderr
            assert (result.exit_code, costs()) == (1, [100, cost])
        assert REUSING not in self.measure("--fresh").stderr

    @pytest.mark.parametrize("change", ["base", "variable", "release", "tool", "age", "build"])
    def test_a_build_that_may_be_stale_is_made_again(self, change, monkeypatch):
        self.measure(command=f"{BUILT}; echo 7 > build/cost" if change == "build" else BUILT)
        match change:
            case "base":
                git("branch", "--force", "main", "slower")
            case "variable":
                monkeypatch.setenv("CFLAGS", "-O0")
            case "release":
                write({"../release": "2"})
            case "tool":
                write({"../bin/cc": ""})
            case "age":
                monkeypatch.setattr(builds, "REUSED_FOR", 0)
        assert REUSING not in self.measure().stderr
        assert costs() == [150 if change == "base" else 100, 150]

    @pytest.mark.slow
    @pytest.mark.usefixtures("briefly")
    def test_a_build_with_heads_benchmarks_serves_only_that_version_of_them(self, monkeypatch):
        monkeypatch.setenv("PYTHONPATH", "src")
        base = commit({"benchmarks/test_parse.py": BENCHMARK})

        def reuses(factor):
            write({"benchmarks/test_parse.py": BENCHMARK.replace("COST", f"COST{factor}")})
            options = ["--base", base, "--harness", "pytest"]
            result = self.measure(*options, command=f"{sys.executable} -m pytest benchmarks")
            assert "test_parse" in str(load_sides(Path("../out")).base[0].benchmarks)
            return REUSING in result.stderr

        assert [reuses(factor) for factor in (" * 2", " * 2", " * 3", "")] == [False, True, False, False]


@pytest.mark.parametrize(
    ("setup", "stays", "at_once"),
    [
        ("python3 -m venv .venv && .venv/bin/pip install 'pip>=25.1' -e '.[bench]'", True, True),
        ('cmake -S . -B out && cmake --build out --parallel "$(nproc)"', True, True),
        ("(cd .. && npm ci) && npm install", True, True),
        ('VIRTUAL_ENV="$PWD/.venv" poetry install', True, False),
        ("cargo bench --no-run", True, False),
        ("mvn package", True, False),
        ("mvn install", False, False),
        ("npm install -g .", False, False),
        ("npm ci && sh ../build.sh", False, False),
        ("cmake -S . -B /tmp/build", False, False),
        ("cargo build --target-dir ~/target", False, False),
        (".venv/bin/pip install $(cat list)", False, False),
        ("", False, False),
    ],
)
def test_only_a_known_setup_is_reused_or_run_twice_at_once(setup, stays, at_once):
    assert (builds.stays_in_copy(setup), builds.can_run_twice_at_once(setup)) == (stays, at_once)


@pytest.mark.tools
def test_cargo_builds_a_dependency_once_and_each_sides_own_code_itself():
    main = 'fn main() { println!("BenchmarkParse 1 {} ns/op", itoa::Buffer::new().format(COST)); }'
    manifest = '[package]\nname = "parse"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nitoa = "1"'
    base = commit({"Cargo.toml": manifest, "src/main.rs": main.replace("COST", "100")})
    built = "stat -c %y target/debug/deps/libitoa*.rlib >> " + str(Path("../times").resolve())
    for cost in (150, 170):
        write({"src/main.rs": main.replace("COST", str(cost))})
        result = run(
            "--base", base, "--rounds", 2, "--setup", "cargo build", "--", f"{built}; target/debug/parse > {{out}}"
        )
        assert (result.exit_code, costs()) == (1, [100, cost])
    assert REUSING in result.stderr
    assert len(set(Path("../times").read_text().splitlines())) == 1


@pytest.mark.tools
@pytest.mark.usefixtures("briefly")
def test_cmake_is_asked_for_the_option_and_the_program():
    commit({
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(parse CXX)\ninclude(options.cmake)\n"
        "if(PARSE_BENCHMARKS)\nadd_subdirectory(speed)\nendif()",
        "options.cmake": 'option(${PREFIX}PARSE_BENCHMARKS "" OFF)\nfile(WRITE ${CMAKE_SOURCE_DIR}/made "")',
        "speed/CMakeLists.txt": "find_package(benchmark REQUIRED)\nadd_executable(${PROJECT_NAME}_speed a.cc)\n"
        "target_link_libraries(${PROJECT_NAME}_speed benchmark::benchmark_main)",
        "speed/a.cc": "#include <benchmark/benchmark.h>\nvoid Parse(benchmark::State& s) { for (auto _ : s) "
        "benchmark::ClobberMemory(); }\nBENCHMARK(Parse);",
    })  # fmt: skip
    result = invoke("run", "--base", "HEAD", "--rounds", 2, "--no-profile")
    assert "run: ./build-benchmarks/speed/parse_speed" in result.stderr
    assert load_sides(results()).head[0].benchmarks[0].name == "Parse"
    assert not git("status", "--porcelain", "--ignored")
