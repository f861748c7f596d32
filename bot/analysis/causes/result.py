"""What the comparison of two profiles concludes."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

from bot.model.profile import Function


@dataclass(frozen=True, slots=True)
class Calls:
    """How often a function is called in the same work."""

    base: float
    head: float


@dataclass(frozen=True, slots=True)
class Cause:
    function: Function
    share: float  # of the added cost
    calls: Calls | None = None
    more_often: bool = False  # more calls explain most of what it added
    through: Function | None = None  # the callee in which most of what it added is spent
    through_calls: Calls | None = None
    source: str = ""  # for memory: the text of the line that allocates most of it, which is then the function's `line`

    def to_dict(self) -> dict[str, Any]:
        return {
            "function": self.function.name,
            "file": self.function.file or None,
            "line": self.function.line or None,
            "share": round(self.share, 4),
            "changed": self.function.changed,
            "through": self.through.name if self.through else None,
            "calls": self.calls and asdict(self.calls),
        }


@dataclass(eq=False, slots=True)
class Frame:
    """A function at one place in the tree of calls. Costs include its callees, as shares of base's whole cost."""

    function: Function
    base: float = 0
    head: float = 0
    callees: list[Frame] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Attribution:
    profiler: str
    causes: tuple[Cause, ...]  # largest first; empty if nothing stands out from the noise
    tree: Frame
    taken_from: str = ""  # the benchmark that was profiled in this one's place. Then the tree is empty.
    busier: Cause | None = None  # where no cost stands out: a function whose number of calls rose enough to explain it
