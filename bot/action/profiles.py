"""Profiles with the lines of the pull request's head. The job measured a merge of it, whose lines can differ."""

from dataclasses import replace

from bot.action.results import Results
from bot.action.subject import Subject
from bot.github import GitHubError, RateLimited, RepositoryAPI
from bot.model.diff import Diff, with_head_profiles
from bot.model.profile import Profile


async def at_head(results: Results, subject: Subject, github: RepositoryAPI) -> Results:
    profiled = [run for sides in results.suites.values() for run in sides.head if run.profiles]
    if not profiled or not subject.pull or subject.outdated:
        return results
    try:
        own, merged_in = map(Diff, await github.patches(subject.pull, subject.head, profiled[-1].commit))
    except (GitHubError, RateLimited):
        return results  # the verdict doesn't need them

    def moved(profile: Profile) -> Profile:
        profile = merged_in.undone(profile)
        return own.marked(profile) if profile.uploaded else profile  # `run` has marked its own, from git

    return replace(results, suites={name: with_head_profiles(sides, moved) for name, sides in results.suites.items()})
