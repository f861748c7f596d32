"""What is written on GitHub: comments, checks and issues."""
