"""The folder that holds a copy of each version under measurement, and their set-ups."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.measure.harnesses.harness import harness_named
from bot.measure.plan import Plan, Version
from bot.measure.process.launcher import Launcher, at_once
from bot.measure.process.signals import undisturbed
from bot.measure.reach.change import Change, Versions
from bot.measure.reach.git_diff import changed_files
from bot.measure.workspace import builds, proof
from bot.measure.workspace.builds import KeptBuild
from bot.measure.workspace.checkout import check_out, scratch_root
from bot.measure.workspace.files import Files
from bot.measure.workspace.proof import Pair
from bot.measure.workspace.relocation import Relocation
from bot.measure.workspace.side import SideSetup
from bot.model import InputError


class PointersRead(InputError):
    """A measurement failed after it had read files of Git LFS whose content this machine lacks."""

    def __init__(self, cause: InputError, names: list[str]) -> None:
        hint = "" if "Git LFS" in str(cause) else f"\n{names[0]} is only a pointer of Git LFS. Run `git lfs fetch`."
        super().__init__(f"{cause}{hint}")
        self.names = names


class Workspace:
    def __init__(self, plan: Plan, scratch: Path, stack: ExitStack, kept: KeptBuild | None) -> None:
        self._plan, self._scratch, self._stack, self._kept = plan, scratch, stack, kept
        self._copies: list[Path] = []
        self.sides: list[SideSetup] = []

    def check_out(self, name: str, version: Version) -> SideSetup:
        """Give all sides equally long names: the size of the environment shifts memory, and with it the speed."""
        plan = self._plan
        copy = (self._kept.folder if self._kept else self._scratch) / name / plan.root.name
        scratch = self._scratch / f"{name}-scratch"
        self._copies.append(copy)
        scratch.mkdir()
        pointers = check_out(plan.root, None if version.uncommitted else version.sha, copy, without=plan.out)
        folder = copy / plan.folder
        if not folder.is_dir():
            raise InputError(f"The current folder, {plan.folder}, is not in {name}. Run this from one that is.")
        launcher = self._stack.enter_context(Launcher(folder, log=scratch / "log", timeout=plan.timeout))
        relocation = Relocation(plan.root, copy, self._copies)
        files = Files(copy, plan.root, scratch / "probe", pointers)
        self.sides.append(SideSetup(name, plan.command, folder, scratch, relocation, launcher, files))
        if plan.harness:
            harness_named(plan.harness).prepare(self.sides[-1])
        return self.sides[-1]

    def pair(self, base: SideSetup, head: SideSetup, base_sha: str, version: Version) -> Pair:
        """`version` is head's."""
        files = changed_files(self._plan, base_sha, version)
        return Pair(base, head, Change.of(files, lambda path: Versions(base.files.read(path), head.files.read(path))))

    def set_up(self, side: SideSetup, say: Callable[[str], None]) -> None:
        side.files.before_set_up()
        if self._plan.setup:
            say(f"Setting up {side.name}")
            side.set_up(self._plan.setup)
        side.files.after_set_up()

    def set_up_both(self, pair: Pair, set_up_base: Callable[[], None], say: Callable[[str], None]) -> None:
        """`set_up_base` may give base its own benchmarks back, and set it up again."""
        (base, head), script, kept = pair.sides, self._plan.setup or "", self._kept
        set_up_head: Callable[[], None] = partial(self.set_up, head, say)
        key = builds.key(self._plan, base) if kept else ""
        if kept and kept.matches(key):
            builds.lend_crates(kept.copy, head.copy)
            set_up_head()
            if kept.restore(base, head):
                say("Reusing base's build from an earlier run")
                return
            builds.lend_crates(head.copy, base.copy)
            set_up_base()
        elif builds.can_run_twice_at_once(script):
            at_once({base.launcher: set_up_base, head.launcher: set_up_head})
        else:
            if kept:
                builds.lend_crates(kept.copy, base.copy)
            set_up_base()
            builds.lend_crates(base.copy, head.copy)
            set_up_head()
        if kept:
            kept.note(key, base)


@contextmanager
def workspace(plan: Plan) -> Iterator[Workspace]:
    """At the end of the block, all processes are ended, and all copies but a kept build of base are deleted."""
    proof.check_setup(plan.setup or "")
    with ExitStack() as stack:
        temporary = TemporaryDirectory(prefix="benchwarden-", dir=scratch_root(), ignore_cleanup_errors=True)
        stack.callback(undisturbed()(temporary.cleanup))
        space = Workspace(plan, Path(temporary.name).resolve(), stack, stack.enter_context(builds.kept_build(plan)))
        try:
            yield space
        except InputError as error:
            if names := sorted({name for side in space.sides for name in side.files.read_pointers()}):
                raise PointersRead(error, names) from error
            raise
