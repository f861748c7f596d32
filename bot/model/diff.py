"""Which functions a change touches, from the patches that git or GitHub's API gives."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from posixpath import basename
from typing import NamedTuple

from bot.model.profile import Function, Profile
from bot.model.run import Run, Sides

_HUNK = re.compile(r"@@ -\d{1,9}(?:,\d{1,9})? \+(\d{1,9})(?:,(\d{1,9}))? @@ ?(.*)")
# After a keyword such as `def`, or, as in C, at the left margin after a type.
_DEFINITION = re.compile(
    r"\b(?:def|func|fn|function) (?:\([^()]*\) )?(\w+)|^(?!(?:for|if|while|with|class)\b)\w[^(=]*[ *&:](\w+)\("
)
_LINE = 200  # characters of a line that can hold a definition


class Edit(NamedTuple):
    """Neighbouring lines that were removed or added. Line numbers are those of the new file."""

    line: int  # the first added line, or the one that follows the removed ones
    added: tuple[str, ...]
    removed: tuple[str, ...]
    within: str  # the name of the function around it, if the patch shows that

    def touches(self, first: int, last: int) -> bool:
        if self.added:
            return self.line <= last and first < self.line + len(self.added)
        # Removed lines belong to the code before and after them, unless an empty line set them apart from it.
        start = self.line - 1 if self.removed[0].strip() else self.line
        end = self.line if self.removed[-1].strip() else self.line - 1
        return start <= last and first <= end


class Diff:
    def __init__(self, patches: Mapping[str, str]) -> None:
        """`patches` holds the hunks of each file, by its new path."""
        self._edits = {path: list(_edits(patch)) for path, patch in patches.items()}
        self._paths = defaultdict(list)  # by the file's name
        self._definitions: dict[str, dict[str, int]] = defaultdict(dict)  # name -> path -> a changed line in it
        for path, edits in self._edits.items():
            self._paths[basename(path)].append(path)
            for edit in edits:
                self._definitions[edit.within].setdefault(path, edit.line)

    def marked(self, profile: Profile) -> Profile:
        """A profile of the new side, in which the functions that this diff touches are `changed`."""
        return _with_functions(profile, self._marked_upload if profile.uploaded else self._marked)

    def undone(self, profile: Profile) -> Profile:
        """A profile of the new side, with the line numbers of the old side."""
        return _with_functions(profile, self._moved)

    def with_old_lines(self, sides: Sides) -> Sides:
        """With the line numbers of the old side in the changed functions of its survey."""
        return replace(sides, survey=sides.survey and sides.survey.with_functions(self._moved))

    def _moved(self, function: Function) -> Function:
        first, last = (self._old(function.file, line) for line in (function.line, function.last_line))
        return replace(function, line=first, last_line=last)

    def _marked(self, function: Function) -> Function:
        edits = self._edits.get(function.file, ()) if function.own and function.line else ()
        return replace(function, changed=any(edit.touches(function.line, function.last_line) for edit in edits))

    def _marked_upload(self, function: Function) -> Function:
        """Uploaded stacks may hold only a part of a path, or none, and only the lines that were sampled."""
        name = re.split(r"[.:]", function.name)[-1].partition("(")[0]
        edited = self._definitions.get(name, {}) if name else {}
        if not function.file and len(edited) == 1:
            [(path, line)] = edited.items()
            return replace(function, file=path, line=line, last_line=line, own=True, changed=True)
        paths = [path for path in self._paths.get(basename(function.file), ()) if _overlap(path, function.file)]
        if not function.own or len(paths) != 1:
            return self._marked(function)
        function = self._marked(replace(function, file=paths[0]))
        return replace(function, changed=function.changed or paths[0] in edited)

    def _old(self, path: str, line: int) -> int:
        shifts = (
            len(edit.removed) - len(edit.added) if edit.line + len(edit.added) <= line else edit.line - line
            for edit in self._edits.get(path, ())
            if edit.line <= line
        )
        return line + sum(shifts)


class PullChanges(NamedTuple):
    """Patches by path. A workflow usually measures a merge of head into base, whose lines differ from head's."""

    own: Mapping[str, str]  # the pull request's
    merged_in: Mapping[str, str]  # from head to the commit that was measured

    def applied(self, sides: Sides) -> Sides:
        """With head's line numbers in head's profiles and the survey, and the changed functions marked."""
        own, merged_in = Diff(self.own), Diff(self.merged_in)
        return with_head_profiles(
            merged_in.with_old_lines(sides), lambda profile: own.marked(merged_in.undone(profile))
        )


def names_lines(results: Run | Sides) -> bool:
    """Whether a report on them may point to lines of code."""
    if isinstance(results, Run):
        return bool(results.profiles)
    survey = results.survey
    traced = survey and (survey.not_benchmarked or any(each.changed for each in survey.traces.values()))
    return bool(traced) or any(run.profiles for run in results.head)


def with_head_profiles(sides: Sides, change: Callable[[Profile], Profile]) -> Sides:
    head = [
        replace(run, profiles=tuple(each if each.is_base else change(each) for each in run.profiles))
        for run in sides.head
    ]
    return replace(sides, head=head)


def _with_functions(profile: Profile, change: Callable[[Function], Function]) -> Profile:
    return replace(profile, functions=tuple(map(change, profile.functions)))


def _overlap(first: str, second: str) -> bool:
    return f"/{first}".endswith(f"/{second}") or f"/{second}".endswith(f"/{first}")


def _edits(patch: str) -> Iterator[Edit]:
    line = 0  # of the new file; 0 until the first hunk
    added: list[str] = []
    removed: list[str] = []
    definition = ""  # the nearest one above
    for text in [*patch.split("\n"), ""]:
        if line and text.startswith(("+", "-")):
            (added if text[0] == "+" else removed).append(text[1:])
        elif not text.startswith("\\"):  # "\ No newline at end of file"
            if added or removed:
                yield Edit(line, tuple(added), tuple(removed), _within(definition, [*added, *removed]))
            if hunk := _HUNK.match(text):
                line = int(hunk[1]) + (hunk[2] == "0")  # a hunk without new lines names the line before it
                definition = _latest_definition("", [hunk[3]])
            elif line:
                line += len(added) + 1
                definition = _latest_definition(definition, [*added, text[1:]])
            added, removed = [], []


def _latest_definition(definition: str, lines: Sequence[str]) -> str:
    for line in lines:
        if _DEFINITION.search(line[:_LINE]):
            definition = line[:_LINE]
        elif line[:1].isalpha():
            definition = ""
    return definition


def _within(definition: str, lines: Sequence[str]) -> str:
    first = next(filter(str.strip, lines), "")
    found = _DEFINITION.search(first[:_LINE]) or (
        _indent(first) > _indent(definition) and _DEFINITION.search(definition)
    )
    return (found[1] or found[2]) if found else ""


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
