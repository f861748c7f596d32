"""hyperfine's CSV. It has neither samples nor exit statuses."""

from bot.formats.results import Results
from bot.formats.sheets import Sheet, key
from bot.formats.tools import hyperfine

TOOL = hyperfine.TOOL

_PARAMETER = "parameter_"


def read(sheet: Sheet, results: Results) -> None:
    titles = [title for title in sheet.titles if title.lower().startswith(_PARAMETER)]
    for row in sheet.rows():
        parameters = {title[len(_PARAMETER) :]: row[key(title)] for title in titles}
        name = hyperfine.full_name({"command": row["command"], "parameters": parameters})
        hyperfine.add_summary(
            results, name, {each: sheet.number(row.get(each)) for each in ("median", "stddev", "min")}
        )
        results.lacks_samples("use --export-json.")
