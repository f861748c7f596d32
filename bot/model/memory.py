"""The metrics that a harness adds to what a suite measures itself."""

PEAK = "peak memory"  # the most bytes in use during one call
RETAINED = "retained memory"  # bytes that each call leaves behind
MEMORY = (PEAK, RETAINED)
IMPORT_TIME = "import time"
