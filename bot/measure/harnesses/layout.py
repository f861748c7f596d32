"""Links a side's programs again for each round, with their functions in other places. Linux only.

Any edit moves the code after it, and that alone can change a time. So a change counts only if it shows in many layouts.
A function's place in its cache line follows from its name and the round's seed. Both sides get the same seed, so the
luck of a place cancels out for every function that they share.
"""

import filecmp
import hashlib
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from bot.measure.harnesses.recorder import Recorder, recorded
from bot.measure.process.launcher import Command, CommandError
from bot.measure.workspace.side import SideSetup

COMPILER = re.compile(r"(cc|c\+\+|gcc|g\+\+|clang|clang\+\+)(-\d+)?")
LINKERS = "ld", "ld.bfd", "ld.lld"  # those that can add to their own script
# Lines for the profiles, and functions that can move one by one. The user's own options come later, and so prevail.
OPTIONS = "-g1 -ffunction-sections"
LINE, STEP, PAGE = 64, 16, 4096  # bytes: of a cache line, of a function's alignment, and of a page
MOST_FUNCTIONS = 2000  # that move one by one. A linker's time grows with the square of this.
SLOWEST_LINK = 10  # seconds of CPU time
FUNCTION = re.compile(r"^([\w.$]+) [tTW] ", re.MULTILINE)
# The C library's start-up code stays in `.text`, which must not end up empty.
PLAIN_FILE = re.compile(r"(?!.?crt)[\w.+-]+\.(o|a|rlib)")
UNSTABLE = re.compile(r"\.llvm\.\d+$")  # the part of a name that depends on the rest of the code

# A wrapper such as ccache looks for the real compiler on PATH, and must not find ours there again.
_LEAVE_PATH = """#!/bin/sh
ours={folder}: rest=$PATH:
while [ "${{rest#*"$ours"}}" != "$rest" ]; do rest=${{rest%%"$ours"*}}${{rest#*"$ours"}}; done
PATH=${{rest%:}}
"""
_COMPILE = """
export BENCHWARDEN_COMPILER="${{0##*/}}" BENCHWARDEN_LINKERS=
for word; do
  case $previous$word in -B?*) BENCHWARDEN_LINKERS=$BENCHWARDEN_LINKERS${{word#-B}}:;; esac
  [ "$word" = -B ] && previous=-B || previous=
done
exec "$BENCHWARDEN_COMPILER" -B{linkers}/ {options} "$@"
"""
# It must never call itself, though gcc passes its folder on in COMPILER_PATH, and a build may have noted that folder.
# A compiler deletes its temporary objects after the link, so they are kept.
_LINK = """
linker=$(PATH=$BENCHWARDEN_LINKERS/nowhere command -v "${{0##*/}}") ||
  linker=$(env -u COMPILER_PATH "${{BENCHWARDEN_COMPILER:-cc}}" -print-prog-name="${{0##*/}}")
case $linker in */.git/benchwarden/*) linker=${{0##*/}};; esac
"$linker" "$@" || exit
keep() {{ xargs -0 cp --remove-destination --parents --target-directory={kept} "$@" 2>/dev/null; }}
for word; do case $word in {copy}/*) ;; /*.o) printf '%s\\0' "$word";; esac; done | keep
for word; do case $word in {copy}/*.o | {copy}/*.rlib) printf '%s\\0' "$word";; esac; done | keep --link
exec {record} "$linker" "$@"
"""


def watch_compilers(side: SideSetup) -> None:
    """Put scripts in front of the compilers on PATH, which record how each program is linked."""
    compilers, linkers, kept = (_home(side) / name for name in ("compilers", "linkers", "objects"))
    paths = {"folder": compilers, "linkers": linkers, "kept": kept, "copy": side.copy}
    paths["record"] = Recorder(_home(side) / "links", "*", run_them=False).script
    words = {key: shlex.quote(str(path)) for key, path in paths.items()}
    found = (each.name for folder in os.get_exec_path() for each in Path(folder).glob("[cg]*"))
    kept.mkdir()
    for folder, names, script in ((compilers, filter(COMPILER.fullmatch, found), _COMPILE), (linkers, LINKERS, _LINK)):
        folder.mkdir()
        for name in names:
            (folder / name).write_text((_LEAVE_PATH + script).format(**words, options=OPTIONS))
            (folder / name).chmod(0o700)
    side.variables["PATH"] = f"{compilers}{os.pathsep}{side.relocation.text(os.pathsep.join(os.get_exec_path()))}"


def _home(side: SideSetup) -> Path:
    """It stays with a build that is kept for later, and no build or `git clean` touches it."""
    return side.copy / ".git" / "benchwarden"


@dataclass(frozen=True)
class _Link:
    command: Command
    functions: Sequence[str]  # the project's own
    files: Sequence[str]  # the objects and archives, whose other functions move together


