"""The metrics that a harness adds to what a suite measures itself."""

PEAK = "peak memory"  # bytes at the height of one call
RETAINED = "retained memory"  # bytes that each call leaves behind
MEMORY = (PEAK, RETAINED)
IMPORT_TIME = "import time"
