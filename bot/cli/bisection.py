"""The steps of `benchwarden bisect`, and what it says about each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from bot import analysis
from bot.analysis import Comparison, Policy, Range, Row, bisection
from bot.analysis.result import is_from_harness
from bot.cli import measuring, output
from bot.formats import load_sides
from bot.measure.plan import Plan, Version
from bot.measure.process.launcher import summary_of
from bot.measure.process.signals import Stopped
from bot.measure.progress import Progress
from bot.measure.rounds import measurement
from bot.measure.rounds.strategy import Strategy
from bot.measure.workspace import git
from bot.measure.workspace.commits import Commits
from bot.measure.workspace.copies import workspace
from bot.model import InputError, Sides
from bot.report.words import figures
from bot.report.words.wording import change_with_span

FEWEST_ROUNDS = 3  # memory addresses alone can make one pair of processes differ widely
RETRIES = 2  # how often the search goes on when the last measurement contradicts its result


def bisect(plan: Plan, policy: Policy, line: Sequence[str], benchmark: str | None, *, profile: bool) -> str | None:
    """The first slow commit of `line`, if one can be named."""
    measurement.check(plan)
    with Progress(plan, figures.visible) as progress, workspace(plan) as space:
        steps = _Steps(plan, policy, line, Commits(space, progress.say), progress)
        try:
            whole = steps.compare_ends(benchmark)
            return steps.find(whole, profile=profile) if whole else None
        except (Stopped, InputError, OSError) as error:
            if steps.search.parts:
                fast, slow = (line[position][:12] for position in steps.search.span)
                progress.say(f"Stopped. To go on from here, give {fast} {slow} as GOOD and BAD.")
            if isinstance(error, OSError):
                raise InputError(f"The measurement could not go on: {error}") from error
            raise


class _Steps:
    def __init__(self, plan: Plan, policy: Policy, line: Sequence[str], commits: Commits, progress: Progress) -> None:
        self._plan, self._policy, self._line, self._commits, self._progress = plan, policy, line, commits, progress
        self.search = bisection.Search(len(line) - 1)

    def compare_ends(self, benchmark: str | None) -> Row | None:
        """The regression to follow."""
        self._say(f"Comparing the ends, {self._line[0][:7]} and {self._line[-1][:7]}")
        pair = self._commits.pair(self._line[0], self._line[-1])
        strategy = measurement.strategy_for(
            self._plan, pair, self._progress, lambda names: self._matching(names, benchmark)
        )
        self._plan = replace(self._plan, mode=strategy.mode)  # each mode has metrics of its own

        def candidates(comparison: Comparison) -> list[Row]:
            names = self._matching([row.name for row in comparison.rows], benchmark)
            return [row for row in comparison.rows if row.name in names and (row.gates or benchmark)]

        def undecided(sides: Sides) -> Mapping[str, bool]:
            row = bisection.worst(candidates(self._compare(sides)))
            if row and _rounds(row) >= FEWEST_ROUNDS and bisection.part_of(row, row).low > bisection.HALF:
                return {}
            return analysis.undecided(sides, self._policy)

        comparison = self._measure(strategy, undecided)
        for warning in strategy.warnings:
            self._say(f"Warning: {warning}")
        if whole := bisection.worst(candidates(comparison)):
            commits = figures.plural(self.search.last, "commit")
            self._say(f"Following {_label(whole)}, which is {change_with_span(whole)} after {commits}")
            return whole
        self._show(comparison)
        if not any(row.was_compared for row in candidates(comparison)):
            raise InputError(
                "No benchmark to follow has a result on both GOOD and BAD. "
                "If it was added or renamed between them, copy it into each commit with --setup."
            )
        self._say("BAD is not shown to be slower than GOOD, so there is nothing to look for.")
        return None

    def _matching(self, names: Sequence[str], wanted: str | None) -> list[str]:
        if wanted in names:
            return [name for name in names if name == wanted]
        found = [name for name in names if not wanted or wanted.casefold() in name.casefold()]
        if wanted and not found:
            listed = ", ".join(sorted(set(names))[:10])
            timed_whole = not self._plan.harness and "{out}" not in "".join(self._plan.command)
            advice = " The command was timed whole. To measure its benchmarks, give --harness, or {out}." * timed_whole
            raise InputError(f"No benchmark has {wanted!r} in its name. There are: {listed}.{advice}")
        return found

    def find(self, whole: Row, *, profile: bool) -> str | None:
        for _ in range(1 + RETRIES):
            while (position := self.search.next()) is not None:
                self._place(position, whole)
            fast, slow = self.search.span
            plan = replace(self._plan, base=Version(self._line[fast]), head=Version(self._line[slow]))
            measured, row = self._compare_neighbours(plan, whole)
            if not self.search.contradicts(bisection.part_of(whole, row)):
                break
            self._say("That is less than the search had found. Measuring both against GOOD again")
            for position in sorted({fast, slow} - {0, self.search.last}):
                self._place(position, whole)
            if self.search.span == (fast, slow):
                break
        if profile:
            measuring.profile_regressions(plan, self._policy, measured, self._say)
        self._show(self._compare(load_sides(plan.out)))
        return self._conclude(self._line[fast : slow + 1], whole, row)

    def _place(self, position: int, whole: Row) -> None:
        """Find on which side of halfway the commit lies, or skip it."""
        sha, (fast, slow) = self._line[position], self.search.span
        self._say(f"{figures.plural(slow - fast, 'commit')} left. Measuring {self._title(sha)}")
        try:
            strategy = self._strategy(self._plan, self._line[0], sha, whole)
            row = _row_like(whole, self._measure(strategy, self._until(bisection.is_settled, whole)))
        except InputError as error:
            self._skip(position, summary_of(error))
            return
        if not row:
            self._skip(position, f"It has no result for {_label(whole)}.")
            return
        part = bisection.part_of(whole, row)
        self.search.parts[position] = part.estimate
        doubt = "" if bisection.is_settled(part) else ", probably"
        self._say(
            f"{sha[:7]} is {'slow' if part.estimate > bisection.HALF else 'fast'}{doubt}: {change_with_span(row)}"
        )

    def _skip(self, position: int, why: str) -> None:
        self.search.skipped.add(position)
        self._say(f"Skipping {self._line[position][:7]}. {why}")

    def _compare_neighbours(self, plan: Plan, whole: Row) -> tuple[measurement.Measured, Row]:
        self._say(f"Measuring {self._title(plan.head.sha)} against {plan.base}")
        strategy = self._strategy(plan, plan.base.sha, plan.head.sha, whole)
        undecided = self._until(bisection.is_step_settled, whole)
        measured = measurement.record(plan, strategy, (), undecided, self._progress)
        row = _row_like(whole, self._compare(load_sides(plan.out)))
        if not row:
            raise InputError(f"{whole.name} gave no result this time. Bisect again, from {plan.base} to {plan.head}.")
        return measured, row

    def _conclude(self, span: Sequence[str], whole: Row, row: Row) -> str | None:
        step, slow = bisection.part_of(whole, row), span[-1]
        if bisection.is_spread(step):
            self._say(
                f"The slowdown is spread over several commits. Half of it is reached at {self._title(slow)}, "
                f"which adds about {max(step.estimate, 0):.0%} of it. Bisect each side of that commit for the others."
            )
        if step.low <= 0 or (bisection.is_spread(step) and row.verdict != "regressed"):
            if not bisection.is_spread(step):
                self._say(f"The search ended at {self._title(slow)}, but could not confirm it. Raise --budget.")
            return None
        if len(span) > 2:
            candidates = ", ".join(sha[:7] for sha in span[1:])
            self._say(f"The first slow commit is one of {candidates}. Only the last of them could be measured.")
            return None
        which = "One slow commit" if bisection.is_spread(step) else "The first slow commit"
        self._say(f"{which} is {self._title(slow)}")
        if len(git.parents(self._plan.root, slow)) > 1:
            self._say(f"It is a merge. To look inside it, bisect up to {slow[:7]}^2 from where that branch began.")
        return slow

    def _until(self, is_settled: Callable[[Range], bool], whole: Row) -> measurement.Undecided:
        def undecided(sides: Sides) -> Mapping[str, bool]:
            row = _row_like(whole, self._compare(sides))
            is_open = row and (_rounds(row) < FEWEST_ROUNDS or not is_settled(bisection.part_of(whole, row)))
            return {whole.name: True} if is_open else {}

        return undecided

    def _strategy(self, plan: Plan, base: str, head: str, whole: Row) -> Strategy:
        pair, quiet = self._commits.pair(base, head), self._progress.silent()
        return measurement.strategy_for(plan, pair, quiet, lambda names: [each for each in names if each == whole.name])

    def _measure(self, strategy: Strategy, undecided: measurement.Undecided) -> Comparison:
        *_, sides = measurement.take_rounds(self._plan, strategy, undecided, self._progress)
        return self._compare(sides)

    def _compare(self, sides: Sides) -> Comparison:
        return analysis.compare_suites({"": sides}, self._policy)

    def _title(self, sha: str) -> str:
        return f"{sha[:7]} ({git.git(self._plan.root, 'log', '-1', '--no-show-signature', '--format=%s', sha)[:70]})"

    def _show(self, comparison: Comparison) -> None:
        self._progress.show(f"\n{output.as_text(comparison)}")

    def _say(self, message: str) -> None:
        self._progress.say(figures.visible(message))


def _row_like(whole: Row, comparison: Comparison) -> Row | None:
    return next((row for row in comparison.rows if row.identity == whole.identity and row.was_compared), None)


def _rounds(row: Row) -> int:
    return FEWEST_ROUNDS if is_from_harness(row) else row.head.runs if row.head else 0


def _label(row: Row) -> str:
    return row.name if row.metric == "time" else f"{row.name} ({row.metric})"
