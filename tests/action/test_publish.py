"""`benchwarden publish`, on pull requests, in the merge queue and on the default branch."""

import re
from dataclasses import replace

import pytest

from bot.action import label
from bot.formats import native
from bot.formats.profiles import stored
from bot.formats.rounds import Manifest
from bot.measure.rounds.folder import UNFINISHED
from bot.model import Run
from tests.action.jobs import BASE, READ, finished_event, pull_event, rounds
from tests.profiles import profile

SLOWER, SAME = rounds(Parse=1.5), rounds(Parse=1)
LABEL = "accept-regression"
CONFIG = ".github/benchwarden.yml"


@pytest.fixture
def pull(repo):
    return repo.open_pull("change")


@pytest.fixture
def fork_pull(repo):
    return repo.open_pull("change", head_repo=repo.fork())


async def test_a_regression_fails_the_job_and_a_second_push_updates_the_same_comment(runner, pull, github, tmp_path):
    first = await runner.publish(pull_event(pull), SLOWER, "--html", tmp_path / "report.html")
    (comment,) = pull.comments
    assert (first.status, first.outputs) == (1, {"verdict": "regressed"})
    assert first.summary.strip() in comment.body
    assert all(word in comment.body for word in ("Parse", LABEL, pull.head_sha[:7], BASE[:7]))
    assert "/bench " not in comment.body
    assert "Parse" in (tmp_path / "report.html").read_text()
    assert len(github.requests_for(pull.repo)) == 4

    pull.push()
    second = await runner.publish(pull_event(pull), SAME, run=2)
    assert (second.status, second.outputs) == (0, {"verdict": "clear"})
    assert pull.comments == [comment]
    assert pull.head_sha[:7] in comment.body


async def test_the_function_to_blame_is_linked_and_annotated(runner, repo, pull):
    def measured(cost, **fields):
        costs = {"main;lex": cost, "main;fold": 500}
        return replace(profile(costs, changed=["lex"], file="src/a,b.py"), benchmark="BenchmarkParse", **fields)

    profiles = stored.dumps([measured(500, is_base=True), measured(1000)])
    ended = await runner.publish(pull_event(pull), SLOWER | {stored.NAME: profiles})
    assert re.search(r"^::warning title=[^:,]+,file=src/a%2Cb\.py,line=\d+::.* lex\b", ended.log, re.MULTILINE)
    assert f"/{repo.full_name}/blob/{pull.head_sha}/src/" in pull.comments[0].body


async def test_a_late_run_never_sets_the_comment_back(runner, pull):
    old = pull_event(pull)
    pull.push()
    assert (await runner.publish(old, SLOWER, run=1)).status == 1
    assert not pull.comments

    await runner.publish(pull_event(pull), SAME, run=3)
    await runner.publish(pull_event(pull), SLOWER, run=2, GITHUB_RUN_ATTEMPT="5")
    assert not pull.comments[0].earlier_bodies
    await runner.publish(pull_event(pull), SLOWER, run=3, GITHUB_RUN_ATTEMPT="2")
    assert len(pull.comments[0].earlier_bodies) == 1


async def test_a_pasted_marker_is_not_ours_and_a_double_of_ours_is_removed(runner, pull):
    await runner.publish(pull_event(pull), SAME)
    (ours,) = pull.comments
    pull.comments.clear()
    later = ours.body.replace("run 1 ", "run 99 ")
    pasted = [pull.comment(author, later) for author in ("author", "github-actions", "other[bot]")]
    kept, _ = (pull.comment(ours.author, ours.body) for _ in range(2))

    await runner.publish(pull_event(pull), SLOWER, run=2)
    assert pull.comments == [*pasted, kept]
    assert [bool(each.earlier_bodies) for each in pull.comments] == [False, False, False, True]


async def test_a_label_added_later_accepts_in_a_rerun_in_the_queue_and_on_main(runner, repo, pull):
    opened = pull_event(pull)
    queue = "merge_group", {"merge_group": {"head_ref": f"refs/heads/{pull.enqueue()}"}}
    assert (await runner.publish(queue, SLOWER)).status == 1
    assert not pull.comments

    pull.add_label("Accept-Regression")
    rerun = await runner.publish(opened, SLOWER)
    assert (rerun.status, rerun.outputs["verdict"]) == (0, "clear")
    assert "accepted" in pull.comments[0].body
    assert (await runner.publish(queue, SLOWER)).status == 0
    pull.merge("squash")
    assert (await runner.publish(("push", {}), SLOWER)).status == 0
    repo.commit()
    pushed = await runner.publish(("push", {}), SLOWER)
    assert pushed.status == 1
    assert LABEL not in pushed.summary


