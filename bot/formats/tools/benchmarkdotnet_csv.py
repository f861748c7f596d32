"""BenchmarkDotNet's `*-report.csv`."""

from bot.formats.results import Results
from bot.formats.sheets import Sheet
from bot.formats.tools import benchmarkdotnet, benchmarkdotnet_table

TOOL = benchmarkdotnet.TOOL


def read(sheet: Sheet, results: Results) -> None:
    owner = benchmarkdotnet_table.class_in(results.file.path or results.file.bare_name)
    benchmarkdotnet_table.add(results, sheet.titles, [*sheet.records()], sheet.number, owner=owner, shared={})
