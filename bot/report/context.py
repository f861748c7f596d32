"""What a report says besides the numbers. Every string here is plain text, which the renderers escape."""

from dataclasses import dataclass

from bot.analysis import Comparison
from bot.analysis.decision import Decision, decide
from bot.model import Identity


@dataclass(frozen=True)
class Baseline:
    sha: str
    branch: str
    approximate: bool = False  # the results don't record which commit was measured
    distance: int = 0  # commits before the true base, which had no results


@dataclass(frozen=True)
class AcceptanceNote:
    user: str
    reason: str
    rows: frozenset[Identity]  # the regressions that it covers
    label: str = ""  # where a label of the pull request accepts them, with no user or reason


@dataclass(frozen=True)
class CommandOffer:
    """The App's `/bench` commands can be used."""

    author_can_write: bool = False


@dataclass(frozen=True)
class LabelOffer:
    """A label on the pull request accepts its regressions."""

    name: str
    author_can_write: bool = False
    is_there: bool = False  # on the pull request already


@dataclass(frozen=True)
class Context:
    head: str | None = None  # the commit that is judged, if known
    baselines: tuple[Baseline, ...] = ()
    problems: tuple[str, ...] = ()  # what could not be seen: a failed run, an unreadable file, no baseline
    notes: tuple[str, ...] = ()
    acceptances: tuple[AcceptanceNote, ...] = ()
    page_url: str | None = None
    offer: CommandOffer | LabelOffer | None = None  # how a reader can respond; None outside a pull request
    source_url: str | None = None  # a file of head is at this address, a slash and its path

    @property
    def accepted(self) -> frozenset[Identity]:
        return frozenset(key for acceptance in self.acceptances for key in acceptance.rows)


def assess(comparison: Comparison, context: Context = Context()) -> Decision:
    return decide(comparison, accepted=context.accepted, incomplete=bool(context.problems))
