"""The comment and the check of a pull request, and the check of a merge queue's entry."""
