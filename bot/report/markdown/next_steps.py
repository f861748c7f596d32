"""What a reader can do about a report. The author is offered only what the author is allowed to do."""

from bot.analysis import Comparison
from bot.report.context import CommandOffer, Context, LabelOffer, assess
from bot.report.markdown.markup import name
from bot.report.words.overall import advice

_ACCEPT, _CONFIRM = "`/bench accept <reason>`", "`/bench confirm`"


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
