import gzip
import json
import shutil
from pathlib import Path

import pytest

from bot.formats import load, load_history, load_sides, read
from bot.formats.rounds import Manifest
from bot.model import InputError, NoResults

A, B = "a" * 40, "b" * 40


def zipped(path):
    return Path(shutil.make_archive(str(path), "zip", path))


def levels(runs):
    return [run.levels["parse", "time"] for run in runs]


@pytest.mark.parametrize(
    "names",
    [
        ("run-1.json", "run-7.json"),
        ("1.json", "2.json"),
        ("bench1.json", "bench2.json"),
        ("bench.json", "bench (1).json"),
        ("results.json", "results-2.json"),
        ("round1/out.json", "round2/out.json"),
        ("out-2026-01-31T09-30-00.json", "out-2026-02-01T10-00-00.json"),
        ("out-1769851800.json", "out-1769851860.json"),
        ("0001_4f2a91c_20260131_093000.json", "0005_4f2a91c_20260131_094500.json"),
    ],
)
def test_files_that_differ_by_a_counter_are_processes(folder, names):
    [benchmark] = load(folder(dict(zip(names, ([1, 2], [3, 4, 5]), strict=True)))).benchmarks
    assert (benchmark.name, benchmark.median, sorted(benchmark.processes)) == ("parse", 3, [2, 3])


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (("linux/out.json", "macos/out.json"), ("linux", "macos")),
        (("bench-py3.11.json", "bench-py3.12.json"), ("py3.11", "py3.12")),
        (("node-18.json", "node-20.json"), ("18", "20")),
        (("threads-1.json", "threads-2.json"), ("1", "2")),
        (("v1.json", "v2.json"), ("v1", "v2")),
        (("sqlite-4f2a91c.json", "redis-4f2a91c.json"), ("sqlite", "redis")),
    ],
)
def test_other_files_are_variants_and_stay_apart(folder, names, labels):
    run = load(folder(dict(zip(names, ([1, 3], [7, 9]), strict=True))))
    assert run.levels == {(f"parse [{labels[0]}]", "time"): 2, (f"parse [{labels[1]}]", "time"): 8}
    assert "kept apart" in run.warnings[0]


def test_variants_can_have_repeats(folder):
    run = load(folder({"a/run-1.json": [1], "a/run-2.json": [3], "b/run-1.json": [7], "b/run-2.json": [9]}))
    assert run.levels == {("parse [a]", "time"): 2, ("parse [b]", "time"): 8}


def test_a_recorded_interpreter_keeps_counted_files_apart(results, folder):
    text = (results / "pytest-benchmark.json").read_text()
    run = load(folder({"1.json": text, "2.json": text.replace('"3.11.', '"3.13.')}))
    assert ("test_sort.py::test_sort[100] [CPython 3.13 Linux]", "time") in run.by_key


@pytest.mark.parametrize(
    ("kept", "again"),
    [
        ("criterion", "criterion.txt"),
        ("pytest-benchmark.json", "pytest-benchmark-saved.json"),
        ("k6.json", "k6-export.json"),
        ("pyperf.json", "pyperf.json"),
    ],
)
def test_the_same_results_twice_count_once(results, tmp_path, kept, again):
    (shutil.copytree if kept == "criterion" else shutil.copy)(results / kept, tmp_path / kept)
    shutil.copy(results / again, tmp_path / f"also-{again}")
    run, alone = load(tmp_path), load(results / kept)
    assert run.levels == alone.levels
    assert [len(each.samples) for each in run.benchmarks] == [len(each.samples) for each in alone.benchmarks]
    assert run.warnings == ()


def test_two_tools_that_disagree_are_not_one_result(folder):
    run = load(folder({"out.json": [1, 2], "out.txt": "test parse ... bench: 5 ns/iter (+/- 1)\n"}))
    assert sorted(name for name, _ in run.by_key) == ["parse [Benchwarden]", "parse [libtest]"]


def test_two_commits_are_never_pooled(folder):
    def results(commit, value):
        return {"benchwarden": 1, "commit": commit, "benchmarks": [{"name": "x", "unit": "s", "samples": [value]}]}

    with pytest.raises(InputError, match="different commits"):
        load(folder({"run-1.json": results(A, 1), "run-2.json": results(B, 2)}))


def test_other_files_are_passed_over(results, folder):
    files = {
        "out.json.gz": gzip.compress((results / "native.json").read_bytes()),
        "README.md": (results / "go.txt").read_text(),
        "package.json": {"name": "shop", "version": "1", "files": ["a"], "results": [1], "benchmarks": []},
        "plot.png": bytes(range(256)) * 9 + bytes(99),
        "settings.csv": "name,value\nmode,fast\n",
        "junit.xml": "<testsuites/>",
        "empty.log": "",
        "node_modules/x/out.json": [1],
    }
    path = folder(files)
    for run in (load(path), load(zipped(path))):
        assert (list(run.by_key), run.warnings) == ([("import", "time")], ())


