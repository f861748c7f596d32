"""How much one input may hold. Each limit is far above what a real suite brings."""

from bot.model import InputError

UNPACKED_BYTES = 1_000_000_000
FILE_BYTES = 256_000_000
FILES = 50_000
ZIP_DEPTH = 3
ZIP_INDEX_BYTES = 16_000_000
DEPTH = 200  # of XML, and of groups of benchmarks
NODES = 5_000_000  # the objects, arrays and keys of a JSON file; the lines of a log or table; the tags of XML
LINE_CHARACTERS = 20_000  # a longer line of a log is not a result
NAME_CHARACTERS = 10_000
BENCHMARKS = 20_000
METRICS = 100_000  # of all benchmarks together
RESULTS = 1_000_000  # a result is one metric of one benchmark in one run
SAMPLES = 20_000_000


class TooLarge(InputError):
    """Input that is past a limit."""


def check(amount: int, limit: int, what: str) -> None:
    if amount > limit:
        raise TooLarge(f"it holds more than {limit:,} {what}, which is the limit. Split it, or leave some out.")


class Tally:
    """What one input has used so far, so that it is refused as soon as it passes a limit."""

    def __init__(self) -> None:
        self._bytes = self._files = self._results = self._samples = 0
        self._names: set[str] = set()
        self._keys: set[tuple[str, str]] = set()

    def add_file(self, size: int) -> None:
        self._files += 1
        check(self._files, FILES, "files")
        self.add_bytes(size)

    def add_bytes(self, size: int) -> None:
        self._bytes += size
        if self._bytes > UNPACKED_BYTES:
            raise TooLarge("it unpacks to more than 1 GB, which is the limit. Keep only the result files in it.")

    def add_result(self, name: str, metric: str, samples: int) -> None:
        self._names.add(name)
        self._keys.add((name, metric))
        self._results += 1
        self._samples += samples
        if len(self._keys) > BENCHMARKS or self._results > RESULTS or self._samples > SAMPLES:  # one quick test first
            check(len(self._names), BENCHMARKS, "benchmarks")
            check(len(self._keys), METRICS, "metrics")
            check(self._results, RESULTS, "results")
            check(self._samples, SAMPLES, "samples")
