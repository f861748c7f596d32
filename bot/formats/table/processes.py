"""Which of a benchmark's rows came from one process."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bot.model import Samples


def in_order(values: Sequence[Samples], labels: Sequence[NDArray[np.int64]]) -> tuple[Samples, list[int]]:
    """The samples, one process after another, and how many each has. A row with no label, or 0, is one by itself."""
    samples = values[0] if len(values) == 1 else np.concatenate(values)
    if not labels or len(samples) == 1:
        return samples, [1] * len(samples)
    label = labels[0] if len(labels) == 1 else np.concatenate(labels)
    order = label.argsort(kind="stable")
    label = label[order]
    begins = label == 0
    begins[0] = True
    begins[1:] |= label[1:] != label[:-1]
    del label
    leader = np.empty(len(order), np.int32)  # for each row, the first one of its process
    leader[order] = order[begins].astype(np.int32)[begins.cumsum(dtype=np.int32) - 1]
    del order
    sizes = np.bincount(leader)
    return samples[leader.argsort(kind="stable")], sizes[sizes > 0].tolist()


def once(samples: Samples, sizes: list[int]) -> tuple[Samples, list[int]]:
    """Without the copies, if the same table was appended to itself."""
    if len(sizes) == 1 or not (samples[1:] == samples[0]).any():
        return samples, sizes
    counts = np.array(sizes)
    lengths = np.arange(1, len(sizes) // 2 + 1)
    for length in lengths[len(sizes) % lengths == 0].tolist():
        shift = len(samples) * length // len(sizes)
        if (samples[shift:] == samples[:-shift]).all() and (counts[length:] == counts[:-length]).all():
            return (samples[:shift], sizes[:length]) if length > 1 else (samples, sizes)  # else it is only constant
    return samples, sizes
