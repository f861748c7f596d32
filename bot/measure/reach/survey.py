"""Compares what each benchmark was seen to run with what the change touches."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from bot.measure.profilers.sources import Sources
from bot.measure.reach.change import Footprint, Places, is_prose, is_test, spread
from bot.measure.reach.definitions import Definitions, parse
from bot.measure.workspace.files import CODE, suffix
from bot.measure.workspace.proof import Pair
from bot.model.profile import Function
from bot.model.survey import MAX_CHANGED, MAX_FUNCTIONS, Obstacle, Trace


@dataclass
class _Seen:
    """What the traces of one benchmark showed."""

    changed: set[Function] = field(default_factory=set)  # head's changed functions that it runs
    only_first: set[Function] = field(default_factory=set)  # those of them that only its first call runs
    mentions: set[str] = field(default_factory=set)  # the names in its code that may lead to a changed function
    reached: bool = False
    in_set_up: bool = False  # and only there
    complete: bool = True
    generator: bool = False


class Reach:
    def __init__(self, pair: Pair, language: str) -> None:
        """`language` is the suffix of the files that the harness can trace."""
        self._pair, self._change, self._language = pair, pair.change, language
        self._sources = [Sources(side.copy, side.folder) for side in pair.sides]
        self._definitions, self._differ = cache(self._parse), cache(self._builds_differ)
        self._seen: dict[str, _Seen] = {}
        self._read_by_all = False
        self._functions = self._change.functions(language)
        self._own = [path for path in self._change.sources if suffix(path) == language]
        self._ran_in: set[str] = set()  # files
        # A changed value matters to the functions of its file. One that was there before may be used elsewhere too.
        self._local = {path: self._change.values(path) for path in self._own}
        shared = (self._change.values(path, only_old=True) for path in self._own if not is_test(path))
        self._values = set[str]().union(*shared)
        self._callers = self._callers_of(self._functions)
        self.traced = any(self._change.sources[path].base or self._change.sources[path].head for path in self._own)

    def started(self) -> None:
        """What a program has read by the time that it is ready may matter to any benchmark."""
        self._read_by_all |= self._has_read_data()

    def add(self, name: str, footprints: Mapping[int, Footprint], later: Callable[[], Places | None]) -> None:
        """The keys are 0 for base and 1 for head. `later` traces more of head's calls."""
        seen = self._seen[name] = _Seen()
        seen.generator = any(each.generator for each in footprints.values())
        head = footprints.get(1, Footprint())
        seen.complete = head.complete
        base = footprints.get(0, Footprint())
        on_base = [self._change.hit(self._located(places, 0), on_base=True) for places in (base.calls, base.set_up)]
        calls, set_up = self._located(head.calls, 1), self._located(head.set_up, 1)
        first, before = (self._change.hit(places, on_base=False) for places in (calls, set_up))
        timed, uses_value = set(first), False
        for path, words in self._words_at(calls | set_up):
            seen.mentions |= words & self._callers
            uses_value |= not (words.isdisjoint(self._values) and words.isdisjoint(self._local.get(path, ())))
        if (first or seen.mentions) and (more := later()) is not None:
            steady = self._change.hit(self._located(more, 1), on_base=False)
            timed |= steady
            seen.only_first = first - steady
        seen.changed = timed | before
        directly = bool(timed or on_base[0] or uses_value) | self._has_read_data()
        seen.reached = directly or bool(before or on_base[1])
        seen.in_set_up = seen.reached and not directly

    def by_programs(self, name: str, programs: Collection[tuple[Path, Path]]) -> None:
        """For a harness that has no trace. Each pair is a built file of base and of head."""
        seen = self._seen[name]
        if programs and self._change.has_effect:
            seen.reached |= any(self._differ(*each) for each in programs)
            seen.complete = not any(not is_prose(path) for path in self._change.data)

    def reached(self, name: str) -> bool | None:
        if not (seen := self._seen.get(name)):
            return None
        if seen.reached:
            return True
        if self._read_by_all:
            return None
        if not self._change.has_effect:
            return False
        if not self._language:
            return False if seen.complete else None
        return None if self._reaches_any or (self.traced and not seen.complete) else False

    def traces(self, names: Collection[str]) -> dict[str, Trace]:
        run = {each for seen in self._seen.values() for each in seen.changed}
        timed = {each for seen in self._seen.values() for each in seen.changed - seen.only_first}
        # A function that only some calls run, such as a compaction, may have escaped the trace.
        unseen = self._callers_of([each for each in self._functions if each not in run])
        found = {}
        for name in names:
            seen, reached = self._seen.get(name, _Seen()), self.reached(name)
            obstacle: Obstacle | None = None
            if reached is False and not unseen.isdisjoint(seen.mentions):
                reached = None
            if seen.generator and reached is not False:
                obstacle = "generator"
            elif seen.only_first - timed:
                obstacle = "first-call"
            changed = sorted(seen.changed, key=lambda each: (each in seen.only_first, each.file, each.line))
            found[name] = Trace(reached, tuple(changed[:MAX_CHANGED]), obstacle, seen.in_set_up)
        return found

    def not_benchmarked(self, names: Collection[str]) -> tuple[Function, ...] | None:
        functions = [each for each in self._functions if not is_test(each.file) and not is_prose(each.file)]
        unknown = any(name not in self._seen or not self._seen[name].complete for name in names)
        if not self._language or (functions and unknown):
            return None
        run = {each for seen in self._seen.values() for each in seen.changed}
        return tuple(each for each in functions if each not in run)[:MAX_FUNCTIONS]

    @cached_property
    def moves_extensions(self) -> bool:
        """Whether the change edits native code, and a side has built an extension that may hold it."""
        side = self._pair.head
        native = any(suffix(path) in CODE - {".py"} for path in self._change.others)
        return native and any(side.copy in each.parents for each in side.files.extensions)

    @property
    def _reaches_any(self) -> bool:
        foreign = (path for path in self._change.sources if suffix(path) != self._language and not is_prose(path))
        modified = (path for path in self._own if self._change.sources[path].modified and self._is_in_use(path))
        return bool(self._change.others or any(foreign) or any(modified) or self._compiled)

    def _is_in_use(self, path: str) -> bool:
        """Python imports only some of the changed files, and the tests that it collects don't matter."""
        if path in self._ran_in:
            return True
        if Path(path).name.startswith("test_") or path.endswith("_test.go"):
            return False
        return self._language != ".py" or any(side.files.was_read(path) for side in self._pair.sides)

    @cached_property
    def _compiled(self) -> bool:
        """Whether a changed Python file runs as an extension, as under mypyc, where no trace sees it."""
        built = {each.name.partition(".")[0] for each in self._pair.head.files.modules() if each.suffix != ".py"}
        return any(Path(path).stem in built for path in self._own)

    def _callers_of(self, functions: Collection[Function]) -> set[str]:
        """The names of the functions, and of the private ones in their files that lead to them."""
        functions = [each for each in functions if not is_test(each.file)]
        nearby = {each for path in {each.file for each in functions} for each in self._change.sources[path].every}
        helpers = [each for each in nearby if each.is_function and self._is_private(each.word)]
        return spread({each.name.rpartition(".")[2] for each in functions}, helpers)

    def _is_private(self, word: str) -> bool:
        return word[:1].islower() if self._language == ".go" else word.startswith("_") and not word.endswith("__")

    def _words_at(self, places: Places) -> Iterator[tuple[str, frozenset[str]]]:
        for path, line in places:
            self._ran_in.add(path)
            for each in self._definitions(path):
                if each.is_function and each.first <= line <= each.last:
                    yield path, each.mentions - {each.word}

    def _parse(self, path: str) -> Definitions:
        if found := self._change.sources.get(path):
            return found.every
        file = self._pair.head.copy / path
        source = file.read_bytes() if file.is_file() else b""
        # Most files have none of the names, and are not worth parsing.
        matters = any(word.encode() in source for word in self._values | self._callers)
        return (matters and parse(path, source)) or ()

    def _located(self, places: Places, side: int) -> Places:
        located = ((self._sources[side].locate(path), line) for path, line in places)
        return frozenset((path, line) for (path, own), line in located if own)

    def _has_read_data(self) -> bool:
        return bool([name for side in self._pair.sides for name in side.files.newly_read(self._change.data)])

    def _builds_differ(self, *files: Path) -> bool:
        base, head = (
            file.read_bytes().replace(bytes(side.copy), b"") for side, file in zip(self._pair.sides, files, strict=True)
        )
        return base != head
