import numpy as np
import pytest

from bot.model import Benchmark, Run
from bot.report import csv_export

JOB = {"branch": "main", "commit": "abc", "time": "2026-01-02T03:04:05Z", "suite": "linux", "job": "7"}


def exported(benchmark, **options):
    rows = csv_export.rows(Run((benchmark,)), **JOB | {"verdicts": {("parse", "time"): "regressed"}} | options)
    return [dict(zip(csv_export.COLUMNS, row, strict=True)) for row in rows]


def test_one_row_a_measurement_with_every_digit_and_its_process():
    rows = exported(Benchmark("parse", np.array([0.1 + 0.2, -2.0, 3e-9]), processes=(2, 1)))
    first = {"test_name": "parse", "elapsed": "0.30000000000000004", "process": "1", "verdict": "regressed"}
    assert rows[0] == JOB | first | {"unit": "s", "metric": "time", "better": "lower"}
    assert [(row["elapsed"], row["process"]) for row in rows[1:]] == [("-2.0", "1"), ("3e-09", "2")]


def test_one_row_a_job_holds_the_median():
    rows = exported(Benchmark("lex", np.array([9.0, 1.0, 2.0])), per_job=True)
    assert [(row["elapsed"], row["verdict"]) for row in rows] == [("2.0", "")]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "'quoted"])
def test_no_text_becomes_a_formula(text):
    [row] = exported(Benchmark(text, np.ones(1), metric=text, unit=text), branch=text, suite=text)
    assert {row[column] for column in ("test_name", "metric", "unit", "branch", "suite")} == {f"'{text}"}


def test_what_a_database_or_terminal_would_choke_on_is_spelled_out():
    [row] = exported(Benchmark("a\0\x1b\ud800\n\\.", np.ones(1)))
    assert row["test_name"] == r"a\x00\x1b\ud800\n\."
