"""Files that no reader takes: which of them seem to hold results, and what to do about it."""

import re
from posixpath import basename
from typing import NamedTuple

from bot.model.words import some

ADVICE = "See docs/formats.md for each tool's flag, and for a JSON layout that any harness can write."


# Outputs that can't be read, of tools that have one that can: the tool, a mark of that output, and the remedy.
_HINTS = (
    ("pytest-benchmark", r"Name \(time in \S+\)|^name,min,max,", "Add --benchmark-json=out.json."),
    ("pytest-codspeed", r"Time \(best\)|^codspeed: ", "Use --codspeed-mode=walltime, and give .codspeed/."),
    ("pyperf", r"Mean \+- std dev: ", "Add -o out.json."),
    ("asv", r"· (Discovering benchmarks|Running \d+ total benchmarks)", "Give its results/ folder."),
    ("Go", r"^geomean +\d|│ +sec/op +│|old time/op", "Give the output of `go test -bench`, not benchstat's."),
    ("Google Benchmark", r"Time\(ns\) +CPU\(ns\)|^Run on \(\d+ X ", "Add --benchmark_out=out.json."),
    ("Catch2", r'"catch2-version"|is a Catch2? v[\d.]+ host application', "Use --reporter xml --out out.xml."),
    ("nanobench", r"\| +err% \|", "Render ankerl::nanobench::templates::json() into a file."),
    ("criterion", r'"point_estimate"|^group,function,value,', "Give all of target/criterion."),
    ("JMH", r"^# JMH version|^# Benchmark mode: ", "Add -rf json -rff out.json."),
    ("BenchmarkDotNet", r"BenchmarkDotNet([ =]v\d|Caption>)|^Target.Target_", "Add --exporters fulljson."),
    ("vitest", r"name +hz +min +max +mean| BENCH +Summary", "Add --outputJson, or from v5 --reporter=json."),
    ("tinybench", r'"period"\s*:[^\0]{0,2000}"(rme|throughput)"', "Save each task's `name` and `result`."),
    ("hyperfine", r"Time \((mean|abs) \S{1,20}(?: \S{0,20})?\):|\| Command \| Mean \[", "Add --export-json out.json."),
    ("k6", r'http_req_duration\.{3}|"type":"Point"|^metric_name,timestamp,', "Add --summary-export=out.json."),
    ("Locust", r"# reqs +# fails|^Timestamp.User Count.|^Method.Name.Error.", "Give the *_stats.csv of --csv."),
    ("JMeter", r"summary [+=] +\d+ in |^timeStamp.elapsed|# Samples.Average|meanResTime", "Give a whole -l FILE."),
    ("wrk", r"^unable to connect to \S+:", "It could not connect: start the server first."),
    ("size-limit", r"Size: +[\d.]+ k?B\b|Size Limit can|SizeLimitError", "Add --json, and mend any error."),
    ("Lighthouse", r"__LIGHTHOUSE_JSON__|\"isRepresentativeRun\"", "Use --output=json."),
    ("Haskell criterion", r"^time +[\d.]+ \S+s +\(|\"reportAnalysis\"", "Add --csv out.csv."),
    ("tasty-bench", r"^ +[\d.]+ +[pnμm]?s ± +[\d.]+ +[pnμm]?s", "Add --csv out.csv."),
    ("BenchmarkTools.jl", r"BenchmarkTools\.(Trial|BenchmarkGroup)", "Write it with BenchmarkTools.save."),
)  # fmt: skip
# What a tool writes beside its results, under names that don't show the tool.
_COMPANIONS = {
    "asv": r"(benchmarks|machine)\.json",
    "criterion": r"sample\.json",
    "gungraun": r"(callgrind|cachegrind|dhat|massif|memcheck)\..*",
    "Lighthouse": r"(assertion-results|links|flags-.{0,255})\.json",
    "BenchmarkTools.jl": r"(params|tune).{0,255}\.json",
}
_OWN_JSON = re.compile(r'\s*\{\s*"benchwarden_')
# These are compiled on first use, since most inputs have no file that needs them.
_NAMED = r"(?i)bench(?!warden)|perf(?![a-z])|performance|timing|latenc|(?<!test.)result"
_TIMING = r"\d ?(?:[nuµμm]s|[nuµm]sec|(?:ops?|it|req|requests)/s(?:ec)?)\b|[Rr]equests per second"
_STATISTIC = r"(?<![a-z])(mean|median|avg|average|p50|elapsed|duration|latency|throughput|ops)(?![a-z])"
_LABELLED = rf'(?i){_STATISTIC}\w{{0,20}}"? ?[:=] ?[\["]?\d'
_DECIMAL = r"(?<![\w.:])\d+[.,]\d+(?![\d.])"
_ARCHIVE = r"(?i)\.(tar|tgz|7z|rar|xz|bz2|zst|xlsx?|ods|parquet)(\.gz)?$"
_EXAMINED = 100_000  # characters at each end of a file


