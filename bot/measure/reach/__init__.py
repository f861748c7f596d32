"""What a change touches, and which benchmarks run that."""
