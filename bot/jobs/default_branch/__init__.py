"""The history of the default branch and of other watched branches, the check on each commit, and their issues."""