async def test_the_label_covers_what_was_reported_when_it_was_added(runner, repo, pull):
    async def status(**slowdowns):
        pull.push()
        return (await runner.publish(pull_event(pull, "synchronize"), rounds(**slowdowns))).status

    assert await status(Parse=1.5, Lex=1) == 1
    pull.add_label(LABEL)
    assert await status(Parse=1.5, Lex=2) == 1  # this push came before any run had seen the label
    assert "and add it again" in pull.comments[0].body
    assert await status(Parse=1.5, Lex=2) == 1
    assert await status(Parse=1.5, Lex=1) == 0
    assert await status(Parse=3, Lex=1) == 1
    pull.add_label(LABEL)
    assert await status(Parse=3, Lex=1) == 0

    queue = "merge_group", {"merge_group": {"head_ref": f"refs/heads/{pull.enqueue()}"}}
    assert (await runner.publish(queue, rounds(Parse=3, Lex=1))).status == 0
    assert (await runner.publish(queue, rounds(Parse=3, Lex=2))).status == 1


async def test_with_no_comment_the_label_covers_only_the_push_that_it_was_added_to(runner, fork_pull):
    async def status(*event):
        return (await runner.publish(pull_event(fork_pull, *event), SLOWER, permissions=READ)).status

    fork_pull.add_label(LABEL)
    assert await status("labeled", LABEL) == 0
    fork_pull.push()
    assert await status("synchronize") == 1
    assert await status("labeled", "docs") == 1


async def test_a_forks_job_learns_what_is_accepted_from_the_second_workflows_comment(runner, repo, fork_pull):
    async def status(files):
        fork_pull.push()
        ended = await runner.publish(pull_event(fork_pull, "synchronize"), files, permissions=READ)
        conclusion = "failure" if ended.status else "success"
        run = repo.run(fork_pull, workflow="benchwarden", conclusion=conclusion, artifacts={"bench-measure": files})
        await runner.publish(finished_event(run), None, "--fail-on", "never")
        return ended.status

    assert await status(SLOWER) == 1
    fork_pull.add_label(LABEL)
    assert [await status(files) for files in (SLOWER, rounds(Parse=3), SLOWER)] == [0, 1, 0]


async def test_more_regressions_than_a_comment_can_list_are_accepted_for_their_commit(runner, pull):
    files = rounds(**{f"N{number}": 2 for number in range(label.MOST + 1)})
    await runner.publish(pull_event(pull), files)
    pull.add_label(LABEL)
    assert (await runner.publish(pull_event(pull, "labeled", LABEL), files)).status == 0
    pull.push()
    assert (await runner.publish(pull_event(pull, "synchronize"), files)).status == 1


async def test_a_label_that_was_removed_accepts_nothing(runner, pull):
    pull.add_label(LABEL)
    labelled = pull_event(pull)
    pull.labels.clear()
    assert (await runner.publish(labelled, SLOWER)).status == 1


async def test_thresholds_come_from_the_base_branch(runner, repo, pull):
    repo.commit("change", {CONFIG: "min-change: 90%"})
    assert (await runner.publish(pull_event(pull), SLOWER)).status == 1
    repo.commit("main", {CONFIG: "benchmarks: [{match: 'benchwarden/bench-measure: *', min-change: 90%}]\ncolour: red"})
    relaxed = await runner.publish(pull_event(pull), SLOWER)
    assert relaxed.status == 0
    assert "colour" in relaxed.summary


@pytest.mark.parametrize(
    ("config", "options", "files", "status", "comments"),
    [
        ("on-regression: warn", [], SLOWER, 0, 1),
        ("comment: never", [], SLOWER, 1, 0),
        ("comment: on-change", [], SAME, 0, 0),
        ("comment: on-change", [], {"failure.md": "It broke."}, 2, 1),
        ("", ["--no-comment"], SLOWER, 1, 0),
        ("", ["--fail-on", "never"], SLOWER, 0, 1),
        ("", ["--min-change", "90%"], SLOWER, 0, 1),
        ("benchmarks: [{match: '*', report-only: true}]", [], SAME, 0, 1),
        ("benchmarks: [{match: '*', report-only: true}]", ["--fail-on", "undecided"], SAME, 1, 1),
    ],
)
async def test_when_it_fails_and_when_it_comments(runner, repo, pull, config, options, files, status, comments):
    repo.commit("main", {CONFIG: config})
    ended = await runner.publish(pull_event(pull), files, *options)
    assert (ended.status, len(pull.comments)) == (status, comments)
    assert ended.summary


