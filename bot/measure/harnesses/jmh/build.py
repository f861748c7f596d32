"""From the user's `java` command to JMH's own plan of it: each benchmark, with the JVM that it would be forked in."""

import json
import os
import re
import shlex
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.formats.tools.jmh import full_name
from bot.measure.harnesses.recorder import Recorder
from bot.measure.process.launcher import Command
from bot.measure.workspace.side import SideSetup
from bot.model import InputError

HOOK = "org.openjdk.jmh.runner.Benchwarden"
MAIN = "org.openjdk.jmh.Main"
LANGUAGES = (".java", ".kt", ".scala", ".groovy")
# Where a script starts Java: at the start of a command, or after a word that comes before one.
JAVA = re.compile(r"((?:^|[;&|(\n]|\b(?:exec|env|time|nice|\w+=\S*)\s)\s*)(?=(?:[^\s=]*/)?java[\"']?\s)")
ADVICE = f"Build with --setup, and give a command like `java -jar target/benchmarks.jar` or `java -cp PATH {MAIN}`."
# None of these changes the machine code.
OUR_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+PerfDisableSharedMem",  # or a collection may wait for the disk, to write its statistics
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:+DebugNonSafepoints",  # so that a profile can tell apart the methods that were inlined
)


@dataclass(frozen=True)
class Fork:
    """One benchmark, with one set of parameters."""

    benchmark: str
    params: dict[str, str]
    is_single_shot: bool
    threads: int
    forks: int
    warm_ups: int
    warm_up_nanos: int
    iterations: int
    iteration_nanos: int
    batch: int  # calls that count as one
    operations: int  # that one call counts as
    allocations: bool  # the user asked for `-prof gc`
    file: str  # all of the above and more, for the hook
    command: list[str]  # the JVM and its options


class Build:
    def __init__(self, side: SideSetup, folder: Path) -> None:
        self._side, self._folder = side, folder
        self._user = _recorded(side, folder / "java")
        self._options, self._class_path, self._arguments = _split(self._user)
        entries = [*_entries(self._class_path, self._user.folder or side.folder)]
        side.launcher.programs.update(entries)
        _require_own_build(side, entries)

        java = shutil.which(self._user.argv[0], path=self._user.environment.get("PATH")) or ""
        path = os.pathsep.join([str(Path(java).resolve().parent), self._user.environment.get("PATH", "")])
        if not (javac := shutil.which("javac", path=path)):
            raise InputError("--harness jmh needs javac, to compile a hook against your JMH. Put a JDK on PATH.")
        options = ["-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-proc:none", "-nowarn", "-d", str(folder)]
        # A plain concatenation starts far sooner than the one that Java 9 brought.
        options += [
            "-XDstringConcat=inline",
            "-cp",
            self._class_path,
            str(Path(__file__).with_name("Benchwarden.java")),
        ]
        title = f"Compiling the hook against the JMH of {side.name}"
        side.launcher.run(replace(self._user, argv=[javac, *options], title=title))

    def forks(self) -> dict[str, Fork]:
        """By name. The modes that differ only in how they show the cost of a call are measured once."""
        shutil.rmtree(folder := self._folder / "plan", ignore_errors=True)
        folder.mkdir()
        unlocked = [*self._options, "-Djmh.ignoreLock=true"]  # both sides plan at once
        self._side.launcher.run(self._java(unlocked, f"{HOOK}$Lister", str(folder), *self._arguments))
        planned = [Fork(**entry) for entry in json.loads((folder / "plan.json").read_text())]
        found: dict[str, Fork] = {}
        for fork in sorted(planned, key=lambda each: each.is_single_shot):
            name = full_name(fork.benchmark, fork.params, fork.threads)
            if name in found and fork.is_single_shot:
                name = full_name(fork.benchmark, {**fork.params, "mode": "ss"}, fork.threads)
            found.setdefault(name, fork)
        return found

    def command(self, fork: Fork, *pipes: str) -> Command:
        return self._java([*fork.command, *OUR_OPTIONS], HOOK, fork.file, *pipes)

    def _java(self, start: Sequence[str], *rest: str) -> Command:
        return replace(self._user, argv=[*start, "-cp", f"{self._class_path}{os.pathsep}{self._folder}", *rest])


def _recorded(side: SideSetup, folder: Path) -> Command:
    """How the command would start Java, after its shell has expanded it."""
    recorder, command = Recorder(folder, "*", run_them=False), side.command()
    *start, last = command.argv
    if start == ["/bin/sh", "-e", "-c"]:
        argv = [*start, JAVA.sub(lambda java: f"{java[0]}{shlex.quote(str(recorder.script))} ", last)]
    else:
        argv = list(command.argv)
        for index in [index for index, word in enumerate(argv) if Path(word).name == "java"][:1]:
            argv.insert(index, str(recorder.script))
    if argv != list(command.argv):
        side.launcher.run(replace(command, argv=argv))
    found = [each for each in recorder.commands(command.title) if {"-jar", MAIN} & {*each.argv}]
    if len(found) != 1:
        raise InputError(f"The command must start JMH once, with `java`. {ADVICE}")
    return found[0]


def _split(command: Command) -> tuple[list[str], str, list[str]]:
    """The JVM with its options, the class path, and JMH's arguments."""
    options, class_path, words = [], command.environment.get("CLASSPATH", "."), iter(command.argv)
    for word in words:
        if word in ("-cp", "-classpath", "--class-path", "-jar"):
            class_path = next(words, "")
        elif word != MAIN:
            options.append(word)
        if word in ("-jar", MAIN):
            break
    if word == "-jar" and not Path(command.folder or "", class_path).is_file():
        raise InputError(f"{command.title} needs {class_path}, which is not in that side's fresh copy. {ADVICE}")
    return options, class_path, list(words)


def _entries(class_path: str, folder: Path) -> Iterator[Path]:
    for entry in class_path.split(os.pathsep):
        path = (folder / entry).resolve()
        yield from path.parent.glob("*.jar") if path.name == "*" else [path]


def _require_own_build(side: SideSetup, entries: Sequence[Path]) -> None:
    """A build may take the project from a repository of artifacts, which would give both sides the same classes."""
    classes = {name.removesuffix(".class").replace("/", ".") for entry in entries for name in _contents(entry)}
    sources: dict[str, list[str]] = {}
    for name in (name for name in side.files.names if name.endswith(LANGUAGES)):
        for each in classes.intersection(classes_in(name)):
            sources.setdefault(each, []).append(name)
    for each, names in sources.items():
        if not any(map(side.files.was_read, names)):
            raise InputError(
                f"On {side.name}, the benchmarks would run a {each} that was not built from "
                f"{names[0]}: the set-up never read that file. Build the project too in --setup, as with "
                "`mvn package -pl benchmarks -am`."
            )


def classes_in(source: str) -> list[str]:
    """What the class of a source file may be called. Any of the folders above it may be where its package starts."""
    parts = Path(source).with_suffix("").parts
    return [".".join(parts[start:]) for start in range(len(parts) - 1)]


def _contents(entry: Path) -> list[str]:
    if zipfile.is_zipfile(entry):
        with zipfile.ZipFile(entry) as jar:
            return [name for name in jar.namelist() if name.endswith(".class")]
    return [str(file.relative_to(entry)) for file in entry.rglob("*.class")]
