"""Results with the lines of the pull request's head. The job measured a merge of it, whose lines can differ."""

from dataclasses import replace

from bot.action.results import JobResults
from bot.action.target import Target
from bot.github import GitHubError, RateLimited, RepositoryAPI
from bot.model.diff import Diff, names_lines, with_head_profiles
from bot.model.profile import Profile


async def at_head(results: JobResults, target: Target, github: RepositoryAPI) -> JobResults:
    profiled = [sides.head[-1] for sides in results.suites.values() if names_lines(sides)]
    if not profiled or not target.pull or target.outdated:
        return results
    try:
        own, merged_in = map(Diff, await github.patches(target.pull, target.head, profiled[-1].commit))
    except (GitHubError, RateLimited):
        return results  # the verdict doesn't need them

    def moved(profile: Profile) -> Profile:
        profile = merged_in.undone(profile)
        return own.marked(profile) if profile.uploaded else profile  # `run` has marked its own, from git

    suites = {name: with_head_profiles(merged_in.with_old_lines(each), moved) for name, each in results.suites.items()}
    return replace(results, suites=suites)
