"""The stand-in for GitHub as tests and benchmarks use it: the one in `bot.demo.github`, and what the demo doesn't need.

`fail`, `throttle`, `exhaust` and `misbehave` make the API go wrong. `requests`, `downloads` and `deliveries` record
what happened. `events` adds the other webhooks, `registration` the pages and routes that set up an App, and `users`
signing in.
"""

from tests.stand_in.server import FullStandIn

__all__ = ["FullStandIn"]
