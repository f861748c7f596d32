"""deploy/postgres, on a real server that lives in a temporary folder."""

import csv
import io
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import psycopg
import pytest
from psycopg.rows import namedtuple_row
from scipy import stats

from bot import Run, compare
from bot.report import csv_export

pytestmark = pytest.mark.postgres

SCRIPTS = Path(__file__).parents[2] / "deploy" / "postgres"


@pytest.fixture(scope="module")
def server():
    search = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
    initdb = shutil.which("initdb", path=search)
    assert initdb, "PostgreSQL is not installed. `scripts/test --all` installs it."
    pg_ctl = Path(initdb).with_name("pg_ctl")
    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    # Not tmp_path: only its owner may enter that, and it can be too long for a socket's address.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(*command):
            subprocess.run([*command, "-D", "data"], cwd=folder, user=user, check=True)

        run(initdb, "--no-sync", "--auth=trust", "--username=tests", "--encoding=UTF8", "--no-locale")
        run(pg_ctl, "start", "--log=log", "-o", f"-c listen_addresses= -c fsync=off -k {folder} -p 5432")
        try:
            yield {"host": folder, "port": 5432, "user": "tests", "dbname": "postgres"}
        finally:
            run(pg_ctl, "stop", "--mode=immediate")


@pytest.fixture
def database(server):
    with psycopg.connect(**server, row_factory=namedtuple_row) as connection:
        for script in ["table.sql", "views.sql"] * 2:  # running them again is how they are upgraded
            connection.execute((SCRIPTS / script).read_text())
        yield connection
        connection.rollback()


def load(database, branch, run, suite=""):
    job = {"commit": "abc", "time": "2026-01-02T03:04:05Z", "job": "1", "verdicts": {}}
    text = io.StringIO()
    csv.writer(text).writerows([csv_export.COLUMNS, *csv_export.rows(run, branch=branch, suite=suite, **job)])
    with database.cursor().copy("COPY benchmark_results FROM STDIN WITH (FORMAT csv, HEADER)") as copy:
        copy.write(text.getvalue())


def select(database, view):
    query = f"SELECT * FROM {view} WHERE base_branch = 'main' AND head_branch = 'pull/1'"
    return database.execute(query).fetchall()


def names(rows):
    return sorted(row.test_name for row in rows)


@pytest.mark.parametrize("better", ["lower", "higher"])
def test_the_view_agrees_with_our_own_welch_test(database, better):
    random = np.random.default_rng(1)
    before, after = {}, {}
    for number in range(150):
        level = 10 ** random.uniform(-9, 9)
        for samples in before, after:
            size, spread = random.choice([2, 3, 5, 30, 400]), random.uniform(0.01, 0.3)
            samples[f'test "{number}", é'] = level * random.lognormal(random.normal(0, 0.1), spread, size)
    base, head = (Run.from_samples(samples, better=better) for samples in (before, after))
    load(database, "main", base)
    load(database, "pull/1", head)

    ours = {row.name: row.welch for row in compare([base], [head]).rows}
    theirs = select(database, "welch_tests")
    assert names(theirs) == sorted(ours)
    for row in theirs:
        welch = ours[row.test_name]
        assert (row.t, row.df, row.p) == pytest.approx((welch.t, welch.df, welch.p), rel=1e-6, abs=1e-200)
    worse = sorted(name for name, welch in ours.items() if welch.p < 0.05)
    assert 10 < len(worse) < 100
    assert names(select(database, "worse_tests")) == worse


@pytest.mark.parametrize("df", [1, 1.3, 2, 4.703, 29.5, 61, 1e3, 1e5, 1e7])
def test_the_tail_is_right_for_any_degrees_of_freedom(database, df):
    for t in [-1e9, -3, -1e-9, 0, 0.3, 1, 1.645, 1.73, 1.74, 2, 5, 30, 1e4, 1e100]:
        [tail] = database.execute("SELECT student_t_tail(%s, %s)", [t, df]).fetchone()
        assert tail == pytest.approx(stats.t.sf(t, df), rel=1e-8, abs=1e-250)


def test_three_columns_are_enough_and_the_test_is_one_sided(database):
    sides = {"main": [12.1, 11.8, 12.4, 12.0, 11.9, 12.3, 12.2], "pull/1": [12.9, 12.2, 13.6, 12.1, 13.0]}
    database.cursor().executemany(
        "INSERT INTO benchmark_results (test_name, elapsed, branch) VALUES ('parse', %s, %s)",
        [(value, branch) for branch, values in sides.items() for value in values],
    )
    [row] = select(database, "worse_tests")
    assert (row.t, row.df, row.p) == pytest.approx((-2.287, 4.703, 0.0371), rel=2e-3)


def test_constants_single_values_and_zeros(database):
    cases = {
        "same": ([0.1] * 3, [0.1] * 7),
        "up from zero": ([0, 0], [2, 2]),
        "down": ([2, 2], [1, 1]),
        "one side varies": ([1, 1, 1], [2, 2.1, 2.2]),
        "single": ([1], [5, 6]),
    }
    for position, branch in enumerate(["main", "pull/1"]):
        load(database, branch, Run.from_samples({name: sides[position] for name, sides in cases.items()}))
    assert names(select(database, "welch_tests")) == sorted(cases)
    assert names(select(database, "worse_tests")) == ["one side varies", "up from zero"]


def test_suites_and_units_are_never_mixed(database):
    load(database, "main", Run.from_samples({"parse": [1, 1.1]}), suite="linux")
    load(database, "pull/1", Run.from_samples({"parse": [5, 5.1]}), suite="macos")
    load(database, "pull/1", Run.from_samples({"parse": [5, 5.1]}, unit="B"), suite="linux")
    assert select(database, "welch_tests") == []


def test_one_absurd_result_does_not_break_the_view_for_the_rest(database):
    absurd = {"huge": [1e300, -1e300, 1e299], "tiny": [0, 0, 5e-324], "lopsided": [1e-300, 2e-300]}
    load(database, "main", Run.from_samples({"parse": [1, 1.1]} | absurd))
    load(database, "pull/1", Run.from_samples({"parse": [5, 5.1]} | absurd | {"lopsided": [1e300, 1e300]}))
    assert names(select(database, "worse_tests")) == ["lopsided", "parse"]
