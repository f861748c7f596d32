"""Suites that are written in Python. Copies of `hook` and `pytest_plugin` run in the measured process."""
