"""Suites that are written in Python. Copies of `hook` and of a tool's adapter run in the measured process."""
