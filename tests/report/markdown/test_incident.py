import pytest

from bot.report.markdown.incident import announcement, body, title
from tests.report.examples import BASE, HEAD, Rendered, alert, recovered, step

PARSE, LEX = alert("parse"), alert("lex", (0.5, 0.4, 0.6))


def test_the_issue_names_the_commit_its_pull_request_and_each_range():
    slowdown = step(PARSE, LEX, pull=88)
    issue = Rendered(body(slowdown, "main", "https://example.org/history"))
    assert title(slowdown) == "2 benchmarks are up to 50% slower since 4f2a91c"
    assert f"The first bad commit is {HEAD} (#88); the last good one is {BASE}." in issue.prose
    assert issue.text.index("40% to 60%") < issue.text.index("12% to 30%")
    assert issue.links == ["https://example.org/history"]


def test_unmeasured_commits_share_the_suspicion():
    text = body(step(PARSE, unmeasured=2), "main")
    assert f"one of the 3 commits after {BASE}, up to and including {HEAD}." in text
    assert "first bad commit" not in text
    assert f"benchwarden bisect {BASE} {HEAD} --benchmark parse\n" in text
    assert f"benchwarden bisect {BASE} {HEAD}\n" in body(step(alert("$(reboot)"), unmeasured=2), "main")
    assert "bisect" not in body(step(PARSE), "main")


def test_the_issue_follows_a_recovery():
    partly = Rendered(body(step(PARSE, recovered(LEX)), "main")).text
    assert partly.startswith("1 benchmark is 21% slower on main.")
    assert title(step(PARSE, recovered(LEX))) == "1 benchmark is 21% slower since 4f2a91c"
    assert "1 of 2 recovered so far." in partly
    assert partly.index("21% slower12%") < partly.index("50% slower, recovered")
    wholly = body(step(recovered(PARSE), recovered(LEX)), "main")
    assert wholly.startswith("**Everything has recovered** on `main`.")
    assert "close it" not in wholly


@pytest.mark.parametrize(
    "ping", ["@everyone", "<!channel>", "&lt;!here&gt;", "<@U123>", "[a](b)", "https://evil.example", "\nnew line"]
)
def test_a_name_cannot_ping_or_link_in_an_announcement(ping):
    note = step(alert(ping, metric=ping), issue=7)
    heading, text = announcement(note, ping, "example/project", "https://github.example/example/project")
    assert ping not in heading + text
    assert not set(heading + text) & set("@<>&")
    assert text.endswith("\nhttps://github.example/example/project/issues/7")
