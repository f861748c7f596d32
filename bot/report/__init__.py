"""Verdicts to Markdown, terminal text and HTML."""
