import re
from dataclasses import replace

import pytest

from bot.analysis import Modes
from bot.report.context import AcceptanceNote, Baseline, Context
from bot.report.markdown import comment
from tests.report.examples import BASE, PULL, Rendered, comparison, one_sided, quiet, row, side


def above_the_fold(text):
    return text.split("<details>")[0].replace("\u00a0", " ")


def test_a_regression():
    rows = quiet(), row("parse_large"), one_sided("emit", "new")
    assert above_the_fold(comment(comparison(*rows), PULL)).splitlines() == [
        "### 1 benchmark is 21% slower",
        "",
        "| Benchmark | Base | This&nbsp;PR | Change (95% range) | ← better · worse → |",
        "|---|--:|--:|---|---|",
        "| `parse_large` | 298 ms | 361 ms | **21% slower**<br><sub>12% to 30%, +35.8 to +89.4 ms</sub> "
        "| `·│···━━━●━━━·` |",
        "",
        "1 unchanged, 1 new. Changes under about 11% could have been missed. "
        "`4f2a91c` against `b71e0d3` on `main`; noise learned from 42 runs.",
        "",
        "Intended? Comment `/bench accept <reason>`.",
        "",
    ]


def test_a_clean_result_takes_three_lines_and_gives_the_floor():
    text = comment(comparison(quiet("lex"), quiet("parse"), warnings=("Keep the samples.",)), PULL)
    assert above_the_fold(text).strip().splitlines() == [
        "### No slowdown found; changes under about 11% could have been missed",
        "",
        "2 unchanged. `4f2a91c` against `b71e0d3` on `main`; noise learned from 42 runs.",
    ]
    assert "Keep the samples." in text
    assert {"lex", "parse"} <= set(Rendered(text).code)


def test_a_warning_is_in_plain_sight_beside_an_alarm():
    assert "Different CPUs." in above_the_fold(comment(comparison(row(), warnings=("Different CPUs.",)), PULL))


def test_a_suspect_is_not_stated_as_a_fact():
    top = above_the_fold(comment(comparison(row(verdict="suspect")), PULL))
    assert "21% slower, *not proven*" in top
    assert "/bench confirm" in top
    assert "/bench accept" not in top


def test_an_acceptance_says_who_how_much_and_why():
    acceptance = AcceptanceNote("maintainer", "it now validates", frozenset({("", "parse", "time")}))
    top = above_the_fold(comment(comparison(row()), replace(PULL, acceptances=(acceptance,))))
    assert "`maintainer` accepted `parse` (21% slower): it now validates" in top
    assert "21% slower, *accepted*" in top
    assert "/bench accept" not in top


def test_a_doubtful_baseline_is_labelled():
    context = replace(PULL, baselines=(Baseline(BASE, "release", approximate=True, distance=3),) * 2)
    text = comment(comparison(quiet()), context)
    assert text.count("`b71e0d3` on `release` (approximate; the nearest with results, 3 commits back)") == 1


@pytest.mark.parametrize(
    ("result", "source"),
    [
        (comparison(quiet(), history_runs=0), "no history yet"),
        (comparison(quiet(head=side(0.3, runs=2))), "measured 2 times; noise learned from 42 runs"),
        (comparison(quiet(head=side(0.3, runs=30)), design="paired"), "30 rounds on one machine"),
    ],
)
def test_the_summary_says_what_the_noise_rests_on(result, source):
    assert source in above_the_fold(comment(result, PULL))


def test_a_two_valued_metric_shows_its_shares():
    text = comment(comparison(row(unit="unitless", modes=Modes(0.0, 0.25, 0.2, 0.8))))
    assert text.count("0.25 rather than 0 in 20% of base's samples and 80% of head's") == 2


def test_trouble_comes_before_the_numbers():
    failed = one_sided("link", "missing", error="out of memory")
    context = replace(PULL, problems=("The Windows run was cancelled.",), notes=("Measuring again.",))
    top = above_the_fold(comment(comparison(row(), failed), context))
    order = "run was cancelled", "`link` failed: out of memory", "**21% slower**", "Measuring again."
    assert sorted(order, key=top.index) == list(order)


def test_nothing_to_compare():
    context = Context(PULL.head, problems=("The run failed.",), page_url="https://example.org/report")
    assert comment(comparison(), context) == "### No results to compare\n\n⚠️ The run failed.\n\nCommit `4f2a91c`.\n"
    no_baseline = comment(comparison(one_sided("parse", "new")), Context(PULL.head))
    assert no_baseline.startswith("### No baseline to compare with\n\n1 benchmark measured.")
    assert "500 ms" in Rendered(no_baseline).text


def test_the_only_link_is_to_the_page_if_there_is_one():
    url = "https://example.org/r/a_b(c)"
    assert Rendered(comment(comparison(row()), replace(PULL, page_url=url))).links == [url]
    assert Rendered(comment(comparison(row()), PULL)).links == []


def test_commands_are_offered_only_on_a_pull_request():
    assert "/bench" not in comment(comparison(row(), row("lex", "suspect")))


def test_equal_names_are_told_apart_by_their_suite():
    text = comment(comparison(row(suite="linux"), row(suite="macos")))
    assert "`parse` in `linux`" in text
    assert "`parse` in `macos`" in text
    assert "linux" not in comment(comparison(row(suite="linux")))


def test_thousands_of_benchmarks_fit_with_the_worst_first_and_the_rest_counted():
    calm = [quiet(f"calm_{number}") for number in range(3000)]
    worse = [row(f"worse_{number}", change=(number / 100, 0.005, 0.9)) for number in range(1, 51)]
    text = comment(comparison(*calm, *worse), PULL)
    top, fold = text.split("<details>")
    assert 60_000 < len(text.encode()) < 64_000
    assert re.findall(r"worse_(\d+)", top) == [str(number) for number in range(50, 30, -1)]
    assert "30 more changed" in top
    assert fold.count("worse_") == 50
    assert f"{3000 - fold.count('calm_'):,} more left out" in fold
    assert fold.endswith("</details>\n")
