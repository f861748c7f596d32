from redis import exceptions
from redis.exceptions import AuthenticationError, BusyLoadingError, OutOfMemoryError, ReadOnlyError


class Outage(Exception):
    """Our own storage is unreachable or full. Jobs wait until it works again. The message holds no secret."""


def redis_trouble(error: BaseException) -> str:
    """What is wrong with Redis, and the next step. Never the error's own text, as a URL may hold a password."""
    if isinstance(error, OutOfMemoryError) or "'maxmemory'" in str(error):
        return (
            "Redis is at its `maxmemory`, and refuses writes. Nothing stored is lost. Raise the limit, or set "
            "BENCHWARDEN_RESULTS_URL and run `benchwarden move-results`."
        )
    if "MISCONF" in str(error):
        return "Redis can't write to its disk, which is probably full. Free some space: nothing stored is lost."
    if isinstance(error, BusyLoadingError):
        return "Redis is still loading its data. Wait until it has."
    if isinstance(error, ReadOnlyError):
        return "Redis is a read-only replica. Point REDIS_URL at the primary."
    if isinstance(error, AuthenticationError):
        return "Redis wants another password. Put it in REDIS_URL: redis://:PASSWORD@HOST:6379/0."
    if isinstance(error, TimeoutError | exceptions.TimeoutError):
        return "Redis does not answer in time. Check that it runs, isn't overloaded, and can be reached at REDIS_URL."
    return (
        f"Redis can't be used ({type(error).__name__}). Check that it runs and that REDIS_URL is right, such as "
        "redis://localhost:6379/0. With REDIS_URL unset, the server starts one, and logs why if that stops."
    )
