class InputError(ValueError):
    """Input that can't be used. The message names the cause and the next step, and is shown as it is."""


class NoResults(InputError):
    """The input is valid, but nothing in it is a benchmark result."""
