"""Result files to runs."""
