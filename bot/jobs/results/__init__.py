"""From a workflow run's artifacts to stored results, and back."""
