"""Whatever a stranger writes stays text, in every kind of Markdown that we post."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.analysis.reasons import Reason
from bot.report.context import AcceptanceNote, Baseline, Context
from bot.report.markdown import commit_check, incident, markup
from bot.report.markdown.comment import comment
from bot.report.markdown.explanation import explain
from tests.report.examples import BASE, HEAD, Rendered, alert, comparison, one_sided, row, step, streak

SNIPPETS = [
    *"`|\\*_~[]()<>&#@$!:.-+='\" \n\r\t\0",
    *["``", "```", "\\|", "    ", "1. ", "---", "===", "\u202e", "\u2028", "\ud800", "\u00a0", "word", "é"],
    *["@user", "@org/team", "#12", "GH-12", "org/repo#12", "deadbeef1", ":tada:", "&#64;user", "$x$", "[^1]"],
    *["https://example.org", "www.example.org", "a@example.org", "[a](b)", "![a](b)", "[a]: b", "/bench accept x"],
    *["<img src=x>", "</details>", "<!--", "-->", "</sub>", "<pre>", "::error::", "##[error]"],
]
HOSTILE = st.lists(st.sampled_from(SNIPPETS) | st.text(max_size=3), min_size=1, max_size=8).map("".join)
ACTS = re.compile(r"@|#\d|GH-\d|://|www\.|:\w+:|\$|[0-9a-f]{7}")
quick = settings(derandomize=True, deadline=None, database=None, max_examples=200)


def documents(text, count=1):
    """Every document, with `text` in each place that a stranger can fill."""
    names = [text + "x" * number for number in range(count)]
    fields = {"metric": text, "unit": text, "suite": text, "why": Reason("example", text), "history": np.ones(3)}
    rows = [row(name, **fields) for name in names]
    rows += [one_sided(name, "missing", error=text, suite=f"{text}2") for name in names]
    result = comparison(*rows, warnings=tuple(names))
    acceptances = [AcceptanceNote(text, text, frozenset({(text, name, text)})) for name in names]
    baselines = [Baseline(BASE, name) for name in names]
    context = Context(HEAD, tuple(baselines), tuple(names), tuple(names), tuple(acceptances))
    slowdown = step(*(alert(name, metric=text, unit=text, suite=name) for name in names))
    streaks = [streak(name, 1, metric=text, suite=name) for name in names]
    state = commit_check.CommitState(9, 3, [slowdown] * count, streaks, unproven=rows, over_limit=rows, problems=names)
    about_a_branch = (
        incident.body(slowdown, text),
        incident.on_pull(slowdown, slowdown, text),
        commit_check.title(state),
    )
    unlinked = (re.sub(f"{HEAD}|{BASE}|{HEAD[:7]}", "commit", text) for text in about_a_branch)  # meant to link
    return comment(result, context), explain(rows, result), *unlinked, commit_check.summary(state)


def structure(rendered):
    return [tag for tag in rendered.tags if tag not in ("code", "wbr")]


HARMLESS = [structure(Rendered(document)) for document in documents("x")]


@quick
@given(HOSTILE)
def test_a_stranger_adds_no_markup_mention_link_or_command(text):
    for document, harmless in zip(documents(f"{text} x"), HARMLESS, strict=True):
        rendered = Rendered(document)
        assert structure(rendered) == harmless
        assert not ACTS.search(rendered.prose)
        assert not re.search(r"@\w|##\[|^\s*(/bench|::)", document, re.MULTILINE)


@quick
@given(HOSTILE)
def test_literal_text_is_one_paragraph(text):
    rendered = Rendered(markup.literal(text))
    assert set(rendered.tags) <= {"p", "code"}
    assert not ACTS.search(rendered.prose)


@quick
@given(st.text("`|\\ *_<>&:/.[a", min_size=1, max_size=150).filter(str.strip))
def test_a_name_in_a_table_reads_as_it_was_written(name):
    table = "\n".join(["| a | b |", "|-|-|", markup.table_row(markup.label(row(name), suite=False), "next")])
    rendered = Rendered(table)
    assert "".join(rendered.code) == name
    assert "<td>next</td>" in rendered.html


@pytest.mark.parametrize("filler", ["a", "界", "😀", "\U000e0001", "`", "|", "@ ", "`a` "])
def test_everything_fits_in_bytes(filler):
    for document in documents(filler * 1200, count=60):
        assert len(document.encode()) < 64_000


def test_ordinary_prose_is_left_alone():
    text = "results.json (line 3) is cut off: add `--save-data`, and run it again."
    assert markup.literal(text) == text


def test_a_long_name_may_wrap_at_its_separators():
    name = "tests/benchmarks/storage/test_writes.py::test_write_many_rows[sqlite-1000]"
    expected = "`tests/benchmarks/storage/test_writes.py::`<wbr>`test_write_many_rows[sqlite-1000]`"
    assert markup.label(row(name), suite=False) == expected
