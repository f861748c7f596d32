from dataclasses import replace

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from bot.analysis import compare_suites
from bot.report.context import AcceptanceNote, CommandOffer, Context
from bot.report.html.page import report_page
from bot.report.markdown import comment as markdown
from bot.report.markdown import explanation
from bot.report.text import terminal
from bot.report.words import causes
from tests.golden.files import assert_golden
from tests.profiles import profile, slower_sides

CONTEXT = Context("4f2a91c" + "0" * 33, offer=CommandOffer(), source_url="https://github.com/acme/app/blob/4f2a91c")
BASE = {"main;parse": 200, "main;parse;normalise;~sorted": 100, "main;parse;fold": 300, "main;render": 400}
HEAD = BASE | {"main;parse;normalise;~sorted": 330, "main;render": 470}
HOSTILE = "<img src=x>`|@all [a](b) ##[error]\x1b"


def compared(head=HEAD, **options):
    options = {"changed": ["normalise"], "calls": {"render": 1.2}, "file": "src/lexer.py"} | options
    base = profile(BASE, calls={}, file=options["file"])
    return compare_suites({"": slower_sides(base, profile(head, **options))})


def test_the_whole_text():
    comparison = compared()
    texts = [
        markdown.comment(comparison, CONTEXT),
        explanation.explain(comparison.rows[:1], comparison, CONTEXT),
        terminal.text(comparison, width=None, colour=False),
    ]
    assert_golden("causes.md", "\n---\n\n".join(texts))


def test_says_so_when_nothing_stands_out():
    comparison = compared(BASE)
    assert causes.NOTHING in markdown.comment(comparison, CONTEXT)
    assert causes.annotations(comparison, CONTEXT) == []


def test_annotates_only_a_changed_function_of_a_regression_that_nobody_accepted():
    [annotation] = causes.annotations(compared(), CONTEXT)
    assert (annotation.path, annotation.line, annotation.title) == ("src/lexer.py", 8, "parse_large is 30% slower")
    accepted = AcceptanceNote("maintainer", "", frozenset({("", "parse_large", "time")}))
    assert causes.annotations(compared(), replace(CONTEXT, acceptances=(accepted,))) == []


@pytest.mark.parametrize("file", ["/etc/lexer.py", "../../../other/repo/lexer.py"])
def test_links_only_into_the_repository(file):
    assert "/blob/" not in markdown.comment(compared(file=file), CONTEXT)
    assert causes.annotations(compared(file=file), CONTEXT) == []


def test_names_and_paths_stay_text():
    comparison = compared(BASE | {f"main;{HOSTILE};~{HOSTILE}": 300}, changed=[HOSTILE], file=f"{HOSTILE}.py")
    comment = markdown.comment(comparison, CONTEXT)
    rendered = cmarkgfm.github_flavored_markdown_to_html(comment, Options.CMARK_OPT_UNSAFE)
    for html in (rendered, report_page(comparison, CONTEXT, title="")):
        assert "&lt;img src=x&gt;" in html
        assert "<img" not in html
        assert 'href="b"' not in html
    for text in (terminal.text(comparison, width=80, colour=False), causes.annotations(comparison, CONTEXT)[0].message):
        assert "\x1b" not in text
        assert "##[" not in text
