"""Folded stacks: on each line the frames from the outermost on, joined by semicolons, then a number of samples."""

import re
import sys
from collections import defaultdict
from functools import cache
from math import gcd

from bot.model import InputError
from bot.model.profile import MAX_NAME, UPLOADED, Function, Profile

# Larger counts are rarely samples, but microseconds or cycles. As samples, they would make any noise significant.
MOST_SAMPLES = 20_000
_SHORTEST_PERIOD = 100_000  # a common divisor from here on is the time or the cycles between samples

_COUNT = re.compile(r"[0-9]{1,18}(\.[0-9]{0,18})?")
_PLACE = re.compile(r"(?P<file>.*?\.\w{1,6}|<.*>)(?::(?P<line>[0-9]{1,9})(?::[0-9]{1,9})?)?")
_WORKSPACE = re.compile(r"^(?:/home/runner/work|/Users/runner/work|/__w|[A-Z]:/a|/.*/_work)/([^/]+)/\1/")
# Numbers and addresses that a compiler or a runtime makes up. They differ between two builds of the same function.
_GENERATED = re.compile(
    r"""(?<=\$\$Lambda)(\$\d+)?([./](0x[\da-f]+|\d+))?               # Java: a lambda's class,
      | (?:(?<=\$MH)|(?<=\$DMH))[./](0x[\da-f]+|\d+)                 # a method handle,
      | (?<=[\w$])\$\d+(?![\w$]) | (?<=\$Proxy)\d+ | (?<=Accessor)\d+  # a lambda, anonymous class or proxy,
      | (?:(?<=CGLIB\$\$)|(?<=Proxy\$)|(?<=Mock\$))\w+               # a generated subclass
      | (?:(?<=>[bd]__)|(?<=__DisplayClass))\d+(_\d+)?               # .NET: a lambda or state machine
      | ::h[\da-f]{16}\b                                             # Rust: a hash
      | \.(llvm|constprop|isra|part|lto_priv)\.\d+                   # C and C++: a specialised copy,
      | (?<=\))\#\d+(?=\}) | (?<=::\$_)\d+                           # a lambda
      | \+0x[\da-f]+$ | ^0x[\da-f]{6,}$                              # an offset, or an address without a name
    """,
    re.VERBOSE,
)
_LIBRARY = re.compile(
    r"(?:^|/)(?:site-packages|dist-packages|node_modules|vendor|\.cargo|hostedtoolcache|pkg/mod|lib/python3[.0-9]*)/"
    r"|^(?:<|node:|/usr/(?!src/)|/rustc/)"
)


def parse(text: str, benchmark: str) -> Profile:
    function = cache(_function)
    stacks: dict[tuple[Function, ...], float] = defaultdict(float)
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip() or line.startswith("#"):
            continue
        *frames, count = line.rsplit(maxsplit=1)
        if not _COUNT.fullmatch(count):
            raise InputError(f"line {number} is not a folded stack, such as `main;parse;read 120`.")
        if frames:  # py-spy also counts the samples in which it found no stack
            stacks[tuple(function(frame.strip()) for frame in frames[0].split(";"))] += float(count)
    total = sum(stacks.values())
    if not total:
        raise InputError("it holds no samples. Profile for a longer time.")
    period = gcd(*map(round, stacks.values()))
    sample = max(period if period >= _SHORTEST_PERIOD else 1, total / MOST_SAMPLES)
    return Profile.of(benchmark, UPLOADED, [stacks], sample=sample, equal_work=False)


def _function(frame: str) -> Function:
    """From `name (file:line)`, `name file:line`, `name - file:line` or a bare name."""
    frame = _GENERATED.sub("", frame[: 3 * MAX_NAME])
    name, _, place = frame[:-1].rpartition(" (") if frame.endswith(")") else frame.rpartition(" ")
    found = _PLACE.fullmatch(place)
    if not name or not found or not (found["line"] or frame.endswith(")")):
        return Function(frame or "unknown")
    file = _WORKSPACE.sub("", found["file"].replace("\\", "/").removeprefix("file://")).removeprefix("./")
    # py-spy shortens paths to what follows a folder of sys.path.
    is_standard = file.endswith(".py") and file.removesuffix(".py").partition("/")[0] in sys.stdlib_module_names
    own = not is_standard and not _LIBRARY.search(file)
    return Function(name.removesuffix(" -"), file, int(found["line"] or 0), own=own)
