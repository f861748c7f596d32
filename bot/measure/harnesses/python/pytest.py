"""pytest-benchmark and pytest-codspeed. A round is a pytest on each side, or a fork of one, with pytest_plugin.py."""

from dataclasses import replace
from typing import Any

from bot.measure.harnesses.python.harness import ADAPTER, PythonHarness
from bot.measure.process.launcher import Command
from bot.measure.reach.edits import SuiteFiles


class Pytest(PythonHarness):
    tool = "pytest"
    adapter = "pytest_plugin.py"
    suite_files = SuiteFiles(
        ("*.py",), r"def test.*[(, ](codspeed_)?benchmark\b|^ +(codspeed_)?benchmark[,:]|\.mark\.(codspeed_)?benchmark"
    )

    def command(self, settings: dict[str, Any], seed: int) -> Command:
        settings["copy"] = str(self.side.copy)
        command = self.hooked(self.side.command(probed=True), settings, seed, counted=self.counting)
        plugins = ",".join(filter(None, [command.environment.get("PYTEST_PLUGINS"), ADAPTER]))
        return replace(command, environment={**command.environment, "PYTEST_PLUGINS": plugins})
