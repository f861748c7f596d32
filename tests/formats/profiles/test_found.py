import json
import tracemalloc
from dataclasses import replace

import pytest

from bot.analysis import compare_suites
from bot.formats import load, load_sides, native, read
from bot.formats.profiles import folded, found, stored
from bot.model import InputError, Sides
from bot.server.store import codec
from tests.profiles import profile, slower_sides

BASE = "main (app.py:3);fold (lib.py:9) 400\nmain (app.py:4);render (lib.py:30) 600\n"
HEAD = "main (app.py:3);fold (lib.py:11) 560\r\nmain (app.py:4);render (lib.py:32) 480\r\n"
COSTS = {"main;fold": 400, "main;render": 600}
SIDES = slower_sides(profile(COSTS), profile(COSTS | {"main;fold": 700}, changed=["fold"], calls={}))


def write(folder, files):
    for side in ("base", "head"):
        runs = getattr(SIDES, side)
        files = files | {f"{side}-{number}.json": native.dumps(run) for number, run in enumerate(runs, start=1)}
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)
    return folder


def first_row(sides):
    return compare_suites({"": sides}).to_dict()["benchmarks"][0]


@pytest.mark.parametrize(
    "name",
    ["{}.folded", "{}/parse_large.folded", "profiles/parse-large.{}.collapsed", "{}_Parse_Large.txt", "{}/cpu.folded"],
)
def test_folded_stacks_reach_their_benchmark(tmp_path, name):
    sides = load_sides(write(tmp_path, {name.format("base"): BASE, name.format("head"): HEAD}))
    assert [(each["function"], each["line"]) for each in first_row(sides)["causes"]] == [("fold", 11)]
    assert not sides.warnings


def test_each_job_may_upload_its_own_stacks(tmp_path):
    runs = []
    for side, stacks, run in (("main", BASE, SIDES.base[0]), ("pull", HEAD, SIDES.head[0])):
        (tmp_path / side).mkdir()
        (tmp_path / side / "results.json").write_text(native.dumps(run))
        (tmp_path / side / "parse_large.folded").write_text(stacks)
        runs.append(load(tmp_path / side))
    sides = Sides([*SIDES.base[1:], runs[0]], [*SIDES.head[1:-1], SIDES.head[1], runs[1]], "paired")
    assert first_row(sides)["causes"][0]["function"] == "fold"


def test_the_stacks_of_another_benchmark_explain_nothing(tmp_path):
    comparison = compare_suites(
        {"": load_sides(write(tmp_path, {"base/render.folded": BASE, "head/render.folded": HEAD}))}
    )
    assert not any(row.attribution for row in comparison.rows)
    assert "Name each file after its benchmark" in comparison.warnings[-1]


def test_profiles_survive_the_folder_and_the_store(tmp_path):
    sides = read(write(tmp_path, {stored.NAME: stored.dumps(SIDES.head[-1].profiles)}))
    assert first_row(codec.decode(codec.encode(sides)))["causes"] == first_row(SIDES)["causes"] != []


def spoiled(**fields):
    document = json.loads(stored.dumps(SIDES.head[-1].profiles))
    document["head"][0] |= fields
    return json.dumps(document)


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("head.folded", "main;fold twelve\n", "line 1 is not a folded stack"),
        ("head.folded", "", "no samples"),
        ("head.folded", BASE * 200, "which is the limit"),
        (stored.NAME, spoiled(stacks=[[0], [99]]), "not listed"),
        (stored.NAME, spoiled(stacks=[[0], [0] * 129]), "at most 128"),
        (stored.NAME, spoiled(costs=[[1], [-1]]), "greater than or equal to 0"),
        (stored.NAME, spoiled()[:200], "not JSON"),
    ],
    ids=range(7),
)
def test_a_bad_profile_costs_a_warning_and_not_the_verdict(tmp_path, monkeypatch, name, text, why):
    monkeypatch.setattr(found, "MAX_CHARACTERS", 10_000)
    sides = load_sides(write(tmp_path, {name: text}))
    assert (first_row(sides)["verdict"], first_row(sides)["causes"]) == ("regressed", None)
    assert why in sides.warnings[0]


@pytest.mark.parametrize(
    "fields",
    [{"functions": [[]] * 50_000}, {"stacks": [[""] * 100] * 500}, {"costs": [[""] * 100] * 500}],
    ids=["functions", "stacks", "costs"],
)
def test_a_long_list_of_bad_items_takes_no_more_memory_than_its_json(fields):
    text = spoiled(**fields)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=rf"head\.0\.{next(iter(fields))}\.0\.0"):
            stored.parse(text)
        assert tracemalloc.get_traced_memory()[1] < 30 * len(text)
    finally:
        tracemalloc.stop()


def test_more_lists_than_any_profiles_hold_are_not_parsed():
    with pytest.raises(InputError, match="2,000,000 lists"):
        stored.parse("[" + "[]," * stored.MAX_LISTS)


def test_a_profile_without_any_cost_explains_nothing():
    base, head = SIDES.head[-1].profiles
    assert first_row(slower_sides(base, replace(head, costs=head.costs * 0)))["causes"] is None


@pytest.mark.parametrize(
    ("frame", "function"),
    [
        ("fold (/home/runner/work/app/app/src/lib.py:8)", ("fold", "src/lib.py", 8, True)),
        ("dumps (json/__init__.py:231)", ("dumps", "json/__init__.py", 231, False)),
        ("get (.venv/lib/site-packages/a.py)", ("get", ".venv/lib/site-packages/a.py", 0, False)),
        ("block in fold - lib/a.rb:4", ("block in fold", "lib/a.rb", 4, True)),
        ("fold file:///__w/app/app/lib.js:4:17", ("fold", "lib.js", 4, True)),
        ("fold(int const&, char*)+0x1f", ("fold(int const&, char*)", "", 0, False)),
        ("main.(*Lexer).next", ("main.(*Lexer).next", "", 0, False)),
    ],
)
def test_frames_of_the_usual_profilers(frame, function):
    [parsed] = folded.parse(f"{frame} 3", "").functions
    assert (parsed.name, parsed.file, parsed.line, parsed.own) == function


@pytest.mark.parametrize(
    "frame",
    [
        "shop/Cart$$Lambda${0}1.0x00007f3a1c0a{0}400.apply",
        "shop.Cart$$Lambda/0x00007f3a1c0a{0}400.apply",
        "shop.Cart.lambda$total${0} (Cart.java:7)",
        "jdk.proxy2.$Proxy{0}.total",
        "shop.Cart$$SpringCGLIB$${0}.total",
        "Shop.Cart+<>c__DisplayClass{0}_0.<Total>b__{0}",
        "shop::total::h0123456789abcde{0}",
        "total.constprop.{0}",
        "total()::{{lambda(int)#{0}}}::operator()",
    ],
)
def test_generated_numbers_make_no_new_function(frame):
    base, head = (folded.parse(f"main;{frame.format(number)} 10\n", "total") for number in (4, 7))
    assert base.functions == head.functions
