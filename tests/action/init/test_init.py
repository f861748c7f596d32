"""`benchwarden init` on small repositories of each kind."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from bot.action import inputs, workflows
from bot.cli import main, publish, run
from bot.formats import load
from bot.measure.workspace.proof import check_setup
from tests.action.jobs import DEFAULTS, ROOT, commit, git, write

PINNED = "example/benchwarden@" + "1" * 40
BENCHMARK = "def test_parse(\n    text, benchmark\n):\n    benchmark(parse, text)\n"
PACKAGE = '[project]\nname = "parser"\n'
PIP = "python3 -m venv .venv && .venv/bin/pip install"
GO = {"go.mod": "", "parse_test.go": "func BenchmarkParse(b *testing.B) {}"}
CMAKE = """
option(PARSER_BUILD_BENCHMARKS "" OFF)
option(PARSER_NO_BENCHMARKS "" OFF)
find_package(benchmark REQUIRED)
# target_link_libraries(old benchmark::benchmark)
target_link_libraries(parser_bench
  PRIVATE parser benchmark::benchmark_main)
"""

# Each repository, and what the Action's step must be given.
PROJECTS = {
    "pip": (
        {
            "pyproject.toml": PACKAGE + 'optional-dependencies = {test = ["pytest"], perf = ["pytest_benchmark"]}',
            "tests/benchmarks/test_parse.py": BENCHMARK,
            "noxfile.py": "def bench(session, benchmark): ...",
        },
        {
            "harness": "pytest",
            "setup": f"{PIP} -e '.[perf]' pytest-benchmark",
            "run": ".venv/bin/pytest tests/benchmarks",
        },
    ),
    "requirements": (
        {"requirements.txt": "numpy", "requirements/dev.txt": "pytest", "my benchmarks/bench_parse.py": BENCHMARK},
        {
            "setup": f"{PIP} -r requirements.txt -r requirements/dev.txt pytest-benchmark",
            "run": ".venv/bin/pytest 'my benchmarks/bench_parse.py'",
        },
    ),
    "uv": (
        {
            "lib/pyproject.toml": PACKAGE + "optional-dependencies = {orjson = [], yaml = []}\n"
            '[dependency-groups]\ndocs = []\ntest = ["pytest-codspeed"]',
            "lib/uv.lock": "",
            "lib/tests/test_parse.py": "from parser.orjson import parse\n" + BENCHMARK,
        },
        {
            "working-directory": "lib",
            "setup": "uv sync --frozen --group=test --extra=orjson && uv pip install --python=.venv pytest-benchmark",
            "run": ".venv/bin/pytest tests/test_parse.py",
        },
    ),
    "marks of pytest-codspeed, and a plugin that the settings need": (
        {
            "pyproject.toml": PACKAGE + '[tool.pytest]\naddopts = ["--cov"]',
            "bench/test_a.py": "pytestmark = pytest.mark.benchmark()",
            "core/pyproject.toml": PACKAGE,
            "core/test_many.py": BENCHMARK * 9,
        },
        {"setup": f"{PIP} -e . pytest-cov pytest-codspeed", "run": ".venv/bin/pytest bench"},
    ),
    "an extra that a benchmark imports": (
        {
            "pyproject.toml": PACKAGE + 'optional-dependencies = {compare = ["other-parser>1"], cli = ["click"]}',
            "test_a.py": BENCHMARK + "    import other_parser",
        },
        {"setup": f"{PIP} -e '.[compare]' pytest-benchmark"},
    ),
    "a benchmark job, and a build backend of its own": (
        {
            "pyproject.toml": PACKAGE + '[build-system]\nbackend-path = ["build"]',
            "requirements/speed.txt": "",
            "tests/test_a.py": BENCHMARK,
            "tests/test_other.py": BENCHMARK,
            ".github/workflows/ci.yml": """jobs:
  lint: {steps: [run: pip install ruff]}
  speed:
    steps:
      - run: pip install -r requirements/speed.txt '${{ env.WHEEL }}' parser --config-setting=tracing=false
      - {uses: CodSpeedHQ/action@v4, with: {run: python -Im pytest tests/test_a.py --codspeed}}""",
        },
        {
            "setup": f"{PIP} . -r requirements/speed.txt pytest-codspeed --config-settings=tracing=false",
            "run": ".venv/bin/pytest --import-mode=append tests/test_a.py",
        },
    ),
    "poetry": (
        {"pyproject.toml": '[tool.poetry.group.bench.dependencies]\npytest-benchmark = "*"', "test_a.py": BENCHMARK},
        {"setup": "python3 -m venv .venv && poetry install --with=bench && .venv/bin/pip install pytest-benchmark"},
    ),
    "files that pytest collects only by name": (
        {"setup.py": "", "benchmarks/test_a.py": BENCHMARK} | {f"benchmarks/b{n}.py": BENCHMARK for n in range(6)},
        {"run": f".venv/bin/pytest {' '.join(f'benchmarks/b{n}.py' for n in range(6))} benchmarks/test_a.py"},
    ),
    "settings beside the benchmarks": (
        {
            "pyproject.toml": PACKAGE,
            "benchmarks/pyproject.toml": "[tool.ruff]",
            "benchmarks/test_a.py": "def test_a(shape: tuple[()], benchmark): ...",
        },
        {"setup": f"{PIP} -e . pytest-benchmark", "run": ".venv/bin/pytest benchmarks"},
    ),
    "pyproject.toml with other types": (
        {"pyproject.toml": 'project = 3\ntool = "x"\ndependency-groups = []', "test_a.py": BENCHMARK},
        {"run": ".venv/bin/pytest test_a.py"},
    ),
    "Cargo.toml with other types": (
        {"Cargo.toml": '[bench]\nname = "criterion"', "benches/parse.rs": "criterion_group!(benches, parse);"},
        {"run": "cargo bench"},
    ),
    "pyperf": (
        {"bench.py": "import pyperf"},
        {"run": ".venv/bin/python bench.py --processes 1 --output {out}"},
    ),
    "go": (
        GO | {"vendor/other/test_many.py": BENCHMARK * 9},
        {"harness": "go", "run": "go test -run '^$' -bench . -benchmem ./..."},
    ),
    "criterion": (
        {
            "Cargo.toml": '[dev-dependencies]\ncriterion = "0.5"\n[[bench]]\nrequired-features = ["simd"]',
            "benches/parse.rs": "criterion_group!(benches, parse);",
        },
        {"harness": "criterion", "run": "cargo bench --features simd"},
    ),
    "criterion beside benchmarks for nightly": (
        {
            "Cargo.toml": '[dev-dependencies]\ncriterion = "0.5"\n[[bench]]\nname = "parse"',
            "benches/parse.rs": "criterion_group!(benches, parse);",
            "benches/old.rs": "#[bench]",
        },
        {"setup": "cargo bench --bench=parse --no-run", "run": "cargo bench --bench=parse"},
    ),
    "libtest": ({"Cargo.toml": "", "benches/a.rs": "#[bench]"}, {"run": "cargo +nightly bench > {out} 2>&1"}),
    "cmake": (
        {"CMakeLists.txt": CMAKE, "bench.cc": "BENCHMARK(Parse);", ".gitmodules": ""},
        {"harness": "google-benchmark", "run": "auto"},  # CMake refuses this project
    ),
    "vitest": (
        {"package.json": '{"devDependencies": {"vitest": "^3.1.0"}}', "package-lock.json": "", "a.bench.ts": ""},
        {"setup": "npm ci"},
    ),
    "tinybench with a package of its own": (
        {"package.json": "{}", "speed/package.json": "{}", "speed/a.mjs": 'import { Bench } from "tinybench"'},
        {"harness": "tinybench", "setup": "(cd .. && npm install) && npm install", "run": "node a.mjs"},
    ),
    "mitata": (
        {"package.json": '{"scripts": {"build": "tsc"}}', "pnpm-lock.yaml": "", "a.ts": "import {run} from 'mitata'"},
        {"harness": "mitata", "run": "npx --yes tsx a.ts"},
    ),
    "asv": ({"asv.conf.json": "{}"}, {"harness": "asv", "run": ".venv/bin/asv run --python=same"}),
    "maven": (
        {"pom.xml": "<profile><id>jmh</id><module>b</module></profile>", "b/pom.xml": "", "b/A.java": "@Benchmark"},
        {
            "harness": "jmh",
            "setup": "mvn --batch-mode --quiet -DskipTests -Dmaven.javadoc.skip package dependency:build-classpath "
            "-Dmdep.outputFile=target/class-path.txt -pl b -am -Pjmh",
        },
    ),
    "gradle": ({"build.gradle": "", "A.java": "@Benchmark"}, {"run": "java -jar build/libs/*-jmh.jar"}),
    "benchmark.js": (
        {"package.json": '{"scripts": {"bench": "node bench.js"}, "devDependencies": {"benchmark": "^2.1.4"}}'}
        | {"bench.js": "require('benchmark')"},
        {"run": "node bench.js > {out}"},
    ),
}
SLOW = {
    "dotnet": {"Bench/Bench.csproj": '<PackageReference Include="BenchmarkDotNet" />'},
}


@pytest.fixture
def init(tmp_path, monkeypatch):
    git(tmp_path, "init", "--initial-branch", "trunk")
    monkeypatch.chdir(tmp_path)

    def init(files, *options):
        write(tmp_path, files)
        return CliRunner().invoke(main, ["init", *options], catch_exceptions=False)

    return init


def workflow():
    return yaml.safe_load(Path(workflows.MEASURING).read_text())


def job():
    return workflow()["jobs"]["measure"]


@pytest.mark.parametrize("name", PROJECTS)
def test_it_finds_the_tool_and_gives_the_action_inputs_that_work(init, name):
    files, expected = PROJECTS[name]
    assert init(files, "--action", PINNED).exit_code == 0
    step = job()["steps"][-1]
    assert step["uses"] == PINNED
    assert expected.items() <= step["with"].items()

    assert step["with"].keys() <= DEFAULTS.keys()
    values = DEFAULTS | step["with"]
    run.command.make_context("run", inputs.run_arguments(values))
    publish.command.make_context("publish", inputs.publish_arguments(values))
    check_setup(values["setup"])


def test_the_workflow_watches_pull_requests_the_default_branch_and_the_queue(init, tmp_path):
    commit(tmp_path, GO)
    git(tmp_path, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/1.0")
    git(tmp_path, "update-ref", "refs/remotes/origin/1.0", "HEAD")
    assert "OWNER/benchwarden" in init({}).stderr
    events = workflow()[True]  # PyYAML reads the key `on` as true
    assert events.keys() == {"pull_request", "push", "merge_group"}
    assert events["push"] == {"branches": ["1.0"]}
    assert "labeled" in events["pull_request"]["types"]
    assert job()["permissions"] == {"actions": "read", "contents": "read", "pull-requests": "write"}


def test_with_the_app_the_job_neither_comments_nor_judges(init):
    init(GO, "--app")
    assert job()["permissions"] == {"contents": "read"}
    assert {"comment": False, "fail-on": "never"}.items() <= job()["steps"][-1]["with"].items()


@pytest.mark.parametrize("name", SLOW)
def test_a_slow_tool_gets_a_plain_upload_and_is_sent_to_the_app(init, name):
    assert "Set up the App" in init(SLOW[name]).stderr
    assert job()["steps"][-1]["uses"].startswith("actions/upload-artifact@")


def test_a_plain_upload_records_the_commit_and_the_processor(init, tmp_path):
    head = commit(tmp_path, {"results.txt": "BenchmarkParse 1 5 ns/op\n"})
    init({}, "--upload", "--run", "cp results.txt {out}")
    for step in job()["steps"][1:-1]:
        subprocess.run(["bash", "-ec", step["run"]], env=os.environ | {"RUNNER_TEMP": str(tmp_path)}, check=True)
    uploaded = load(job()["steps"][-1]["with"]["path"].replace("${{ runner.temp }}", str(tmp_path)))
    assert (uploaded.commit, len(uploaded.benchmarks)) == (head, 1)
    assert uploaded.cpu


def test_it_overwrites_nothing_and_can_add_the_workflow_for_forks_later(init):
    init(GO)
    Path(workflows.MEASURING).write_text("edited")
    assert init({}).exit_code == 2
    assert init({}, "--forks").exit_code == 0
    assert Path(workflows.MEASURING).read_text() == "edited"
    forks = yaml.safe_load(Path(workflows.FORKS).read_text())
    assert [step["uses"] for step in forks["jobs"]["comment"]["steps"]] == [workflows.PLACEHOLDER]
    first, second = yaml.safe_load_all(init({}, "--forks", "--print").stdout)
    assert second[True]["workflow_run"]["workflows"] == [first["name"]]


def test_the_workflow_for_forks_follows_the_one_that_is_there(init):
    init({}, "--run", "true", "--action", PINNED)
    path = Path(workflows.MEASURING)
    path.write_text(path.read_text().replace("name: Benchwarden", "name: 'Speed, mostly' # renamed"))
    assert init({}, "--forks").exit_code == 0
    forks = yaml.safe_load(Path(workflows.FORKS).read_text())
    assert forks[True]["workflow_run"]["workflows"] == ["Speed, mostly"]
    assert forks["jobs"]["comment"]["steps"][0]["uses"] == PINNED


@pytest.mark.parametrize(("required", "pinned"), [(">=3.9,<3.12", True), ("~3.11", True), ("^3.9", False)])
def test_poetrys_range_of_python_versions_holds(init, required, pinned):
    init({"pyproject.toml": f'[tool.poetry.dependencies]\npython = "{required}"', "test_a.py": BENCHMARK})
    assert ("python-version-file" in job()["steps"][1]["with"]) == pinned


def test_a_files_name_never_becomes_an_expression(init):
    assert "${{ github.token }}" not in init({"${{ github.token }}/test_a.py": BENCHMARK}, "--print").stdout


def test_of_several_kinds_it_takes_one_and_names_the_others(init):
    files = GO | {"test_parse.py": BENCHMARK * 2}
    assert "--tool go" in init(files, "--print").stderr
    assert "--tool pytest" in init({}, "--run", "pytest -k parse", "--print").stderr
    init({}, "--tool", "go", "--run", "go test -bench Parse")
    assert job()["steps"][-1]["with"] == {"harness": "go", "run": "go test -bench Parse"}


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ([], "--run"),
        (["--tool", "go"], "No benchmarks for 'go'"),
        (["--run", "true", "--action", "benchwarden"], "example/benchwarden@v1"),
        (["--run", "true", "--upload"], "{out}"),
        (["--run", "true", "--app", "--forks"], "Leave out --forks"),
    ],
)
def test_what_it_cannot_do_is_refused_with_the_next_step(init, options, advice):
    result = init({"pyproject.toml": "not = toml = at all", "package.json": "{"}, *options)
    assert result.exit_code == 2
    assert advice in result.stderr
    assert not Path(".github").exists()


@given(st.text("ano. :#'\"{}[]&*!|>%@`-1\n\\é", min_size=1, max_size=6))
def test_any_command_survives_yaml(text):
    assert yaml.safe_load(f"run: {workflows._scalar(text)}") == {"run": text}


@pytest.mark.tools
def test_every_workflow_passes_actionlint_and_zizmor(init, tmp_path, monkeypatch):
    cases = [(files, ()) for files in [*(files for files, _ in PROJECTS.values()), *SLOW.values()]]
    written = list(ROOT.glob(".github/workflows/*.yml"))
    in_manual = []  # these name actions by tag, to be short, which zizmor would object to
    for number, (files, options) in enumerate([*cases, (GO, ["--app"]), (GO, ["--upload"]), (GO, ["--forks"])]):
        git(tmp_path, "init", str(number))
        monkeypatch.chdir(write(tmp_path / str(number), files))
        assert init({}, "--action", PINNED, *options).exit_code == 0
        written += Path.cwd().glob(".github/workflows/benchwarden*")

    for number, text in enumerate(re.findall("```yaml\n(name: .*?)```", (ROOT / "docs/action.md").read_text(), re.S)):
        in_manual.append(tmp_path / f"manual-{number}.yml")
        in_manual[-1].write_text(text)

    path = f"{ROOT / '.venv/programs/bin'}{os.pathsep}{os.environ['PATH']}"
    for name, *arguments in (
        ("actionlint", *written, *in_manual),
        ("zizmor", "--offline", *written, ROOT / "action.yml"),
    ):
        program = shutil.which(name, path=path)
        assert program, f"Install {name}, or run scripts/test --all."
        done = subprocess.run([program, *arguments], cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
