"""criterion.rs's folder: a `new/sample.json` for each benchmark, whose batches share one process."""

from pathlib import PurePosixPath
from typing import Any

from bot.formats import documents
from bot.formats.results import Results
from bot.model import NoResults

TOOL = "criterion"
MARK = r'"(sampling_mode|iters)"\s*:|\A\[\[\d+\.0,'


def recognises(document: Any) -> bool:
    columns = [document.get("iters"), document.get("times")] if isinstance(document, dict) else document
    return len(columns) == 2 and all(isinstance(column, list) for column in columns)


def read(document: Any, results: Results) -> None:
    if PurePosixPath(results.file.path).parts[-2:] != ("new", "sample.json"):
        raise NoResults("")  # `base/` or a saved baseline, which is a copy or an earlier run; or other data
    results.keeps_old_files = True
    add(document, results)


def add(document: Any, results: Results) -> None:
    counts, totals = (document["iters"], document["times"]) if isinstance(document, dict) else document
    about = documents.beside(results.file, "benchmark.json")
    name = about.get("full_id") or _folder_name(PurePosixPath(results.file.path))
    work = next(iter((about.get("throughput") or {}).values()), None)  # such as {"Bytes": 1024}
    results.add(name, per_iteration(totals, counts), "ns", work=work)


def per_iteration(totals: list[float], counts: list[float]) -> list[float]:
    return [total / count for total, count in zip(totals, counts, strict=True)]


def _folder_name(path: PurePosixPath) -> str:
    folders = "/".join(("", *path.parts[:-2]))
    return folders.rpartition("/criterion/")[2].strip("/") or "benchmark"