class Omission(NamedTuple):
    """Why a file was not read."""

    reason: str = ""
    likely: bool = False  # it seems to hold results
    tool: str = ""


def is_profile(path: str, content: str) -> bool:
    """Benchwarden's own profiles, and folded stacks."""
    if path.endswith((".folded", ".collapsed")) or _OWN_JSON.match(content):
        return True
    top = content[:_EXAMINED].split("\n", 5)[:-1]
    return any(";" in line for line in top) and all(line.rstrip().rpartition(" ")[2].isdecimal() for line in top)


def is_named_as_results(path: str) -> bool:
    name = basename(path)
    return bool(re.search(_NAMED, name)) and "err" not in name.lower()


def of_document(path: str, content: str) -> Omission:
    """A document may quote results, and a settings file may hold times. So its name must suggest results too."""
    return of_text("", content) if is_named_as_results(path) else Omission()


def of_binary(path: str) -> Omission:
    likely = bool(re.search(_ARCHIVE, path)) and is_named_as_results(path)
    return Omission("it is not text, gzip or a zip. Unpack it, or save it as CSV or JSON.", likely)


def of_text(path: str, content: str) -> Omission:
    ends = content if len(content) <= 2 * _EXAMINED else f"{content[:_EXAMINED]}\n{content[-_EXAMINED:]}"
    for tool, mark, remedy in _HINTS:
        if re.search(mark, ends, re.MULTILINE):
            return Omission(f"it is output of {tool} in a form that can't be read. {remedy}", True, tool)
    # A build log has a timing here and there. Results have them on many lines, or under the name of a statistic.
    timings = len(re.findall(_TIMING, ends))
    figures = timings or re.search(_DECIMAL, ends)
    header = ends[:1000].partition("\n")[0]
    statistics = re.search(_LABELLED, ends) or (figures and re.search(_STATISTIC, header, re.IGNORECASE))
    likely = timings * 10 > ends.count("\n") or statistics or (figures and is_named_as_results(path))
    return Omission(likely=bool(likely))


def notices(omissions: dict[str, Omission], tools: set[str], read: set[str]) -> list[str]:
    """A warning for each likely file, unless it only accompanies the results that were `read` from those `tools`."""
    companions = re.compile("|".join(_COMPANIONS[tool] for tool in tools & _COMPANIONS.keys()))
    stems = {path.rpartition(".")[0] for path in read}
    return [
        f"{path[-200:]!a} was passed over: {omission.reason or f'it is not in a known format. {ADVICE}'}"
        for path, omission in omissions.items()
        if omission.likely
        and omission.tool not in tools
        and not companions.fullmatch(basename(path))
        and (omission.reason or path.rpartition(".")[0] not in stems)
    ]


def why_nothing(omissions: dict[str, Omission]) -> str:
    if not omissions:
        return "there are no result files in it. Check that the benchmarks ran, and where they wrote to."
    if "" in omissions:
        return omissions[""].reason or f"it is not in a known format. {ADVICE}"
    paths = sorted(omissions, key=lambda path: (not omissions[path].likely, not omissions[path].reason))
    shown = some(ascii(path[-100:]) for path in paths)
    detail = f"As for the first, {omissions[paths[0]].reason}" if omissions[paths[0]].reason else ADVICE
    return f"none of its files ({shown}) holds benchmark results. {detail}"
