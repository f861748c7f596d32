"""The one function that answers for the cost of a stack."""

from typing import NamedTuple

from bot.analysis.causes.align import Aligned, Stack
from bot.model.profile import FunctionKey


class Blame(NamedTuple):
    function: FunctionKey
    through: FunctionKey | None  # the callee that the cost is in; None for the function's own code


def blame(stack: Stack, profiles: Aligned) -> Blame:
    """The project's innermost function, or the changed function whose calls led there.

    A stack without any of the project's code falls to its innermost function.
    """
    own = [depth for depth, key in enumerate(stack) if profiles.function(key).own]
    if not own:
        return Blame(stack[-1], None)
    depth = own[_answering([stack[depth] for depth in own], profiles)]
    # A comprehension or a closure in between says less than the function that it calls.
    callees = (key for key in stack[depth + 1 :] if not key[0].startswith(f"{stack[depth][0]}."))
    return Blame(stack[depth], next(callees, None))


def _answering(own: list[FunctionKey], profiles: Aligned) -> int:
    changed = [profiles.function(key).changed for key in own]
    if not any(changed):
        return len(own) - 1
    index = max(index for index, is_changed in enumerate(changed) if is_changed)
    # A function that was renamed, or split off its caller, would seem to add its whole cost. Its caller nets that out.
    while index and changed[index - 1] and not profiles.is_shared(own[index]):
        index -= 1
    below = [profiles.calls(key) for key in own[index + 1 :]]
    if all(calls and calls.base == calls.head for calls in below):
        return len(own) - 1  # the changed function asks no more of its callees than before
    return index
