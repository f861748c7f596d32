"""What a `/bench` command does on one of the App's regression issues."""

from collections.abc import Sequence

from bot.jobs.branch import issue_states
from bot.jobs.commands.handlers import Origin
from bot.jobs.commands.parse import SlashCommand
from bot.jobs.runtime.work import Work
from bot.report.markup import name

HELP = (
    "This issue closes by itself once the benchmarks have recovered. If the change is intended, someone with write "
    "access can close it, or comment `/bench accept <reason>`, and the new level stands for all its benchmarks. "
    "The other commands work only on pull requests."
)


async def answer(commands: Sequence[SlashCommand], work: Work, number: int, origin: Origin, can_write: bool) -> str:
    reason = next((command.argument for command in commands if command.name == "accept"), None)
    if reason is None:
        return HELP
    if not can_write:
        return f"{name(origin.user)} can't use `/bench accept`: that takes write access. Ask a maintainer."
    if not reason:
        return "Give a reason, for whoever reads this later: `/bench accept <reason>`."
    if await work.github.issue_is_open(number):
        await work.github.edit_issue(number, state="closed", state_reason="not_planned")
    await issue_states.changed(work, number)
    return f"Accepted by {name(origin.user)}. The new level stands for all of this issue's benchmarks."
