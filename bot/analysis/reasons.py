"""Why a benchmark got its verdict. To add a kind of reason, add a constant here, and give it to a row.

Code asks `row.why == reasons.COPIED`, which compares the codes. No code may depend on a sentence's words.
"""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True, slots=True)
class Reason:
    code: str  # stored with reports, so it must never change its meaning
    sentence: str = field(compare=False)  # plain text; `of` fills in its {fields}
    # For a row with almost no information. It replaces the verdict, and reads well after "2 benchmarks were".
    obstacle: str = field(default="", compare=False)
    advice: str = field(default="", compare=False)  # what would remove the obstacle; it holds no names
    # One such row makes the report "could not tell", and is named there. Other obstacles do so if most rows have them.
    unmeasured: bool = field(default=False, compare=False)
    clause: str = field(default="{benchmarks} {were} {obstacle}", compare=False)  # the headline's words for such rows

    def of(self, **fields: object) -> "Reason":
        return replace(self, sentence=self.sentence.format(**fields))

    def followed_by(self, other: "Reason") -> "Reason":
        return replace(self, sentence=f"{self.sentence} {other.sentence}")


# Regressed, improved and suspect
WORSE = Reason("worse", "It is worse, by more than noise can explain.")
EXACTLY_WORSE = Reason("exactly-worse", "It is worse, and this value has no noise.")
PAST_LIMIT = Reason("past-limit", "It is {side} the limit that the config sets.")
BETTER = Reason("better", "It is better, by more than noise can explain.")
EXACTLY_BETTER = Reason("exactly-better", "It is better, and this value has no noise.")
NO_DIRECTION = Reason("no-direction", "It changed, but nothing says which way is better. Set `better` in the config.")
LOOKS_WORSE = Reason("looks-worse", "It looks worse, but noise could explain that. Measure again to find out.")
LOOKS_WORSE_IN_FEW_RUNS = Reason(
    "looks-worse-in-few-runs",
    "It looks worse, but there are too few runs to know the noise. Measure again to find out.",
)
UNDOES_GAIN = Reason(
    "undoes-gain",
    "It is worse than base, which was much better than the runs before it. Either base had a lucky run, or this undoes "
    "a speed-up. Measure base again to find out.",
)
HEAVIER_TAIL = Reason(
    "heavier-tail",
    "Its median is hardly worse, but its worst samples raise the mean, which is shown here. Other work on the machine "
    "can do that too. Measure again to find out.",
)

# Unchanged
SAME = Reason("same", "It is exactly the same.")
UNDER_MINIMUM = Reason("under-minimum", "Any change is smaller than the minimum change.")
NONE_FOUND = Reason("none-found", "No change was found.")
STRAY_BYTES = Reason(
    "stray-bytes", "The difference is smaller than an object, so it is probably the runtime's own allocations."
)

# Inconclusive
NOISY = Reason("noisy", "No change was found, but the noise could hide one.")
FEW_RUNS = Reason("few-runs", "There are too few runs to know the noise, so only a large change can be detected.")
CHANCE = Reason("chance", "It changed, but among this many benchmarks that can happen by chance.")
SLOWER_MACHINE = Reason("slower-machine", "All benchmarks ran slower, but a slower machine could explain that.")
LAYOUT = Reason("layout", "Any change is no larger than an unrelated edit can cause, by moving the code in memory.")
COPIED = Reason(
    "copied",
    "Base and head have identical timings, so they were probably copied or cached, and not measured again.",
    obstacle="not measured again",
    advice="Check that no cache or committed file holds old results, and that the benchmarks really run on both sides.",
)
ONE_TICK = Reason(
    "one-tick",
    "The difference is one tick of the clock, which rounding alone can cause. Give it more work to time.",
    obstacle="too short to time",
    advice="The differences are one tick of the clock. Give each benchmark more work, or print its time "
    "with more digits.",
)
UNDER_A_TICK = Reason(
    "under-a-tick",
    "Its time reads as zero on both sides, so it is under one tick of the clock. Give it more work to time.",
    obstacle=ONE_TICK.obstacle,
    advice=ONE_TICK.advice,
)

NOT_IN_PAIRS = Reason(
    "not-in-pairs",
    "Not all the commits in between measured it in pairs, so a part of its change is not known.",
    obstacle="not measured in pairs throughout",
    advice="Compare commits that have no gap between them. A benchmark's chart marks its gaps.",
    unmeasured=True,
)

# From a harness, by the obstacles of bot/model/survey.py
OBSTACLES = {
    why.code: replace(why, unmeasured=True)
    for why in (
        Reason(
            "edited",
            "The benchmark itself was edited, and head's version does not work on base, so the two can't be compared.",
            obstacle="edited",
            advice="To measure the code, change a benchmark in a pull request of its own.",
        ),
        Reason(
            "generator",
            "The timed call only makes a generator, so the work in it is never done.",
            obstacle="left as a generator",
            clause="{benchmarks} only made a generator",
            advice="Use the generator up inside the benchmark, as in `benchmark(lambda: list(items()))`.",
        ),
        Reason(
            "first-call",
            "Only the first call runs the changed code, as with a cache, and the calls that are timed come after that.",
            obstacle="timed after the first call",
            clause="the changed code ran only in the first call of {benchmarks}",
            advice="To time that work, clear the cache in each call, or give each call a new input.",
        ),
        Reason(
            "unsteady",
            "A run of ordinary length showed another change than the short turns or the counts did.",
            obstacle="contradictory",
            clause="{benchmarks} gave another result in a run of ordinary length",
            advice="Some cost comes only now and then, or is not counted. Give a larger `--budget`, and measure time.",
        ),
        Reason(
            "out-of-time",
            "The time that `--budget` or `--timeout` allows was used up.",
            obstacle="out of time",
            clause="time ran out before {benchmarks} {were} measured",
            advice="Give a larger `--budget` or `--timeout`, or split the suite over several jobs with `--shard`.",
        ),
        Reason(
            "own-tool-only",
            "Each side works under the suite's own tool, but not when base and head take turns.",
            obstacle="unable to take turns",
            clause="{benchmarks} failed when base and head took turns",
            advice="Check that it can be called any number of times, and that both sides can be set up at once.",
        ),
        Reason(
            "shared-build",
            "Neither side read the changed code, so both sides seem to have run one build or install.",
            obstacle="run from one build",
            clause="both sides ran the same build of {benchmarks}",
            advice="Each side is a fresh copy without the files that git ignores. Build there with `--setup`, and give "
            "the command a relative path.",
        ),
    )
}

# New and missing
NOT_IN_BASE = Reason("not-in-base", "Base has no result for it, so there is nothing to compare with.")
OTHER_UNIT = Reason("other-unit", "Base has it in another unit, so the two can't be compared.")
NOT_IN_HEAD = Reason("not-in-head", "Base has this benchmark, but head has no result for it.")
REPLACED = Reason("replaced", "Head has none of the base's benchmarks, so nothing could be compared.")
BROKEN = Reason("broken", "It works on base, but failed to run on head.")
FAILED = Reason("failed", "It failed to run, and base has no result for it.")
FAILED_ON_BOTH = Reason("failed-on-both", "It failed to run on base too, so this change is not the cause.")

# For a report that was stored with a sentence and no code
UNKNOWN = Reason("unknown", "")

# Follows any of the above
TWO_VALUES = Reason(
    "two-values",
    "It jumps between {low} and {high}: the higher came up in {base:.0%} of base's measurements "
    "and {head:.0%} of head's.",
)
