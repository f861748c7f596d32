"""k6's summary, from `--summary-export` or `handleSummary`. A file is one run."""

import re
from typing import Any

from bot.formats.results import Results

TOOL = "k6"
MARK = r'"(root_group|summaryTrendStats|testRunDurationMs|iteration_duration|p\(95\))"\s*:'

_REQUESTS = {"http_req_duration", "grpc_req_duration"}
_BUILT_IN = ("http_req_", "iteration_duration", "group_duration", "ws_", "browser_")
_LABELS = {"med": "median", "avg": "mean"}
_RATES = {"iterations", "http_reqs"}
_TIMED = re.compile(r"duration|time|latency|wait|delay|elapsed|ttfb|rtt|(?<![a-z])ms$", re.IGNORECASE)


def recognises(document: Any) -> bool:
    if not isinstance(document, dict) or not isinstance(metrics := document.get("metrics"), dict):
        return False
    return "root_group" in document or "iteration_duration" in metrics


def read(document: Any, results: Results) -> None:
    metrics = document["metrics"]
    # Requests are judged if there are any, since an iteration's time includes its sleeps.
    leading = _REQUESTS & metrics.keys() or {"iteration_duration"}
    failed = _failed(metrics)
    for name, metric in sorted(metrics.items()):
        values = metric.get("values", metric)
        if name in _RATES:  # the scenario sets these, or they follow from a duration
            results.add(name, values["rate"], "ops/s", gates=False, failed=failed)
        elif (statistic := _central(values)) and values.get("max") != 0:  # all zero: a phase that no request has
            # The flat export doesn't say what a trend holds. Nearly always it is a time.
            unit = {"time": "ms", "data": "B"}.get(metric.get("contains", "time"), "")
            is_own = unit != "" and "{" not in name and not name.startswith(_BUILT_IN)
            if is_own and "contains" not in metric and not _TIMED.search(name):
                results.warn(f"k6 doesn't say whether {name!r} is a time. It is shown as one, but never fails a check.")
                is_own = False
            gates = (
                name in leading or is_own or (name.startswith("http_req_duration{") and "expected_response" not in name)
            )
            label = _LABELS.get(statistic, statistic)
            results.add(name, values[statistic], unit, metric=label, gates=gates, failed=failed)
            if gates and "p(95)" in values and statistic != "p(95)":
                results.add(name, values["p(95)"], unit, metric="p(95)", gates=False, failed=failed)
        elif not statistic and (name in leading or metric.get("type") == "trend"):
            results.left_out(f"{name}, which has no median, mean or percentile")


def _central(values: Any) -> str | None:
    """The statistic of a trend that is nearest to its middle. `summaryTrendStats` decides which ones there are."""
    percentiles = sorted(key for key in values if re.fullmatch(r"p\([5-9]\d[\d.]*\)", key))
    return next((key for key in (*_LABELS, *percentiles) if key in values), None)


def _failed(metrics: Any) -> float:
    """The share of requests that failed. Other protocols than HTTP show that only in the script's checks."""
    name = "http_req_failed" if "http_req_failed" in metrics else "checks"
    values = metrics.get(name, {}).get("values", metrics.get(name, {}))
    if (rate := values.get("rate", values.get("value"))) is None or values.get("passes") == values.get("fails") == 0:
        return 0.0
    return float(rate if name == "http_req_failed" else 1 - rate)
