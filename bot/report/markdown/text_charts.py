"""Pictures made of text, which need no image host and survive e-mail."""

import math
from collections.abc import Sequence

from bot.report.words.wording import Changed, is_speed, worse_range, worsening

_CELLS = 12  # beside the one for zero
_REACH = math.log(4)  # one huge change must not squeeze all the others into a cell
_BARS = "▁▂▃▄▅▆▇█"

HEADING = "← better · worse →"
LEGEND = "In the small charts, │ marks no change, ● the estimate and ━ its 95% range. Worse is to the right."


def ranges(items: Sequence[Changed]) -> list[str]:
    """Each range against zero, on one logarithmic scale. An arrow marks what runs off it."""
    spans = [_span(item) for item in items]
    ends = [max(-_REACH, min(end, _REACH)) for span in spans for end in span if math.isfinite(end)]
    better, worse = -min([0, *ends]), max([0, *ends])
    step = (better + worse) / (_CELLS - 2) or 1.0
    zero = round(better / step) + 1
    return [_draw([_cell(end / step, zero) for end in span], zero) for span in spans]


def _span(item: Changed) -> list[float]:
    worse = worse_range(item)
    shares = [worse.low, worse.estimate, worse.high] if worse else [worsening(item)] * 3
    if is_speed(item):  # so that "2× faster" lies as far from zero as "2× slower"
        return [math.log1p(share) if share > -1 else -math.inf for share in shares]
    return [math.copysign(math.log1p(abs(share)), share) for share in shares]


def _cell(steps: float, zero: int) -> int:
    """Only zero itself lands on zero's cell, so it is visible whether a range includes zero."""
    distance = max(1, round(min(abs(steps), 2 * _CELLS))) if steps else 0
    return zero + (distance if steps > 0 else -distance)


def _draw(span: Sequence[int], zero: int) -> str:
    low, estimate, high = (max(0, min(cell, _CELLS)) for cell in span)
    cells = ["━" if low <= cell <= high else "·" for cell in range(_CELLS + 1)]
    cells[zero] = "┿" if low <= zero <= high else "│"
    cells[estimate] = "●"
    if span[0] < 0:
        cells[0] = "◄"
    if span[2] > _CELLS:
        cells[-1] = "►"
    return f"`{''.join(cells)}`"


def sparkline(values: Sequence[float]) -> str:
    low, high = min(values), max(values)
    width = high / 2 - low / 2 or 1.0  # halved, so that it can't overflow
    return "".join(_BARS[round((value / 2 - low / 2) / width * (len(_BARS) - 1))] for value in values)
