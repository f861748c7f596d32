"""Files as CI systems deliver them read like clean ones. Damaged ones give a result or our own error."""

import csv
import gzip
import io
import json
import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bot.formats import load, load_history, native, read
from bot.model import InputError, NoResults, Run

RESULTS = Path(__file__).parents[2] / "fixtures" / "results"
FILES = sorted(path for path in RESULTS.iterdir() if path.is_file() and path.name != "table.csv")
DOCUMENTS = [path for path in FILES if path.suffix == ".json" and path.stem != "cargo-criterion"]
DOCUMENTS += (RESULTS / "asv" / "runner").iterdir()
SWAPPED = str.maketrans(".,", ",.")
ODD_VALUES = [None, True, 0, -1, 1e308, 10**400, float("nan"), "", "x", "\ud800", [], [[]], [None], {}, {"value": {}}]
fuzz = settings(
    derandomize=True, database=None, deadline=None, max_examples=300, suppress_health_check=list(HealthCheck)
)


def each_line(template):
    return lambda text: "".join(template.format(line) for line in text.splitlines())


DELIVERIES = {
    "crlf": each_line("{}\r\n"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "colour": each_line("\x1b[1;32m{}\x1b[0m\n"),
    "actions": each_line("2026-01-31T09:30:00.1234567Z {}\n"),
    "gh": each_line("bench\tRun make\t2026-01-31T09:30:00.1234567Z {}\n"),
    "gitlab": each_line("2026-01-31T09:30:00.123456Z 01O {}\n"),
    "jenkins": each_line("[2026-01-31T09:30:00.123Z] {}\n"),
    "compose": each_line("bench-1  | {}\n"),
    "sbt": each_line("[info] {}\n"),
    "chatter": lambda text: f'[info] start\0\n{{"level": "debug"}}\nError: no cache\n\n{text}\nDone in 3s.\n',
}


def shown(run):
    return native.dumps(replace(run, benchmarks=tuple(replace(each, identity=()) for each in run.benchmarks)))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_delivery_changes_nothing(save, path):
    content, clean = path.read_text(encoding="utf-8"), shown(load(path))
    for name, deliver in DELIVERIES.items():
        if path.suffix != ".csv" or name in ("crlf", "bom", "powershell", "gzip"):
            assert shown(load(save(deliver(content)))) == clean, name


@pytest.mark.parametrize("path", [path for path in FILES if path.suffix == ".csv"], ids=lambda path: path.name)
def test_a_german_spreadsheet_changes_nothing(save, path):
    content = path.read_text(encoding="utf-8")
    saved = io.StringIO()
    writer = csv.writer(saved, delimiter=";")
    writer.writerows([["Results"], []])
    for row in csv.reader(io.StringIO(content), delimiter=";" if '";"' in content else ","):
        figures = (re.fullmatch(r"[\d,]+\.[\de+-]+( \w+)?", cell) for cell in row)
        writer.writerow(
            [cell.translate(SWAPPED) if figure else cell for cell, figure in zip(row, figures, strict=True)]
        )
    assert load(save(saved.getvalue())).levels == load(path).levels


@pytest.mark.parametrize("path", [path for path in FILES if path.suffix in (".txt", ".md")], ids=lambda path: path.name)
def test_a_log_that_was_copied_from_a_web_page_is_read(save, path):
    assert load(save(path.read_text(encoding="utf-8").replace(" ", "\u00a0"))).levels == load(path).levels


GOOGLE = "name;iterations;real_time;cpu_time;time_unit;error_occurred;error_message\n"


@pytest.mark.parametrize("rows", ["a;100.569;1.500;119.4;ns;;\n", "a;9;1.500;119.4;ns;;\nb;9;2.000.100;7;ns;;\n"])
def test_a_point_for_both_decimals_and_thousands_is_refused(save, rows):
    with pytest.raises(InputError, match=r"decimals in 119\.4 but thousands in .*, so 1\.500 could be either"):
        load(save(GOOGLE + rows))


@pytest.mark.parametrize(("row", "time"), [("a;100.569;1.500;119,4;ns;;", 1500), ("a;100.569;1.5;119.4;ns;;", 1.5)])
def test_thousands_that_leave_no_doubt_are_read(save, row, time):
    assert load(save(f"{GOOGLE}{row}\n")).levels["a", "time"] == pytest.approx(time * 1e-9)


@pytest.mark.parametrize(("last", "names"), [("Total;12;4;;;;", "a b"), ("total;12;9;9;ns;;", "a b total")])
def test_a_tools_csv_with_a_totals_row(save, last, names):
    run = load(save(f"{GOOGLE}a;5;1.5;1;ns;;\nb;7;2.5;2;ns;;\n{last}\n"))
    assert ({each.name for each in run.benchmarks}, run.failures) == (set(names.split()), {})


def test_google_benchmarks_columns_may_come_in_any_order(save):
    run = load(save("error_message,rows,time_unit,cpu_time,real_time,iterations,name\n,7,s,1,2,9,a\n"))
    assert run.levels == {("a", "time"): 2, ("a", "CPU time"): 1, ("a", "rows"): 7}


@pytest.mark.parametrize("share", [0.4, 0.7, 0.95])
@pytest.mark.parametrize("path", [*DOCUMENTS, RESULTS / "catch2.xml"], ids=lambda path: path.name)
def test_a_cut_off_document_is_an_error(save, path, share):
    content = path.read_bytes()
    with pytest.raises(InputError, match="cut off") as error:
        load(save(content[: int(len(content) * share)]))
    assert not isinstance(error.value, NoResults)


@pytest.mark.parametrize(
    ("file", "after"),
    [
        ("go.txt", "397."),
        ("go.txt", "397.9 ns/o"),
        ("go.jsonl", "size-64"),
        ("libtest.txt", "355.1"),
        ("criterion.txt", "[9.6211 ns 9."),
        ("benchmark-js.txt", "4,435,"),
        ("cargo-criterion.json", '"group_name"'),
        ("jmh.txt", "5   19,024 ± 33,7"),
        ("benchmarkdotnet.md", "950."),
        ("google-benchmark.txt", "6974 ns         43"),
        ("catch2.txt", "16.20"),
        ("divan.txt", "8.79"),
        ("gungraun.txt", "   8"),
        ("nanobench.txt", "`crc"),
        ("wrk.txt", "Requests/sec:    26"),
        ("tinybench.txt", "'32253"),
        ("jmeter.csv", ",142"),
        ("jmeter.xml", 't="142'),
    ],
)
def test_a_log_cut_off_within_a_result_is_an_error(save, file, after):
    text = (RESULTS / file).read_text(encoding="utf-8")
    with pytest.raises(InputError, match="cut off"):
        load(save(text[: text.index(after) + len(after)]))


def assert_sound_or_refused(path):
    with suppress(InputError):
        found = read(path)
        for run in [found] if isinstance(found, Run) else [*found.base, *found.head]:
            json.dumps(json.loads(native.dumps(run)), ensure_ascii=False, allow_nan=False).encode()
            assert len(run.by_key) == len(run.benchmarks)
            for each in run.benchmarks:
                assert len(each.samples)
                assert np.isfinite(each.samples).all()
                assert sum(each.processes) in (0, len(each.samples))
    with suppress(InputError):
        load_history([path])


def packed(content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("out/a.json"), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


@fuzz
@given(st.sampled_from([*FILES, *[RESULTS / "table.csv"] * 5]), st.randoms(use_true_random=False))
def test_mangled_bytes(save, path, random):
    content = bytearray(random.choice([bytes, bytes, bytes, packed])(path.read_bytes()))
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(content))
        scraps = [b"\n", b",", b'"', b".", b"-", b"9" * 400, b"\0", b"\xff", b"\r", b"\xc2\xb2", random.randbytes(2)]
        content[start : start + random.choice([0, 1, 2, 30])] = random.choice(scraps)
    assert_sound_or_refused(save(bytes(content)))


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from slots(node[key])


@fuzz
@given(st.sampled_from(DOCUMENTS), st.randoms(use_true_random=False))
def test_mangled_fields(save, path, random):
    document = json.loads(path.read_bytes())
    for _ in range(random.randint(1, 3)):
        parent, key = random.choice(list(slots(document)))
        parent[key] = json.loads(json.dumps(random.choice(ODD_VALUES)))
    assert_sound_or_refused(save(document))
