"""JMeter's CSV log without a header, as versions before 3 write it."""

import re

from bot.formats.results import Results
from bot.formats.sheets import Sheet
from bot.formats.tools import jmeter
from bot.model import InputError

TOOL = jmeter.TOOL

_TITLES = ["timeStamp", "elapsed", "label", "responseCode", "responseMessage", "threadName", "dataType", "success"]


def read(log: str, results: Results) -> None:
    log = log.lstrip()
    sheet = Sheet(log, 0, re.findall(r"\D", log[:20])[0], _TITLES, open_ended=True)
    if next(sheet.rows(), {}).get("success", "").lower() not in ("true", "false"):
        raise InputError(
            "it has no header, nor JMeter's default columns. Set jmeter.save.saveservice.print_field_names."
        )
    jmeter.read(sheet, results)
    sheet.report_unread(results)
