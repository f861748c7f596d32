"""All that a commit's jobs uploaded for one paired suite, as one measurement."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from bot.model import Run, Sides, shards
from bot.model.survey import Survey, Trace


def joined(uploads: Sequence[Sides]) -> Sides:
    """The rounds of each shard's attempts become one series, and the shards one suite. The oldest comes first."""
    attempts = defaultdict(list)
    for each in uploads:
        attempts[shards.shards_in(each)].append(each)
    return shards.merged([_pooled(each) for each in attempts.values()])


def _pooled(attempts: Sequence[Sides]) -> Sides:
    survey = _survey([each.survey for each in attempts if each.survey])
    base: list[Run] = []
    head: list[Run] = []
    for each in attempts:
        # Where a later attempt met no obstacle, the figures of the one that did must not pass as sound.
        traces = each.survey.traces if each.survey else {}
        unsound = {name for name, own in traces.items() if own.obstacle and survey and not survey.traces[name].obstacle}
        base += [_without(run, unsound) for run in each.base]
        head += [_without(run, unsound) for run in each.head]
    return replace(
        attempts[-1],
        base=base,
        head=head,
        sequential=any(each.sequential for each in attempts),
        layout_allowance=max(each.layout_allowance for each in attempts),
        survey=survey,
    )


def _survey(surveys: Sequence[Survey]) -> Survey | None:
    """The latest word on each benchmark, from an attempt that got as far as it."""
    if not surveys:
        return None
    traces: dict[str, Trace] = {}
    for name, trace in (item for each in surveys for item in each.traces.items()):
        if name not in traces or trace.obstacle != "out-of-time":
            traces[name] = trace
    known = [each.not_benchmarked for each in surveys if each.not_benchmarked is not None]
    return replace(surveys[-1], traces=traces, not_benchmarked=known[-1] if known else None)


def _without(run: Run, names: Collection[str]) -> Run:
    return replace(run, benchmarks=tuple(each for each in run.benchmarks if each.name not in names)) if names else run
