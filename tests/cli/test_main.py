import json

from click.testing import CliRunner

from bot.cli import COMMANDS, main


def test_help_lists_every_command():
    result = CliRunner().invoke(main, ["--help"])
    assert result.exit_code == 0
    assert all(f"\n  {name} " in result.stdout for name in COMMANDS)


def test_a_name_in_an_error_cannot_command_a_terminal_or_a_ci_runner(tmp_path):
    file = tmp_path / "a\x1b[2J\n::stop-commands::x ##[error].json"
    file.write_text(json.dumps({"unknown": 1}))
    result = CliRunner().invoke(main, ["compare", str(file), str(file)], color=True)
    assert result.exit_code == 2
    assert "stop-commands" in result.stderr
    assert "\x1b" not in result.stderr
    assert "##[" not in result.stderr
    assert not any(line.strip().startswith("::") for line in result.stderr.splitlines())
