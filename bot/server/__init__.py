"""The GitHub App: its web side, its worker, and what they store."""