async def test_the_first_benchmarks_pass_with_a_warning_but_sides_with_none_in_common_do_not(runner, pull):
    def with_base(text):
        return SAME | {name: text for name in SAME if name.startswith("base")}

    new = await runner.publish(pull_event(pull), with_base(native.dumps(Run(()))))
    assert (new.status, new.outputs["verdict"]) == (0, "undecided")
    assert "::warning" in new.log
    assert (await runner.publish(pull_event(pull), with_base("BenchmarkOther 1 5 ns/op\n"))).status == 2


async def test_a_benchmark_that_only_head_breaks_fails_the_job_until_the_label_is_added(runner, repo, pull):
    def failing(*sides):
        files = rounds(Parse=1, Lex=1)
        broken = {name: text for name, text in files.items() if name.startswith(sides)}
        return files | {name: "--- FAIL: BenchmarkParse\n" + text.partition("\n")[2] for name, text in broken.items()}

    repo.commit("main", {CONFIG: "comment: on-change"})
    assert (await runner.publish(pull_event(pull), failing("head"))).status == 1
    assert "`accept-regression`" in pull.comments[0].body
    assert (await runner.publish(pull_event(pull), failing("base", "head"))).status == 0
    assert (await runner.publish(pull_event(pull), failing("head"), "--fail-on", "never")).status == 0
    pull.add_label("accept-regression")
    assert (await runner.publish(pull_event(pull), failing("head"))).status == 0


async def test_a_file_of_benchmarks_that_no_longer_loads_fails_the_job(runner, pull):
    files = {}
    for number in range(1, 7):
        works = {"test_a.py::test_parse": [1 + number / 1000], "test_a.py::test_lex": [2 + number / 1000]}
        files[f"base-{number}.json"] = native.dumps(Run.from_samples(works | {"test_b.py::test_render": [1.0]}))
        files[f"head-{number}.json"] = native.dumps(replace(Run.from_samples(works), failures={"test_b.py": "oops"}))
    ended = await runner.publish(pull_event(pull), files)
    assert ended.status == 1
    assert "`accept-regression`" in ended.summary


async def test_a_job_of_a_matrix_with_nothing_to_compare_does_not_hide_behind_the_others(runner, repo, pull):
    renamed = SAME | {name: text for name, text in rounds(Other=1).items() if name.startswith("head")}
    run = repo.run(pull, artifacts={"bench-a": rounds(A=1, B=1, C=1, D=1), "bench-b": renamed})
    assert (await runner.publish(pull_event(pull), run=run.id)).status == 2


async def test_rounds_that_were_cut_short_are_not_green(runner, pull):
    ended = await runner.publish(pull_event(pull), SAME | {"manifest.json": Manifest(warnings=(UNFINISHED,)).dumps()})
    assert (ended.status, ended.outputs["verdict"]) == (2, "undecided")


async def test_a_folder_that_was_never_written_replaces_the_earlier_verdict(runner, pull, tmp_path):
    await runner.publish(pull_event(pull), SAME)
    assert (await runner.step(pull_event(pull), "publish", tmp_path / "absent")).status == 2
    assert ["Could not tell" in comment.body for comment in pull.comments] == [True]


async def test_results_of_another_commit_are_named_as_that(runner, pull):
    event = pull_event(pull)
    for head, named in (("c" * 40, True), (event[1]["pull_request"]["head"]["sha"], False)):
        ended = await runner.publish(event, SAME | {"manifest.json": Manifest(head=head).dumps()})
        assert ("measured as head is" in ended.summary) == named


async def test_artifacts_that_were_not_read_are_named(runner, repo, pull):
    ended = await runner.publish(pull_event(pull), run=repo.run(pull, artifacts={"timings": SAME}).id)
    assert ended.status == 2
    assert "`timings`" in ended.summary


async def test_jobs_that_each_comment_lose_none_of_each_others_results(runner, pull):
    for name in ("bench-3.12", "bench-3.13", "bench-3.12"):
        await runner.publish(pull_event(pull), SAME, "--name", name)
    assert ["bench-3.13" in comment.body for comment in pull.comments] == [False, True]


