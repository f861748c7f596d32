"""`/bench` commands and the check's buttons."""
