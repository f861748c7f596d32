"""The test programs that the user's `go test` builds, and linking them again with another layout."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from bot.measure.harnesses.recorder import Recorder
from bot.measure.process.launcher import Command, CommandError
from bot.measure.profilers.sources import GO_MODULE
from bot.measure.workspace.side import SideSetup

NOT_BUILT = re.compile(r"^FAIL\t(\S+) \[(?:build|setup) failed\]", re.MULTILINE)
LINKER_FLAG = re.compile(r"^\s+-(\w+)", re.MULTILINE)
# Go starts a function on either half of a cache line. Always taking the first half removes much of layout's noise.
ALIGNMENT = 64


@dataclass(frozen=True, eq=False)
class Program:
    """The tests and benchmarks of one package."""

    command: Command  # as `go test` would have run it
    link: Command | None  # None if its layout can't be varied


class Linker:
    """Shuffles the functions of programs. Any edit moves them, so a change counts only if it shows in many layouts."""

    def __init__(self, side: SideSetup) -> None:
        self._launcher = side.launcher
        self._script = side.scratch / "go-link.sh"
        self._running: Command | None = None

    def start(self, programs: Collection[Program], seed: int) -> None:
        """Returns at once, so that both sides link at the same time."""
        if links := [program.link for program in programs if program.link]:
            lines = []
            for link in links:
                lines += [["cd", str(link.folder)], [link.argv[0], f"-randlayout={seed}", *link.argv[1:]]]
            self._script.write_bytes(os.fsencode("\n".join(map(shlex.join, lines))))
            self._running = replace(links[0], argv=["/bin/sh", "-e", str(self._script)])
            self._launcher.prepare(self._running)
            self._launcher.start()

    def finish(self) -> None:
        running, self._running = self._running, None
        if running:
            self._launcher.finish(running.title)


def build(side: SideSetup, *, covered: bool = False) -> tuple[list[Program], dict[str, str]]:
    """Run the user's command, with recorders in place of the tests. Also returns the packages that don't build.

    With `covered`, the programs can tell which of the repository's code they ran.
    """
    folder = side.scratch / ("go-covered" if covered else "go")
    tests, links = (
        Recorder(folder / "tests", "*.test", run_them=False),
        Recorder(folder / "links", "*/link", run_them=True),
    )
    command = side.command()
    flags = f"{_flags_set(command.environment)} -vet=off -work -exec={tests.script} -toolexec={links.script}"
    if covered:
        manifests = (side.files.read(name) or b"" for name in side.files.names if name.rpartition("/")[2] == "go.mod")
        modules = (name for text in manifests for name in GO_MODULE.findall(text.decode(errors="replace")))
        flags += f" -cover -coverpkg={','.join(f'{name}/...' for name in modules)}"
    failures = {}
    try:
        variables = {"GOFLAGS": flags.strip(), "GOTMPDIR": str(tests.script.parent)}
        side.launcher.run(replace(command, environment={**command.environment, **variables}))
    except CommandError:
        failures = dict.fromkeys(NOT_BUILT.findall(side.launcher.output()), "the package does not build")
        if not (failures and tests.commands(command.title)):
            raise
    if not (commands := tests.commands(command.title)):
        raise side.launcher.failure(
            f"The command on {side.name} ran no Go test. Give one like `go test -bench . ./...`."
        )

    linked = [link for link in links.commands(f"Go's linker on {side.name}") if "-o" in link.argv]
    known = _linker_flags(linked[0]) if linked else set()
    by_output = {link.argv[link.argv.index("-o") + 1]: _tuned(link, known) for link in linked if "randlayout" in known}
    commands.sort(key=lambda each: str(each.folder))
    return [Program(each, by_output.get(each.argv[0])) for each in commands], failures


def _flags_set(environment: Mapping[str, str]) -> str:
    """The variable GOFLAGS overrides what `go env -w` has stored, so ours must repeat that."""
    if go := shutil.which("go", path=environment.get("PATH")):
        return subprocess.run([go, "env", "GOFLAGS"], env=environment, capture_output=True, text=True).stdout.strip()
    return environment.get("GOFLAGS", "")


def _linker_flags(link: Command) -> set[str]:
    usage = subprocess.run([link.argv[0], "-help"], env=link.environment, capture_output=True, text=True)
    return set(LINKER_FLAG.findall(usage.stderr))


def _tuned(link: Command, known: set[str]) -> Command:
    linker, *options = link.argv
    aligned = [f"-funcalign={ALIGNMENT}"] if "funcalign" in known else []
    # Without collecting garbage, the linker is quicker, which leaves time for more rounds.
    environment = {"GOGC": "off", "GOMEMLIMIT": "1GiB", **link.environment}
    return replace(link, argv=[linker, *aligned, *options], environment=environment)
