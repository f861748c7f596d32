"""Everything that the App writes on GitHub, in the situations that people meet most."""

import re

import pytest

from tests.golden.files import assert_golden, steady_hashes
from tests.golden.measurements import SUITE, Machine, Metric, counts, with_noise
from tests.story import check, report

SLOWER = SUITE | {"parse_large": 363}


class Transcript:
    """Plays a story, and writes down what its reader sees."""

    def __init__(self, story):
        self.story = story
        self.cpu = "AMD EPYC 7763"
        self._machine = Machine()
        self._sections = []

    def run(self, target, artifacts, *, typical=True):
        run = self.story.repo.run(target)
        for name, suite in artifacts.items():
            results = self._machine.measure(suite, typical=typical, cpu=self.cpu)
            run.upload(name, {"results.json": results, "commit.txt": run.checkout_sha})
        return run

    async def history(self, commits=12, **artifacts):
        for _ in range(commits):
            self.story.repo.commit()
            self.run(None, artifacts, typical=False)
        await self.story.github.install(self.story.repo)
        await self.story.server.settled()

    async def pull(self, **artifacts):
        pull = self.story.repo.open_pull("change")
        await self.story.announce(self.run(pull, artifacts))
        self.note_report(pull)
        return pull

    async def land(self, suite):
        sha = self.story.repo.commit()
        await self.story.announce(self.run(None, {"bench": suite}))
        return sha

    async def say(self, pull, command):
        self.note(f"reply to {command}", await self.story.say(pull, command) or "(none)")

    def note(self, heading, text):
        self._sections.append(f"======== {heading}\n{text.rstrip()}\n")

    def note_check(self, shown, heading="check", comment=""):
        buttons = [f"button: {action['label']} ({action['description']})" for action in shown.actions]
        summary = "(the summary is the comment)" if shown.summary in comment else shown.summary
        self.note(f"{heading}: {shown.conclusion}", "\n".join([f"title: {shown.title}", *buttons, "", summary]))

    def note_report(self, pull):
        self.note_check(check(pull), comment=report(pull))
        self.note("comment", report(pull))

    def note_issue(self, issue):
        self.note(f"issue: {issue.state}", f"title: {issue.title}\n\n{issue.body}")
        for comment in issue.bot_comments:
            self.note("comment on the issue", comment.body)

    def assert_golden(self, name):
        text = "\n".join(self._sections).replace(self.story.repo.full_name, "OWNER/REPO")
        text = re.sub(rf"{re.escape(self.story.server.url)}[^\s)>]*", "https://benchwarden.example/PAGE", text)
        text = re.sub(r"<!-- benchwarden: .+? -->", "<!-- benchwarden: ID -->", text)
        assert_golden(f"app/{name}.md", steady_hashes(text, self.story.repo.commits))


@pytest.fixture
def transcript(story):
    return Transcript(story)


def rates(query, parse):
    return SUITE | {"query": Metric(query, "ops/s"), "parse_large": parse}


PULL_REQUESTS = {
    "clean": (SUITE, SUITE),
    "clean_on_hosted_runners": (with_noise(SUITE, 0.04), SUITE),
    "suspect": (with_noise(SUITE, 0.05), SUITE | {"render": 60}),
    "too_noisy": (with_noise(SUITE, 0.8), SUITE),
    "failed_benchmark": (SUITE, SUITE | {"render": "ValueError: no such template", "export": 20}),
    "most_missing": (SUITE, {"render": 48}),
    "rates_beside_times": (rates(20_000, 300), rates(11_000, 510) | {"search": 8}),
    "counts": (counts(0, 4096, 210_000), counts(1, 6144, 231_000)),
}


@pytest.mark.parametrize("name", PULL_REQUESTS)
async def test_a_pull_request(transcript, name):
    base, head = PULL_REQUESTS[name]
    await transcript.history(bench=base)
    await transcript.pull(bench=head)
    transcript.assert_golden(name)


async def test_a_slowdown_that_is_explained_and_accepted(transcript):
    await transcript.history(bench=SUITE)
    pull = await transcript.pull(bench=SLOWER)
    await transcript.say(pull, "/bench explain parse_large")
    await transcript.say(pull, "/bench accept the parser now checks its input")
    transcript.note_report(pull)
    transcript.assert_golden("slower_then_accepted")


async def test_an_author_with_write_access_adds_a_benchmark_that_is_over_its_limit(transcript):
    transcript.story.repo.roles["author"] = "write"
    transcript.story.configure("benchmarks: [{match: export, max: 10 ms}]")
    await transcript.history(bench=SUITE)
    pull = await transcript.pull(bench=SUITE | {"export": 20})
    await transcript.say(pull, "/bench explain export")
    await transcript.say(pull, "/bench accept the limit is too strict")
    transcript.note_report(pull)
    transcript.assert_golden("over_its_limit")


async def test_no_baseline(transcript):
    await transcript.pull(bench=SUITE)
    transcript.assert_golden("no_baseline")


async def test_a_matrix_with_no_history_and_no_cpu_model(transcript):
    transcript.cpu = None
    await transcript.history(1, bench_linux=SUITE, bench_macos=SUITE)
    await transcript.pull(bench_linux=SUITE, bench_macos=SUITE | {"render": 190})
    transcript.assert_golden("matrix")


async def test_the_default_branch_gets_slower_and_recovers(transcript):
    repo = transcript.story.repo
    await transcript.history(bench=SUITE)
    for heading, suites in [
        ("check on a good commit", [SUITE]),
        ("check on the first slow commit", [SLOWER]),
        ("check on the third slow commit", [SLOWER] * 2),
        ("check on the third recovered commit", [SUITE] * 3),
    ]:
        for suite in suites:
            sha = await transcript.land(suite)
        transcript.note_check(*repo.checks_on(sha), heading)
        for issue in repo.issues:
            transcript.note_issue(issue)
    transcript.assert_golden("default_branch")
