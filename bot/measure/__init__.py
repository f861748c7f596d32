"""Measures base and head on one machine."""
