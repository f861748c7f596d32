"""What a reader can do about a report. The author is offered only what the author is allowed to do."""

from bot.analysis import Comparison
from bot.report.context import CommandOffer, Context, LabelOffer
from bot.report.markdown.markup import name
from bot.report.state import assess
from bot.report.words import wording

_ACCEPT, _CONFIRM = "`/bench accept <reason>`", "`/bench confirm`"
_GOOD_FLOOR = 0.1  # below this, knowing the CPU model has little left to gain
_RECORD_CPU = (
    "Add the step `lscpu > cpu.txt`, and keep that file with the results. Hosted runners have several CPU models, "
    "and knowing the model helps to tell a slower machine from slower code."
)


def for_author(comparison: Comparison, context: Context) -> str:
    """Markdown."""
    offer = context.offer
    if offer is None:
        return ""
    decision = assess(comparison, context)
    sentences = []
    if any(row.verdict != "suspect" for row in decision.worse):
        sentences.append(f"If this is intended, {_how_to_accept(offer)}.")
    if decision.leads or any(row.verdict == "suspect" for row in decision.worse):
        sentences.append(f"What is *not proven* may be only noise. To find out, {_how_to_measure_again(offer)}.")
    return " ".join(sentences)


def _how_to_accept(offer: CommandOffer | LabelOffer) -> str:
    if isinstance(offer, LabelOffer):
        label = f"the label {name(offer.name)}"
        step = f"remove {label} and add it again" if offer.is_there else f"add {label}"
        return step if offer.author_can_write else f"ask a maintainer to {step}"
    return f"comment {_ACCEPT}" if offer.author_can_write else "say why, and ask a maintainer to accept it"


def _how_to_measure_again(offer: CommandOffer | LabelOffer) -> str:
    if not offer.author_can_write:
        return "ask a maintainer to measure again"
    return "re-run the workflow" if isinstance(offer, LabelOffer) else f"comment {_CONFIRM}, which measures again"


def for_maintainers(comparison: Comparison, context: Context) -> list[str]:
    """Markdown: the commands that the author was not offered, and then `advice`."""
    lines = []
    if isinstance(context.offer, CommandOffer) and not context.offer.author_can_write:
        decision = assess(comparison, context)
        if decision.worse:
            lines.append(f"If the change is intended, comment {_ACCEPT}.")
        if decision.worse or decision.leads:
            lines.append(f"To measure again, comment {_CONFIRM}.")
    return lines + advice(comparison, context)


def advice(comparison: Comparison, context: Context) -> list[str]:
    """How the benchmarks or their workflow could give a clearer answer. Plain text, with no names from the results."""
    lines = [doubt.advice for doubt in assess(comparison, context).doubts if doubt.advice]
    floors = (wording.floor(row) or 0 for row in comparison.rows if row.gates and wording.is_speed(row))
    if comparison.cpu_models == "unrecorded" and any(floor > _GOOD_FLOOR for floor in floors):
        lines.append(_RECORD_CPU)
    return lines
