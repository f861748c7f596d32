"""Suites that run under Node. A copy of the folder `hook` is loaded into the measured processes."""
