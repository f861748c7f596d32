"""mitata's JSON, in nanoseconds."""

from typing import Any

from bot.formats import summary
from bot.formats.results import Results

TOOL = "mitata"
MARK = r'\A\{\s*"layout"\s*:\s*\[\s*\{\s*"name"|"alias"\s*:[^\0]{0,200}"baseline"\s*:'
FEWEST_SAMPLES = 12  # that it takes; it doesn't say how many more there were


def recognises(document: Any) -> bool:
    if not isinstance(document, dict) or not isinstance(entries := document.get("benchmarks"), list):
        return False
    return any(isinstance(entry, dict) and {"baseline", "group"} <= entry.keys() for entry in entries[:1])


def read(document: Any, results: Results) -> None:
    context, layout = document.get("context", {}), document.get("layout")
    results.cpu = context.get("cpu", {}).get("name") or document.get("cpu")
    results.setting = f"{context.get('runtime') or ''} {(context.get('version') or '').partition('.')[0]}".strip()
    results.measured = context["now"] / 1000 if "now" in context else None
    for entry in document["benchmarks"]:
        group = layout[entry["group"]]["name"] if layout else entry["group"]
        for run in entry.get("runs", [entry]):  # before version 1, a benchmark had no parameters
            _add(results, full_name(group if isinstance(group, str) else "", run["name"]), run)


def full_name(group: str, name: str) -> str:
    return f"{group} > {name}" if group and not group.startswith("$mitata") else name


def _add(results: Results, name: str, run: Any) -> None:
    if not (stats := run.get("stats")):
        error = run.get("error")
        results.fail(name, (error.get("message") if isinstance(error, dict) else error) or "it has no timings")
    elif stats.get("samples"):
        results.add(name, stats["samples"], "ns")
    else:
        value = stats.get("p50", stats.get("avg"))
        quartiles = {key: stats.get(key) for key in ("p25", "p75")} if "p50" in stats else {}
        spread = summary.deviation(value, minimum=stats.get("min"), **quartiles)
        results.add(name, value, "ns", spread=spread, count=FEWEST_SAMPLES)
