"""The history of the default branch, the check on each of its commits, and its issues."""
