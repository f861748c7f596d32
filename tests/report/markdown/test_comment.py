import re
from dataclasses import replace

import pytest

from bot.analysis import Modes
from bot.report.context import AcceptanceNote, Baseline, CommandOffer, Context, LabelOffer
from bot.report.markdown.comment import comment
from tests.report.examples import BASE, PULL, Rendered, comparison, one_sided, quiet, row, side


def above_the_fold(text):
    return text.split("<details>")[0].replace("\u00a0", " ")


@pytest.mark.parametrize(
    ("example", "in_sight"), [(row(), True), (row(verdict="inconclusive", floor=20.0), True), (quiet(), False)]
)
def test_a_warning_is_folded_away_only_when_the_result_is_clear(example, in_sight):
    text = comment(comparison(example, warnings=("Different CPUs.",)), PULL)
    assert "Different CPUs." in text
    assert ("Different CPUs." in above_the_fold(text)) == in_sight


COMMANDS = {"/bench accept <reason>", "/bench confirm"}


@pytest.mark.parametrize(
    ("offer", "for_the_author", "in_the_fold"),
    [
        (CommandOffer(author_can_write=True), COMMANDS, set()),
        (CommandOffer(author_can_write=False), set(), COMMANDS),
        (LabelOffer("slow-is-fine", author_can_write=True), {"slow-is-fine"}, set()),
        (None, set(), set()),
    ],
)
def test_the_author_is_offered_only_what_the_author_may_do(offer, for_the_author, in_the_fold):
    top, _, fold = comment(comparison(row(), row("lex", "suspect")), replace(PULL, offer=offer)).partition("<details>")
    offered = [set(Rendered(part).code) & {*COMMANDS, "slow-is-fine"} for part in (top, fold)]
    assert offered == [for_the_author, in_the_fold]


def test_an_author_who_cannot_add_the_label_is_sent_to_a_maintainer():
    top = above_the_fold(comment(comparison(row()), replace(PULL, offer=LabelOffer("slow-is-fine"))))
    assert "ask a maintainer to add the label `slow-is-fine`" in top


def test_an_acceptance_by_label_names_the_label_and_ends_the_offer():
    acceptance = AcceptanceNote("", "", frozenset({("", "parse", "time")}), label="slow-is-fine")
    text = comment(comparison(row()), replace(PULL, acceptances=(acceptance,), offer=LabelOffer("slow-is-fine")))
    assert "The label `slow-is-fine` accepts `parse` (21% slower)." in text
    assert text.count("slow-is-fine") == 1


@pytest.mark.parametrize(
    ("cpu_models", "floor", "advised"), [("unrecorded", 0.3, True), ("unrecorded", 0.05, False), ("same", 0.3, False)]
)
def test_recording_the_cpu_is_advised_in_the_fold_where_it_could_help(cpu_models, floor, advised):
    text = comment(comparison(quiet(floor=floor), cpu_models=cpu_models), PULL)
    assert ("cpu.txt" in text) == advised
    assert "cpu.txt" not in above_the_fold(text)


def test_a_second_measurement_is_mentioned():
    assert "measured 2 times" in above_the_fold(comment(comparison(quiet(head=side(0.3, runs=2))), PULL))


def test_a_doubtful_baseline_is_labelled():
    context = replace(PULL, baselines=(Baseline(BASE, "release", approximate=True, distance=3),) * 2)
    text = comment(comparison(quiet()), context)
    assert text.count("`b71e0d3` on `release` (approximate") == 1
    assert "3 commits back" in text


def test_a_two_valued_metric_shows_its_shares():
    text = comment(comparison(row(unit="unitless", modes=Modes(0.0, 0.25, 0.2, 0.8))))
    assert text.count("0.25 rather than 0 in 20% of base's samples and 80% of head's") == 2


def test_trouble_comes_before_the_numbers():
    failed = one_sided("link", "missing", error="out of memory")
    context = replace(PULL, problems=("The Windows run was cancelled.",), notes=("Measuring again.",))
    top = above_the_fold(comment(comparison(row(), failed), context))
    order = "run was cancelled", "`link` failed: out of memory", "**21% slower**", "Measuring again."
    assert sorted(order, key=top.index) == list(order)


def test_with_no_results_there_is_no_table_and_no_link():
    context = Context(PULL.head, problems=("The run failed.",), page_url="https://example.org/report")
    rendered = Rendered(comment(comparison(), context))
    assert "The run failed." in rendered.text
    assert not {"table", "details", "a"} & set(rendered.tags)


def test_the_only_link_is_to_the_page_if_there_is_one():
    url = "https://example.org/r/a_b(c)"
    assert Rendered(comment(comparison(row()), replace(PULL, page_url=url))).links == [url]
    assert Rendered(comment(comparison(row()), PULL)).links == []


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