class Layouts:
    def __init__(self, side: SideSetup) -> None:
        self._side, self._folder = side, _home(side) / "layouts"
        self._links: dict[Path, _Link | None] = {}  # of each program; None if it can't be linked again
        self._seeds: dict[Path, int] = {}  # of those that are not as they were built

    def prepare(self, programs: Collection[Path]) -> None:
        """After each build. It also does for these programs what the first round would have to do."""
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(parents=True)
        self._links.clear()
        for program in programs:
            self._link_of(program)

    def can_vary(self, programs: Collection[Path]) -> bool:
        return bool(programs) and all(self._link_of(program) for program in programs)

    def vary(self, programs: Collection[Path], seed: int) -> None:
        for program in programs:
            if self._seeds.get(program) != seed and (link := self._link_of(program)):
                if not (linked := self._run(link.command, _script(link, seed))):
                    self._links[program] = None
                    continue
                if program not in self._seeds:
                    program.replace(self._file(program, "built"))
                self._seeds[program] = seed
                linked.replace(program)

    def restore(self) -> None:
        while self._seeds:
            program, _ = self._seeds.popitem()
            self._file(program, "built").replace(program)

    def bare(self, program: Path) -> Path:
        """As it was built, less what differs between two builds of the same source."""
        bare, built = self._file(program, "bare"), self._file(program, "built") if program in self._seeds else program
        return bare if bare.exists() or _strip(built, bare) else built

    def _file(self, program: Path, kind: str) -> Path:
        return self._folder / f"{_number(str(program), 0):x}.{kind}"

    def _link_of(self, program: Path) -> _Link | None:
        if program not in self._links:
            self._links[program] = None
            with suppress(OSError):  # binutils are missing
                self._links[program] = self._find_link(program)
        return self._links[program]

    def _find_link(self, program: Path) -> _Link | None:
        links = recorded(_home(self._side) / "links", f"The linker on {self._side.name}")
        if not (command := next((each for each in reversed(links) if _output(each) == program), None)):
            return None
        kept = (Path(f"{_home(self._side)}/objects{word}") for word in command.argv)
        argv = [str(each) if _is_gone(word, each) else word for word, each in zip(command.argv, kept, strict=True)]
        command = replace(command, argv=argv)
        # The build may have changed the program after linking it, or changed what it was linked from.
        again = self._run(command)
        if not (again and _strip(again, again) and filecmp.cmp(again, self.bare(program), shallow=False)):
            return None
        files = [Path(command.folder or "", word) for word in argv if PLAIN_FILE.fullmatch(Path(word).name)]
        # Debug information names the folder of the source.
        own = [file for file in files if file.is_file() and bytes(self._side.copy) in file.read_bytes()]
        functions = sorted(_functions(own) & _functions([program]), key=lambda name: _number(name, 0))
        return _Link(command, functions[:MOST_FUNCTIONS], list(dict.fromkeys(file.name for file in files)))

    def _run(self, link: Command, script: str = "") -> Path | None:
        linked, file = self._folder / "linked", self._folder / "layout.ld"
        file.write_text(script)
        argv = [*link.argv, "--strip-debug", *["-T", str(file)] * bool(script)]
        argv[argv.index("-o") + 1] = str(linked)
        with suppress(CommandError):
            if self._side.launcher.run(replace(link, argv=argv)).cpu < SLOWEST_LINK or script:
                return linked
        return None


def _script(link: _Link, seed: int) -> str:
    """A section goes to the first pattern that matches it, so the functions come before the files."""
    functions = {f"*(.text.{name})": name for name in link.functions}
    files = {f"*{name}{'' if name.endswith('.o') else ':*'}(.text .text.*)": name for name in link.files}
    lines = [f". += {_number('start', seed) % PAGE};"]
    for patterns in (functions, files, {"": "end"}):
        for number, pattern in sorted((_number(name, seed), pattern) for pattern, name in patterns.items()):
            lines.append(f". = ALIGN({LINE}) + {number * STEP % LINE}; {pattern}")
    return "\n".join(["SECTIONS { .text.varied : {", *lines, "} } INSERT BEFORE .text;", ""])


def _number(name: str, seed: int) -> int:
    return int.from_bytes(hashlib.blake2b(os.fsencode(f"{seed} {UNSTABLE.sub('', name)}"), digest_size=8).digest())


def _output(link: Command) -> Path | None:
    return Path(link.folder or "", link.argv[link.argv.index("-o") + 1]).resolve() if "-o" in link.argv[:-1] else None


def _is_gone(word: str, kept: Path) -> bool:
    return word.startswith("/") and kept.is_file() and not Path(word).exists()


def _functions(files: Sequence[Path]) -> set[str]:
    listed = subprocess.run(["nm", "--portability", *files], capture_output=True, errors="replace") if files else None
    return set(FUNCTION.findall(listed.stdout)) if listed else set()


def _strip(program: Path, bare: Path) -> bool:
    with suppress(OSError):
        options = ["--strip-all", "--remove-section=.note.gnu.build-id"]
        return not subprocess.run(["objcopy", *options, program, bare], capture_output=True).returncode
    return False