async def test_a_final_job_reports_for_a_whole_matrix(runner, repo, pull):
    uploads = {"bench-a": rounds(Parse=1), "bench-b": rounds(Render=1.5), "coverage": rounds(Unrelated=2)}
    run = repo.run(pull, status="in_progress", artifacts=uploads)
    assert (await runner.publish(pull_event(pull), run=run.id)).status == 1
    (comment,) = pull.comments
    assert [word in comment.body for word in ("Parse", "Render", "Unrelated")] == [True, True, False]

    run.rerun(partial=True).upload("bench-b", rounds(Render=1))
    assert (await runner.publish(pull_event(pull), run=run.id)).status == 0
    lost_a_job = await runner.publish(pull_event(pull), None, "--jobs-result", "cancelled", run=run.id)
    assert (lost_a_job.status, lost_a_job.outputs["verdict"]) == (2, "undecided")
    assert pull.comments == [comment]


async def test_a_folder_of_downloaded_artifacts_is_one_report(runner, pull):
    files = {f"bench-{job}/{name}": text for job in "ab" for name, text in SAME.items()}
    ended = await runner.publish(pull_event(pull), files | {"bench-c/failure.md": "The set-up of head failed."})
    assert ended.status == 2
    assert all(word in pull.comments[0].body for word in ("bench-a", "bench-b", "bench-c", "set-up of head"))


@pytest.mark.parametrize(
    "artifacts", [{}, {"bench": b"PK\x03\x04 cut off"}, {"bench": {"out.txt": "BenchmarkParse 1 5 ns/op\n"}}]
)
async def test_a_run_without_usable_results_is_not_green(runner, repo, pull, artifacts):
    ended = await runner.publish(pull_event(pull), run=repo.run(pull, artifacts=artifacts).id)
    assert (ended.status, ended.outputs["verdict"], len(pull.comments)) == (2, "undecided", 1)


@pytest.mark.parametrize(("files", "status"), [(SAME, 0), (SLOWER, 1)])
async def test_a_forks_token_cannot_comment_and_that_is_no_error(runner, fork_pull, files, status):
    ended = await runner.publish(pull_event(fork_pull), files, permissions=READ)
    assert (ended.status, fork_pull.comments) == (status, [])
    assert "Parse" in ended.summary
    assert "--forks" in ended.log
    assert "::warning" not in ended.log


async def test_a_missing_permission_is_named(runner, repo, pull):
    assert "pull-requests: write" in (await runner.publish(pull_event(pull), SAME, permissions=READ)).log
    ended = await runner.publish(pull_event(pull), permissions={"contents": "read"}, run=repo.run(pull).id)
    assert ended.status == 2
    assert "actions: read" in ended.log


async def test_a_second_workflow_comments_for_a_fork_and_takes_no_orders_from_the_artifact(runner, repo, pull, github):
    same_branch_name = repo.open_pull("change", head_repo=repo.fork())
    extras = {"pr_number.txt": str(pull.number), CONFIG: "min-change: 90%", "failure.md": "@maintainer\n::error::#1"}
    run = repo.run(same_branch_name, conclusion="failure", artifacts={"bench-measure": SLOWER | extras})
    ended = await runner.publish(finished_event(run), None, "--fail-on", "never", run=run.id + 1)

    assert (ended.status, ended.outputs["verdict"], pull.comments) == (0, "regressed", [])
    (comment,) = same_branch_name.comments
    assert f"/actions/runs/{run.id}" in comment.body
    assert "@maintainer" not in comment.body
    assert len(ended.log.splitlines()) == 1
    assert len(github.requests_for(repo)) == 6


async def test_the_second_workflow_is_silent_on_a_cancelled_or_outdated_run(runner, repo, fork_pull):
    cancelled = repo.run(fork_pull, conclusion="cancelled")
    assert (await runner.publish(finished_event(cancelled))).status == 0
    outdated = repo.run(fork_pull, artifacts={"bench": SLOWER})
    fork_pull.push()
    assert (await runner.publish(finished_event(outdated))).status == 0
    assert not fork_pull.comments


async def test_a_lost_reply_makes_no_second_comment_and_an_outage_keeps_the_verdict(runner, repo, pull, github):
    github.fail("POST", "/comments", repo=repo, lose_reply=True)
    await runner.publish(pull_event(pull), SAME)
    assert len(pull.comments) == 1

    github.fail("GET", "/pulls/|/comments", repo=repo, times=2, status=429)
    ended = await runner.publish(pull_event(pull), SLOWER, "--config", runner.folder / "step-1/summary")
    assert ended.status == 1
    assert "could not be written" in ended.log


@pytest.mark.parametrize(("variable", "advice"), [("GITHUB_TOKEN", "github.token"), ("GITHUB_EVENT_PATH", "compare")])
async def test_outside_a_workflow_it_says_what_is_missing(runner, pull, variable, advice):
    ended = await runner.publish(pull_event(pull), SAME, **{variable: ""})
    assert ended.status == 2
    assert advice in ended.log
