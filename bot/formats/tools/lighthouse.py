"""Lighthouse's JSON report: one load of one page."""

from typing import Any
from urllib.parse import urlsplit

from bot.formats.names import page_of
from bot.formats.results import Results

TOOL = "Lighthouse"
MARK = r'"lighthouseVersion"\s*:'

_AUDITS = {
    "largest-contentful-paint": "ms",
    "first-contentful-paint": "ms",
    "speed-index": "ms",
    "total-blocking-time": "ms",
    "interactive": "ms",
    "cumulative-layout-shift": "unitless",
    "total-byte-weight": "B",
}
# The other times either follow the largest paint closely or, like blocking time, jump on a trivial change.
_GATES = {"largest-contentful-paint", "total-byte-weight"}
_LOCAL = {"localhost", "127.0.0.1", "0.0.0.0", "::1"}


def recognises(document: Any) -> bool:
    report = document.get("lighthouseResult", document) if isinstance(document, dict) else None
    return isinstance(report, dict) and "lighthouseVersion" in report and "audits" in report


def read(document: Any, results: Results) -> None:
    report = document.get("lighthouseResult", document)  # PageSpeed Insights wraps it
    address = report.get("requestedUrl") or report.get("finalDisplayedUrl") or report["finalUrl"]
    page, host = page_of(address), urlsplit(address).hostname or ""
    results.setting = "localhost" if host in _LOCAL else host  # tells apart the same path on two hosts in one run
    results.one_sample = True
    results.measured_at(report.get("fetchTime"))
    settings = report.get("configSettings", {})
    if "desktop" in (settings.get("formFactor"), settings.get("emulatedFormFactor")):
        page += " (desktop)"

    if (error := report.get("runtimeError")) and error.get("code") != "NO_ERROR":
        results.fail(page, error.get("code") or "the page did not load")
        return
    for key, unit in _AUDITS.items():
        audit = report["audits"].get(key) or {}
        if (value := audit.get("numericValue", audit.get("rawValue"))) is not None:
            results.add(page, value, unit, metric=key, better="lower", exact=False, gates=key in _GATES)
        elif audit.get("scoreDisplayMode") == "error":
            results.fail(page, f"{key} could not be measured")
        elif audit and audit.get("scoreDisplayMode") != "notApplicable":
            results.left_out(f"{key} of {page}")
    if (score := report.get("categories", {}).get("performance", {}).get("score")) is not None:
        results.add(page, score, "score", metric="performance score", better="higher", gates=False)
