"""The watched branches: the check on each commit, and their issues."""
