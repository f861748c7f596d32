"""The temporary folder that holds a copy of each version under measurement."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.measure.plan import Plan, Version
from bot.measure.process.launcher import Launcher
from bot.measure.process.signals import undisturbed
from bot.measure.reach.change import Change, Versions
from bot.measure.reach.git_diff import changed_files
from bot.measure.workspace import proof
from bot.measure.workspace.checkout import check_out
from bot.measure.workspace.files import Files
from bot.measure.workspace.proof import Pair
from bot.measure.workspace.relocation import Relocation
from bot.measure.workspace.side import SideSetup
from bot.model import InputError


class Workspace:
    def __init__(self, plan: Plan, scratch: Path, stack: ExitStack) -> None:
        self._plan, self._scratch, self._stack = plan, scratch, stack
        self._copies: list[Path] = []

    def check_out(self, name: str, version: Version) -> SideSetup:
        """Give all sides equally long names: the size of the environment shifts memory, and with it the speed."""
        plan = self._plan
        copy, scratch = self._scratch / name / plan.root.name, self._scratch / f"{name}-scratch"
        self._copies.append(copy)
        scratch.mkdir()
        pointers = check_out(plan.root, None if version.uncommitted else version.sha, copy, without=plan.out)
        folder = copy / plan.folder
        if not folder.is_dir():
            raise InputError(f"The current folder, {plan.folder}, is not in {name}. Run this from one that is.")
        launcher = self._stack.enter_context(Launcher(folder, log=scratch / "log", timeout=plan.timeout))
        relocation = Relocation(plan.root, copy, self._copies)
        files = Files(copy, plan.root, scratch / "probe", pointers)
        return SideSetup(name, plan.command, folder, scratch, relocation, launcher, files)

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


@contextmanager
def workspace(plan: Plan) -> Iterator[Workspace]:
    """No copy, and no process that was started in one, outlives the block."""
    proof.check_setup(plan.setup or "")
    with ExitStack() as stack:
        temporary = TemporaryDirectory(prefix="benchwarden-", ignore_cleanup_errors=True)
        stack.callback(undisturbed()(temporary.cleanup))
        yield Workspace(plan, Path(temporary.name).resolve(), stack)
