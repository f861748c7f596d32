"""What wrk and wrk2 print. Responses that failed count in both the rate and the times."""

import re
from urllib.parse import urlsplit

from bot.formats import summary
from bot.formats.input import text
from bot.formats.names import Name, page_of
from bot.formats.results import Results

TOOL = "wrk"

_TIME = r"(?<![\d.])(\d[\d.]*)(us|ms|s|m|h)\b"
_RUNNING = re.compile(r"Running \S+ test @ (\S+)")
_LINES = {
    "load": re.compile(r"^\d+ threads and \d+ connections"),
    "mean": re.compile(rf"Latency\s+{_TIME}"),
    "median": re.compile(rf"50(?:\.0+)?%\s+{_TIME}"),
    "p75": re.compile(rf"75(?:\.0+)?%\s+{_TIME}"),
    "p99": re.compile(rf"99(?:\.0+)?%\s+{_TIME}"),
    "requests": re.compile(r"^(\d+) requests in "),
    "lost": re.compile(r"Socket errors: connect (\d+), read (\d+), write (\d+), timeout (\d+)"),
    "refused": re.compile(r"Non-2xx or 3xx responses: (\d+)"),
    "rate": re.compile(r"Requests/sec:\s+(\d+\.\d\d)"),
}


def read(log: str, results: Results) -> None:
    lines = text.lines(log)
    url = ""
    found: dict[str, re.Match[str]] = {}
    for line in lines:
        if running := _RUNNING.match(line):
            if found:
                results.left_out(f"the test of {url}")
            url, found = running[1], {}
        # Of wrk2's two lists of percentiles, the first is corrected for requests that were sent late.
        found |= {key: match for key, pattern in _LINES.items() if key not in found and (match := pattern.match(line))}
        if "rate" in found:
            _add(results, url, found)
            found = {}
    if "load" in found:
        raise text.cut_off(len(lines))


def _add(results: Results, url: str, found: dict[str, re.Match[str]]) -> None:
    page = page_of(url)
    name = Name(page, f"{urlsplit(url).netloc.rpartition('@')[2]}, {found['load'][0]}", shown=page)
    if not (requests := int(found["requests"][1])):
        results.fail(name, "it completed no request")
        return
    lost, refused = (sum(map(int, found[key].groups())) if key in found else 0 for key in ("lost", "refused"))
    failed = max(refused / requests, lost / (requests + lost))
    times = {key: text.seconds(*found[key].groups()) for key in found.keys() & {"mean", "median", "p75", "p99"}}
    results.add(name, float(found["rate"][1]), "ops/s", failed=failed, repeat=None)
    if "median" in times:
        spread = summary.deviation(times["median"], p75=times.get("p75"))
        results.add(
            name, times["median"], "s", metric="median", spread=spread, count=requests, failed=failed, repeat=None
        )
    elif "mean" in times:
        results.add(name, times["mean"], "s", metric="mean", failed=failed, repeat=None)
    if "median" not in times and ("p75" in times or "mean" not in times):
        results.left_out(f"the latency of {page}")
    if "p99" in times:
        results.add(name, times["p99"], "s", metric="p(99)", gates=False, failed=failed, repeat=None)
