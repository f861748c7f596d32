import click

MARKS = {"ok": ("ok", "green"), "note": ("note", "yellow"), "fault": ("FAIL", "red")}


@click.command("doctor")
@click.pass_context
def command(ctx: click.Context) -> None:
    """Check the App's key, permissions, events, webhook and Redis, and say how to mend each.

    Run it with the server's environment. Exit status: 0 if nothing failed, otherwise 2.
    """
    import asyncio

    from bot.doctor import examine
    from bot.report.figures import visible
    from bot.settings import load_settings

    findings = asyncio.run(examine(load_settings()))
    for finding in findings:
        mark, colour = MARKS[finding.level]
        first, *rest = map(visible, [*finding.text.splitlines(), *finding.mend.splitlines()])
        click.echo(f"{click.style(mark.ljust(4), fg=colour)}  {finding.subject:<13}  {first}")
        for line in rest:
            click.echo(" " * 21 + line)
    if any(finding.level == "fault" for finding in findings):
        ctx.exit(2)
