"""Merges the files of one job into one run. Benchmarks that share a name are pooled only if they are repeats."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from math import isclose
from typing import NamedTuple

from bot.formats.input.file_names import differences, natural_order, stems
from bot.formats.redundant import ROUNDING, richest_formats, without_copies, without_stale
from bot.formats.repeats import fingerprint, is_distinctive, pool
from bot.formats.results import Part
from bot.model import Benchmark, InputError, Key, Run

_VISIBLE_SHIFT = 0.01
_WARNINGS = 20


class Variant(NamedTuple):
    """Results of the same variant are repeats of each other. Those of different variants are kept apart."""

    stem: str
    setting: str
    tool: str


def merge(parts: Sequence[Part]) -> Run:
    parts, notes = without_stale(sorted(parts, key=lambda part: natural_order(part.path)))
    parts = richest_formats(parts)
    stem_of = stems([part.path for part in parts])
    variants = {part: _variant(part, stem_of[part.path]) for part in parts}
    if len(parts) == 1:
        benchmarks = tuple(_identified(each, variants[parts[0]]) for each in parts[0].run.benchmarks)
        notes += parts[0].run.warnings
    else:
        benchmarks, more = _combine(without_copies(parts, variants), variants)
        notes += more

    notes += filter(None, (_modes(each) for each in benchmarks if each.metric == "cumulative-layout-shift"))
    measured = {benchmark.name for benchmark in benchmarks}
    failures = {name: reason for part in parts for name, reason in part.run.failures.items()}
    notes += [f"{name} has results, but also failed: {why}" for name, why in failures.items() if name in measured]
    return Run(
        benchmarks,
        {name: reason for name, reason in failures.items() if name not in measured},
        brief(notes),
        cpu=agreed(part.run.cpu for part in parts),
        commit=agreed(part.run.commit for part in parts),
    )


def agreed(values: Iterable[str | None]) -> str | None:
    """The value, if all that are not empty are the same."""
    distinct = set(filter(None, values))
    return distinct.pop() if len(distinct) == 1 else None


def brief(warnings: Iterable[str]) -> tuple[str, ...]:
    distinct = tuple(dict.fromkeys(warnings))
    if len(distinct) <= _WARNINGS + 1:
        return distinct
    return (*distinct[:_WARNINGS], f"{len(distinct) - _WARNINGS:,} more warnings about the results are not shown.")


def _variant(part: Part, stem: str) -> Variant:
    return Variant("" if part.one_sample else f"{stem} {part.stream}".strip(), part.setting, part.tool)


def _identified(benchmark: Benchmark, variant: Variant, label: str = "") -> Benchmark:
    """Note the variant in the benchmark's identity, so that it is still matched when other variants come or go."""
    if not variant.stem and not label:
        return benchmark
    name = f"{benchmark.name} [{label}]" if label else benchmark.name
    return replace(benchmark, name=name, identity=(*(benchmark.identity or (benchmark.name, "")), *variant))


def _pooled(repeats: list[Benchmark]) -> Benchmark:
    """A file may hold fresh results beside ones that were copied from another."""
    if len(repeats) == 1:
        return repeats[0]
    return pool([*{fingerprint(each) if is_distinctive(each) else each: each for each in repeats}.values()])


def _combine(parts: Sequence[Part], variants: dict[Part, Variant]) -> tuple[tuple[Benchmark, ...], list[str]]:
    found: dict[Key, dict[Variant, list[Benchmark]]] = defaultdict(lambda: defaultdict(list))
    committed: dict[Key, Part] = {}
    for part in parts:
        for benchmark in part.run.benchmarks:
            found[benchmark.key][variants[part]].append(benchmark)
            if part.run.commit:
                _require_one_commit(committed.setdefault(benchmark.key, part), part)

    combined: dict[Key, Benchmark] = {}
    notes = []
    used: set[Variant] = set()
    labels_of = cache(_labels)
    for by_variant in found.values():
        rivals = _without_restatements({variant: _pooled(repeats) for variant, repeats in by_variant.items()})
        used.update(rivals)
        labels = labels_of(tuple(rivals))
        if len(rivals) > 1:
            notes.append(
                f"Files that are not repeats of each other use the same benchmark names, so those are kept apart as "
                f"[{'], ['.join(labels[:5])}]. If they are repeats, name the files run-1, run-2 and so on."
            )
        for (variant, benchmark), label in zip(rivals.items(), labels, strict=True):
            named = _identified(benchmark, variant, label)
            if combined.setdefault(named.key, named) is not named:
                raise InputError(f"two different benchmarks in it are both called {named.name!r}. Rename one.")
    kept = [part for part in parts if variants[part] in used or not part.run.benchmarks]
    return tuple(combined.values()), [*notes, *(warning for part in kept for warning in part.run.warnings)]


def _modes(shift: Benchmark) -> str | None:
    """A page's layout often shifts in some loads and not in others. An average would mislead, so count both."""
    values = sorted(shift.samples.tolist())
    gap, count = max(((values[i] - values[i - 1], i) for i in range(1, len(values))), default=(0, 0))
    if gap < _VISIBLE_SHIFT or gap < (values[-1] - values[0]) / 2:
        return None
    return (
        f"The layout shift of {shift.name} has two modes: {values[count // 2]:.3g} in {count} of {len(values)} "
        f"loads, and {values[(count + len(values)) // 2]:.3g} in {len(values) - count}."
    )


def _require_one_commit(first: Part, second: Part) -> None:
    if first.run.commit != second.run.commit:
        raise InputError(
            f"{first.path} and {second.path} measure the same benchmarks at different commits. "
            "Keep one commit's results in it, or give it as a history."
        )


def _without_restatements(rivals: dict[Variant, Benchmark]) -> dict[Variant, Benchmark]:
    """If one result comes in two formats, such as criterion's folder and its log, keep the one with more samples."""
    if len(rivals) == 1:
        return rivals
    richest = max(rivals, key=lambda variant: (len(rivals[variant].samples), rivals[variant].spread is not None))
    best = rivals[richest]
    low, high, middle = best.samples.min(), best.samples.max(), best.median
    margin = ROUNDING * abs(high) + (best.spread or 0)

    def restates(variant: Variant, other: Benchmark) -> bool:
        if variant.tool == richest.tool:  # such as pytest-benchmark's saved summary beside its full JSON
            return other.count == len(best.samples) > 1 and isclose(other.median, middle)
        return other.unit == best.unit and bool(low - margin <= other.median <= high + margin)

    return {variant: other for variant, other in rivals.items() if not restates(variant, other)}


def _labels(variants: Sequence[Variant]) -> list[str]:
    """The shortest labels that tell the variants apart."""
    if len(variants) == 1:
        return [""]
    by_file = differences([variant.stem for variant in variants])
    by_setting = [variant.setting for variant in variants]
    by_tool = [variant.tool for variant in variants]
    for labels in (by_file, by_setting, by_tool):
        if len(set(labels)) == len(variants):
            return [label or "default" for label in labels]
    return [" ".join(filter(None, (variant.stem, variant.setting, variant.tool))) for variant in variants]
