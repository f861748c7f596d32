"""Any two measured commits, branches or tags."""

import json
from urllib.parse import urlencode

from tests.pages import MARKUP, headline, link, words
from tests.server.jobs.branch.stories import Pushes
from tests.story import report


async def compare(story, base, head=""):
    """Fails if the server asks GitHub anything."""
    asked = len(story.github.requests)
    found = await story.server.get(f"/repos/{story.repo.full_name}/compare?{urlencode({'base': base, 'head': head})}")
    await story.server.settled()
    assert len(story.github.requests) == asked
    return found


async def tag(story, **commits):
    story.repo.tags |= commits
    await story.github.install(story.repo)  # which refreshes the repository, as the server does every few minutes
    await story.server.settled()


async def test_what_changed_since_a_tag_is_judged_as_a_pull_request_is(story):
    story.configure("benchmarks:\n  - match: flaky\n    ignore: true")
    await story.history(12, parse=100, render=50, flaky=1)
    release = story.repo.branches["main"]
    await story.land(parse=100, render=50, flaky=1)
    tip = await story.land(parse=120, render=50, flaky=9)
    await tag(story, v2=release)

    _, form = await compare(story, "")
    status, html = await story.server.get(link(form, "What changed since v2?"))
    assert status == 200
    assert headline(html) in [f"1 benchmark is {size}% slower" for size in (19, 20, 21)]
    assert f"{tip[:7]} against {release[:7]} on main" in words(html)
    assert "11 earlier runs" in html
    assert link(html, "The commits in between").endswith(f"/compare/{release}...{tip}")
    for names in (release[:7].upper(), tip), ("refs/tags/v2", " heads/main "):
        assert headline((await compare(story, *names))[1]) == headline(html)
    assert headline((await story.server.get(f"/repos/{story.repo.full_name}/compare/v2...main"))[1]) == headline(html)
    assert "This looks backwards: v2 is 2 commits before main" in words((await compare(story, "main", "v2"))[1])

    later = await story.land(parse=100, render=50, flaky=1)
    _, html = await compare(story, "v2")
    assert headline(html).startswith("No slowdown found")
    assert later[:7] in html


async def test_a_name_without_results_gets_the_reason_and_a_way_on(story):
    story.configure("history: 10")
    first = await story.land(parse=100)
    await story.history(10, parse=100)
    kept = list(story.repo.commits)[-10:]
    skipped = story.repo.commit()
    await story.land(parse=100)
    await tag(story, old=first, skipped=skipped)

    for name, title, instead in [
        ("skipped", "That commit was not measured", kept[-1]),
        ("old", "Its results are no longer kept", kept[1]),
        ("f" * 40, "That commit has no results", kept[1]),
    ]:
        status, html = await compare(story, name)
        assert (status, headline(html)) == (404, title)
        status, html = await story.server.get(link(html, "Compare with that commit instead"))
        assert status == 200
        assert f"against {instead[:7]}" in words(html)

    status, html = await compare(story, "main", MARKUP)
    assert (status, headline(html)) == (404, "That name is not known")
    assert "<img" not in html
    status, html = await compare(story, "main", "main")
    assert (status, headline(html)) == (400, "These are the same commit")


async def test_a_branch_that_is_not_watched_is_compared_by_its_latest_run(story):
    await story.land(parse=100)
    story.repo.commit("fast/path", parents=[story.repo.branches["main"]])
    await story.measure("fast/path", parse=100)
    story.repo.commit("fast/path")
    await story.measure("fast/path", parse=400)
    assert "slower" in headline((await compare(story, "main", "fast/path"))[1])


async def test_a_workflow_that_measured_only_one_side_is_not_passed_over(story):
    first = await story.land(parse=100)
    await story.announce(story.repo.run(workflow="Nightly", artifacts={"bench-soak": story.files(soak=100)}))
    await story.land(parse=100)
    _, html = await compare(story, first)
    assert headline(html).startswith("Could not tell")
    assert "The workflow nightly did not measure main" in words(html)
    assert f"Neither {first[:7]} nor" not in words(html)
    await story.announce(story.repo.run(workflow="Weekly", artifacts={"bench-new": story.files(new=100)}))
    assert f"Neither {first[:7]} nor a commit before it has such results" in words((await compare(story, first))[1])


async def test_a_run_that_has_its_own_base_is_held_against_the_chosen_one(story):
    pushes = Pushes(story)
    first = await pushes.push()
    await pushes.push(parse=400)
    await pushes.push()
    _, html = await compare(story, first)
    assert f"against {first[:7]}" in words(html)
    assert "slower" in headline(html)


async def test_every_field_takes_a_commit_a_tag_or_the_address_of_either(story):
    release = await story.land(parse=100)
    tip = await story.land(parse=100)
    await tag(story, **{"lib/v2+1": release, "2026": release})
    name, site = story.repo.full_name, f"{story.github.web_url}/{story.repo.full_name}"
    chart = json.loads((await story.server.get(f"/api/v1/repos/{name}/benchmarks"))[1])["items"][0]["id"]
    for typed in [
        f" `{release[:7].upper()}` ",
        "lib/v2+1",
        "2026",
        f"{site}/commit/{release}?diff=split#diff-1",
        f"{site}/pull/3/commits/{release}/",
        f"{site}/releases/tag/lib%2Fv2%2B1",
        f"github.example/{name}/tree/lib/v2+1",
    ]:
        assert f"{tip[:7]} against {release[:7]}" in words((await compare(story, typed))[1]), typed
        status, reply = await story.server.get(f"/api/v1/repos/{name}/compare?{urlencode({'base': typed})}")
        assert (status, release in reply) == (200, True), typed
        _, page = await story.server.get(f"/repos/{name}/benchmarks/{chart}?{urlencode({'commit': typed})}")
        assert f"Selected commit {release[:7]}" in words(page), typed

    pull = await story.pull(parse=100)
    await story.say(pull, f"/bench rerun base={site}/commit/{release}")
    assert release[:7] in report(pull)


async def test_a_mistyped_parameter_or_address_is_named_by_a_page_of_ours(story):
    await story.land(parse=100)
    page = f"/repos/{story.repo.full_name}"
    for path, expected, said in [
        (f"/api/v1{page}/history?benchmrak=parse", 400, "no parameter benchmrak. Did you mean benchmark?"),
        (f"/api/v1{page}?branch=main", 400, "It takes none."),
        (f"/api/v1{page}/benchmarks?q=a&q=b", 400, "q is given twice"),
        (f"{page}?brnach=next", 400, "Did you mean branch?"),
        (f"{page}/compare?from=v1", 400, "no parameter from"),
        ("/?installation_id=1&setup_action=install&utm_source=chat", 200, "Repositories"),
        (f"{page}/pull/1", 404, "No such page"),
        (f"{page}/pulls/one", 404, "No such page"),
        ("/repo", 404, "No such page"),
    ]:
        status, text = await story.server.get(path)
        assert (status, said in text) == (expected, True), path
