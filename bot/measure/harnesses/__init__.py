"""The benchmark tools that `run --harness` can drive. To add one, write a `Harness` and name it here."""

# Imported by name when needed, so that `--help` stays quick.
HARNESSES = {
    "pytest": "bot.measure.harnesses.python.pytest:Pytest",
    "asv": "bot.measure.harnesses.python.asv:Asv",
    "jmh": "bot.measure.harnesses.jmh.harness:Jmh",
    "go": "bot.measure.harnesses.go.harness:Go",
    "google-benchmark": "bot.measure.harnesses.google_benchmark:GoogleBenchmark",
    "criterion": "bot.measure.harnesses.criterion:Criterion",
    "vitest": "bot.measure.harnesses.javascript.harness:Vitest",
    "tinybench": "bot.measure.harnesses.javascript.harness:Tinybench",
    "mitata": "bot.measure.harnesses.javascript.harness:Mitata",
}
