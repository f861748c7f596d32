"""A report of noise as text: what could be seen, and what would help most."""

from collections.abc import Iterator, Sequence
from statistics import median

from bot.analysis import Policy
from bot.analysis.noise_report import MOST_JOBS, BenchmarkNoise, NoiseReport
from bot.model import MAX_ROUNDS
from bot.model.units import is_rate
from bot.model.words import some
from bot.report.text.layout import aligned, joined, wrapped
from bot.report.words.figures import amount, percent, plural, visible
from bot.report.words.wording import floor_size, metric_suffix

_SHORT_HISTORY = 20  # runs


def text(report: NoiseReport) -> str:
    paragraphs = [wrapped(_opening(report)), _table(report), wrapped(_legend(report))]
    paragraphs.append("\n".join(wrapped(advice, "  " if advice[0] == "-" else "") for advice in _advice(report)))
    paragraphs += [wrapped(f"Warning: {warning}") for warning in (*_thresholds(report), *report.warnings)]
    return joined(paragraphs)


def _opening(report: NoiseReport) -> str:
    benchmarks = plural(len({entry.name for entry in report.entries}), "benchmark")
    runs = plural(report.runs, "run")
    if report.design == "separate":
        return f"{benchmarks} in the latest {runs}, taken as separate CI jobs."
    if report.design == "paired":
        return f"{benchmarks} in {plural(report.runs, 'round')} of base against head."
    return f"{benchmarks} in {runs}, taken as one commit on one machine. For CI jobs, add --design separate."


def _table(report: NoiseReport) -> str:
    counted, most = ("Jobs", MOST_JOBS) if report.design == "separate" else ("Rounds", MAX_ROUNDS)
    rows = [["Median", "Noise", "Floor", f"{counted} for {percent(report.change)}"]]
    labels = ["Benchmark"]
    for entry in sorted(report.entries, key=lambda entry: -(_floor(entry) or 0)):
        noise = "-" if entry.noise is None else percent(entry.noise)
        floor = "-" if entry.floor is None else floor_size(_floor(entry))
        needed = f"{entry.needed:,}" if entry.needed else "-" if entry.noise is None else f"over {most:,}"
        rows.append([amount(entry.median, entry.unit), noise, floor, needed])
        labels.append(_label(entry))
    # Names come last, where no length or alphabet can push the figures out of line.
    return "\n".join(visible(f"{cells}  {label}") for cells, label in zip(aligned(rows), labels, strict=True))


def _floor(entry: BenchmarkNoise) -> float | None:
    """A rate's floor on the scale of times, as in every other report: half the rate is twice as slow."""
    if entry.floor and entry.floor < 1 and is_rate(entry.unit):
        return entry.floor / (1 - entry.floor)
    return entry.floor


def _label(entry: BenchmarkNoise) -> str:
    return f"{entry.name}{metric_suffix(entry.metric)}{'' if entry.gates else ' (report only)'}"


def _legend(report: NoiseReport) -> str:
    floor = "The floor is the smallest worsening that would be caught four times in five"
    if report.design == "separate":
        return f"Noise is the standard deviation from job to job. {floor}, when a pull request is measured once."
    if report.design == "paired":
        return (
            f"Noise is the standard deviation of a round's ratio of head to base. {floor}, with the rounds that were "
            "given. Halving a floor takes four times as many."
        )
    return (
        f"Noise is the standard deviation from process to process. {floor}, with as many runs on each side as were "
        "given. Rounds are those of `benchwarden run --mode alternate`; halving a floor takes four times as many."
    )


def _advice(report: NoiseReport) -> Iterator[str]:
    """The most helpful first."""
    measured = [entry for entry in report.entries if entry.gates and entry.noise is not None]
    blind = [entry for entry in measured if (entry.floor or 0) > report.change]
    change = percent(report.change)
    if not measured:
        return
    if not blind:
        yield f"A worsening of {change} would be caught in every benchmark that can fail a check."
        return
    noisy = [entry for entry in blind if entry.min_change < report.change]
    among = plural(len(measured), "benchmark")
    yield f"A worsening of {change} could be missed in {len(blind):,} of {among}. What would help most:"
    if len(noisy) < len(blind):
        yield f"- Lower the minimum change, which keeps {change} from counting."
    if not noisy:
        return
    typical = median([entry.noise for entry in measured if entry.noise] or [0])
    if worst := [entry for entry in noisy if (entry.noise or 0) > 2.5 * typical]:
        yield f"- Start with the noisiest: {_some(worst)}. Give each more work or less I/O, or make it `report-only`."
    if report.design == "separate":
        yield from _advice_on_jobs(report, noisy)
        return
    if rounds := [entry.needed for entry in noisy if entry.needed]:
        yield f"- Measure more: `benchwarden run --rounds {max(rounds)}` {_is_enough(len(rounds))}."
    if report.design == "paired":
        yield "- Use a quieter machine, or count instructions with `benchwarden run --mode count`."
    else:
        yield "- Measure in pairs: `benchwarden run`, with `--harness` if it lists your tool, cancels most noise."


def _advice_on_jobs(report: NoiseReport, noisy: Sequence[BenchmarkNoise]) -> Iterator[str]:
    if report.runs < _SHORT_HISTORY:
        yield f"- Let the history grow. The floors keep falling until it has about {_SHORT_HISTORY} runs."
    if helped := [entry for entry in noisy if entry.needed and entry.needed <= 3]:
        jobs = max(entry.needed or 0 for entry in helped)
        yield f"- Measure a pull request in {plural(jobs, 'job')}. That {_is_enough(len(helped))}."
    causes = []
    if (report.machine_share or 0) > 0.5:
        causes.append(f"The machine's speed makes {percent(report.machine_share or 0)} of the variance.")
    if len(report.cpus) > 1:
        causes.append(f"These jobs ran on {len(report.cpus)} CPU models.")
    yield " ".join(["- Measure base and head in one job, with `benchwarden run`.", *causes])


def _is_enough(benchmarks: int) -> str:
    return f"is enough for {plural(benchmarks, 'more benchmark')}"


def _thresholds(report: NoiseReport) -> Iterator[str]:
    configured = [entry for entry in report.entries if entry.gates and entry.min_change != Policy.min_change]
    # A floor is always a little over the minimum change, since noise makes half of all estimates too low.
    if under := [entry for entry in configured if (entry.floor or 0) > 1.5 * entry.min_change and entry.noise]:
        yield f"the minimum change is under the floor of {_some(under)}. A change that small is lost in the noise."


def _some(entries: Sequence[BenchmarkNoise]) -> str:
    return some(map(_label, entries))
