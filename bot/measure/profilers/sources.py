"""The source files of one side's copy: which of a profiler's paths are the project's, and where a function ends."""

import filecmp
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from bot.measure.workspace.git import git
from bot.model.profile import Function

_LIBRARY = re.compile(r".*(?:^|/)(?:site-packages|dist-packages|node_modules|vendor|lib/python3[.\dt]*|pkg/mod)/(.+)")
_GENERICS = re.compile(r"<[^<>]*>")
GO_MODULE = re.compile(r"^module\s+(\S+)", re.MULTILINE)


class Sources:
    def __init__(self, copy: Path, folder: Path) -> None:
        """`folder` is where in the copy the commands run."""
        self.copy, self._folder = copy, folder
        self._by_name = defaultdict(list)
        for path in git(copy, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0"):
            if path and not _LIBRARY.match(path):
                self._by_name[Path(path).name].append(path)
        self.locate, self._lines = cache(self._locate), cache(self._read)

    def function(self, name: str, path: str, line: int) -> Function:
        """A function of a language with braces, which is defined on `line` or just above it."""
        file, own = self.locate(path)
        if not own or not line:
            return Function(name, file, line, line, own)
        first, last = _extent(self._lines(file), name, line)
        return Function(name, file, first, last, own)

    def line(self, file: str, number: int) -> str:
        return "".join(self._lines(file)[number - 1 : number]).strip()

    def _locate(self, path: str) -> tuple[str, bool]:
        """The path to show, which is the same on both sides, and whether the file is the project's."""
        if not path or path.startswith(("<", "node:")):
            return path, False
        file = (self._folder / path).resolve()
        inside = str(file.relative_to(self.copy)) if file.is_relative_to(self.copy) else ""
        namesakes = self._by_name.get(file.name, [])
        if inside in namesakes:
            return inside, True
        if library := _LIBRARY.match(path):
            # The set-up may have installed the project itself.
            installed = (each for each in namesakes if f"/{each}".endswith(f"/{library[1]}") and file.is_file())
            source = next((each for each in installed if filecmp.cmp(self.copy / each, file, shallow=False)), None)
            return source or library[1], bool(source)
        if not Path(path).is_absolute() and (source := self._in_go_module(path)):
            return source, True
        if inside and file.is_file():  # a submodule's, or made by the set-up
            return inside, True
        return "/".join(Path(path).parts[-2:]).lstrip("/"), False

    def _in_go_module(self, path: str) -> str | None:
        """With -trimpath, Go's paths start with the module's name."""
        for go_mod in self._by_name.get("go.mod", []):
            module = GO_MODULE.search("\n".join(self._lines(go_mod)))
            if module and path.startswith(f"{module[1]}/"):
                return str(Path(go_mod).parent / path.removeprefix(f"{module[1]}/"))
        return None

    def _read(self, file: str) -> list[str]:
        path = self.copy / file
        return path.read_text(errors="replace").split("\n") if path.is_file() else []


def _extent(lines: list[str], name: str, line: int) -> tuple[int, int]:
    """From the line that names the function to the first closing brace that is indented no further."""
    if line > len(lines):
        return line, line
    first = _definition(lines, name, line)
    if lines[first - 1].rstrip().endswith(("}", ";")):
        return first, first
    indent = _indent(lines[first - 1])
    ends = (
        number
        for number in range(line, len(lines) + 1)
        if lines[number - 1].lstrip().startswith("}") and _indent(lines[number - 1]) <= indent
    )
    return first, next(ends, line)


def _definition(lines: list[str], name: str, line: int) -> int:
    """Debug information may point at the opening brace, or into the body."""
    while (plain := _GENERICS.sub("", name)) != name:  # as in `<Vec<T> as Drop>::drop`
        name = plain
    defines = re.compile(rf"\b{re.escape(re.split(r'[.:]', name.partition('<')[0].rstrip(':'))[-1])}\b ?[(<\[=:]")
    indent = _indent(lines[line - 1])
    for number in range(line, 0, -1):
        text = lines[number - 1]
        if _indent(text) <= indent and defines.search(text) and not text.rstrip().endswith(";"):
            return number
        if number < line and text.startswith("}"):
            break
    return line


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
