"""What every job runs on: the queue, its view of one repository, and the child processes."""
