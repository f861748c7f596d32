"""The profilers that `run --profile` can use, one module each. Their own files are read here, on the runner."""
