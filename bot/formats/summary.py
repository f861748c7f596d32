"""The standard deviation behind a summary, where a tool kept no samples."""

import math

# How many standard deviations above the median these quantiles of a normal distribution lie.
_P75, _P99 = 0.6745, 2.326
_MINIMUM = 2  # how far below it the minimum of 30 samples lies. With more samples, the estimate is too large.
Z_95, Z_999 = 1.96, 3.291  # half of a 95% and of a 99.9% interval, in standard errors


def deviation(
    median: float | None,
    *,
    sd: float | None = None,
    p25: float | None = None,
    p75: float | None = None,
    p99: float | None = None,
    mad: float | None = None,
    minimum: float | None = None,
) -> float | None:
    """From the most robust figure that is given. A few pauses can make a tool's own `sd` many times the median.

    With a coarse clock, a figure may equal the median. Then the next one is tried.
    """
    if median is None:
        return None
    estimates = (
        p75 and p25 and (p75 - p25) / (2 * _P75),
        mad and mad / _P75,
        p75 and (p75 - median) / _P75,
        minimum and (median - minimum) / _MINIMUM,
        p99 and (p99 - median) / _P99,
    )
    robust = next((estimate for estimate in estimates if estimate and estimate > 0), None)
    return min(robust, sd) if robust and sd else robust or sd


def from_95_margin(margin: float, count: int) -> float:
    """From half the width of the mean's 95% interval."""
    return margin / Z_95 * math.sqrt(count)


def count_behind(sd: float | None, margin: float | None, z: float) -> int | None:
    """How many samples give a mean this margin, which is `z` standard errors. For few samples it is too low."""
    return max(int((z * sd / margin) ** 2), 1) if sd and margin else None


def from_999_margin(margin: float, count: int) -> float | None:
    """From half the width of the mean's 99.9% interval, by an approximation of Student's t for few samples."""
    if (df := count - 1) < 2:
        return None
    t = math.sqrt(df * math.expm1(Z_999**2 * (df - 1.5) / (df - 1) ** 2))
    return margin / t * math.sqrt(count)
