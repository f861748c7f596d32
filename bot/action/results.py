"""The results to report on: those in a folder, or in the artifacts of a workflow run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import NamedTemporaryFile

from bot import formats
from bot.action import failure
from bot.action.target import Target
from bot.config import is_listed
from bot.github import BadDownload, GitHubError, RateLimited, RepositoryAPI, newest_of_each_name
from bot.measure.rounds.folder import MANIFEST, UNFINISHED
from bot.model import InputError, NoResults, Sides
from bot.model.diff import Diff, names_lines, with_head_profiles
from bot.model.profile import Profile
from bot.model.words import some

MAX_ARTIFACTS = 256  # as many as a matrix has jobs
_MOST_NAMED = 5


@dataclass
class JobResults:
    suites: dict[str, Sides] = field(default_factory=dict)  # by the name of the artifact or folder
    problems: list[str] = field(default_factory=list)  # why some results are missing
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, path: Path, *, expected: bool) -> None:
        """Read a folder or a zip. One that is not `expected` to hold results may hold none."""
        try:
            reason = failure.recorded(path)
        except InputError as error:
            self.problems.append(f"`{name}` could not be read: {error}")
            return
        if reason is not None:
            self.problems.append(f"Measuring `{name}` failed. {reason} The job's log has the details.")
        try:
            found = formats.read(path, name=name)
        except InputError as error:
            if reason is not None:
                return  # it failed before the first round
            if isinstance(error, NoResults) and not expected:
                self.notes.append(f"`{name}` holds no results, and was passed over.")
            else:
                self.problems.append(f"Results could not be read. {error}")
            return
        if isinstance(found, Sides):
            self.suites[name] = found
            if reason is None and UNFINISHED in found.warnings:
                self.problems.append(f"Measuring `{name}` failed or was stopped. The job's log has the details.")
        else:
            self.problems.append(
                f"`{name}` holds only one side. Measure both with `benchwarden run`, or leave it to the App, "
                "which keeps the results of the base."
            )


def from_folder(folder: Path, name: str) -> JobResults:
    """One measurement, or one in each subfolder, as actions/download-artifact leaves those of a matrix."""
    results = JobResults()
    inner = sorted(path for path in folder.iterdir() if path.is_dir()) if folder.is_dir() else []
    if not folder.exists():
        results.problems.append(f"There is no folder `{folder}`. See the log of the step that measures.")
    elif any((path / marker).is_file() for path in inner for marker in (MANIFEST, failure.NOTE)):
        for path in inner:
            results.add(path.name, path, expected=False)
    else:
        results.add(name, folder, expected=True)
    return results


async def from_artifacts(github: RepositoryAPI, run: int, patterns: Sequence[str]) -> JobResults:
    results = JobResults()
    try:
        uploaded = newest_of_each_name(await github.artifacts(run))
        artifacts = [each for each in uploaded if is_listed(patterns, each.name)]
        for artifact in artifacts[:MAX_ARTIFACTS]:
            with NamedTemporaryFile(prefix="benchwarden-") as file:
                try:
                    await github.download(artifact, file)
                except BadDownload as error:
                    results.problems.append(f"The artifact `{artifact.name}` {error}.")
                else:
                    results.add(artifact.name, Path(file.name), expected=False)
    except (GitHubError, RateLimited) as error:
        raise InputError(
            f"The run's artifacts could not be fetched: {error}. Check that the job has `actions: read`, and re-run it."
        ) from None
    if len(artifacts) > MAX_ARTIFACTS:
        results.problems.append(f"The run has over {MAX_ARTIFACTS} artifacts; the rest was not read. Upload fewer.")
    if uploaded and not artifacts:
        seen = some((f"`{each.name}`" for each in uploaded), _MOST_NAMED)
        results.problems.append(
            f"No artifact was read, since no name fits `artifacts` in the config ({', '.join(patterns)}). "
            f"The run has {seen}."
        )
    elif not results.suites and not results.problems:
        results.problems.append("The run uploaded no results. See the log of the job that measures.")
    return results


async def at_head(results: JobResults, target: Target, github: RepositoryAPI) -> JobResults:
    """Results with the line numbers of the pull request's head. The job measured a merge, whose lines can differ."""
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