def test_nothing_to_read_names_what_was_there(folder):
    with pytest.raises(NoResults, match=r"^bench: .*'notes\.txt'"):
        read(zipped(folder({"notes.txt": "hello"})), name="bench")


def test_a_broken_result_among_good_ones_is_named(results, folder):
    path = folder({"good.json": [1], "deep/bad.json": (results / "pyperf.json").read_text()[:600]})
    with pytest.raises(InputError, match=r"^bench: deep/bad\.json: it is cut off") as error:
        read(zipped(path), name="bench")
    assert not isinstance(error.value, NoResults)


def test_an_empty_json_file_among_good_ones_is_pointed_out(folder):
    assert "'shard.json' was passed over" in load(folder({"good.json": [1], "shard.json": ""})).warnings[0]


def test_commit_and_cpu_files(folder):
    cpu = "Architecture: x86_64\nModel name:   AMD EPYC  7763\n"
    run = load(zipped(folder({"out.json": [1], "commit.txt": f"{A.upper()}\r\n".encode("utf-16"), "cpu.txt": cpu})))
    assert (run.commit, run.cpu) == (A, "AMD EPYC 7763")


def test_a_short_sha_is_not_a_commit(folder):
    run = load(folder({"out.json": [1], "commit.txt": "4f2a91c"}))
    assert run.commit is None
    assert "full SHA" in run.warnings[0]


def test_rounds_with_a_manifest(folder):
    manifest = Manifest(A, B, "AMD EPYC", "duet", True, ("It mostly waits.",)).dumps()
    rounds = {f"{side}-{n}.json": [n * factor] for n in (1, 2, 10) for side, factor in (("base", 1), ("head", 2))}
    sides = read(zipped(folder({f"out/{name}": each for name, each in {"manifest.json": manifest, **rounds}.items()})))
    assert (levels(sides.base), levels(sides.head)) == ([1, 2, 10], [2, 4, 20])
    assert (sides.design, sides.sequential, sides.warnings) == ("paired", True, ("It mostly waits.",))
    assert (sides.base[0].commit, sides.head[0].commit, sides.head[0].cpu) == (A, B, "AMD EPYC")


def test_a_base_without_benchmarks_is_still_a_side(folder):
    empty = {"benchwarden": 1, "benchmarks": []}
    sides = read(folder({"manifest.json": Manifest().dumps(), "base-1.json": empty, "head-1.json": [2]}))
    assert (sides.base[0].benchmarks, levels(sides.head), sides.warnings) == ((), [2], ())


def test_hand_made_rounds_stay_paired_when_one_is_lost(folder):
    files = {"base-1.json": [1], "head-1.json": [2], "base-2.json": [3], "Base_03.json": [5], "head-3.json": [6]}
    sides = load_sides(folder(files | {"commit.txt": B}))
    assert (levels(sides.base), levels(sides.head), sides.design) == ([1, 5], [2, 6], "paired")
    assert (sides.base[0].commit, sides.head[0].commit) == (None, B)
    assert "left out: 2" in sides.warnings[0]


def test_base_and_head_folders_are_one_machine(folder):
    path = folder({"base/out.json": [1], "base/commit.txt": A, "head/out.json": [2]})
    sides = read(path)
    assert (levels(sides.base), levels(sides.head), sides.design) == ([1], [2], "same-machine")
    assert (sides.base[0].commit, sides.head[0].commit) == (A, None)
    with pytest.raises(InputError, match="both base and head"):
        load(path)


@pytest.mark.parametrize(
    ("manifest", "message"),
    [(Manifest().dumps(), "no complete round"), (json.dumps({"benchwarden_rounds": 2}), "Upgrade")],
)
def test_unusable_rounds(folder, manifest, message):
    with pytest.raises(InputError, match=message):
        read(folder({"manifest.json": manifest, "base-1.json": [1]}))


def test_one_side_is_not_two(folder):
    with pytest.raises(InputError, match="only one side"):
        load_sides(folder({"out.json": [1]}))


def test_a_history_folder_has_a_run_in_each_entry(folder):
    path = folder({"runs/10.json": [10], "runs/2.json": [2], "runs/3/out.json": [3], "runs/3/commit.txt": A})
    history = load_history([path])
    assert levels(history) == [2, 3, 10]
    assert [run.commit for run in history] == [None, A, None]


def test_shards_and_several_paths_are_one_run_each(results, folder):
    assert len(load_history([results / "criterion"])) == 1
    path = folder({"a/run-1.json": [1], "a/run-2.json": [3], "b.json": [9]})
    assert levels(load_history([path / "b.json", path / "a"])) == [9, 2]
