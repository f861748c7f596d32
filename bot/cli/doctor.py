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

    diagnoses = asyncio.run(examine(load_settings()))
    for diagnosis in diagnoses:
        mark, colour = MARKS[diagnosis.level]
        first, *rest = map(visible, [*diagnosis.text.splitlines(), *diagnosis.remedy.splitlines()])
        click.echo(f"{click.style(mark.ljust(4), fg=colour)}  {diagnosis.subject:<13}  {first}")
        for line in rest:
            click.echo(" " * 21 + line)
    if any(diagnosis.level == "fault" for diagnosis in diagnoses):
        ctx.exit(2)
