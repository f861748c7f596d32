import pytest

from bot.model.units import normalise


@pytest.mark.parametrize(
    ("written", "name", "scale", "better"),
    [
        ("ns/op", "s", 1e-9, "lower"),
        ("µs", "s", 1e-6, "lower"),
        ("μs/iter", "s", 1e-6, "lower"),
        (" Milliseconds ", "s", 1e-3, "lower"),
        ("ms per iteration", "s", 1e-3, "lower"),
        ("sec.", "s", 1, "lower"),
        ("B/op", "B", 1, "lower"),
        ("MB", "B", 1e6, "lower"),
        ("MiB", "B", 2**20, "lower"),
        ("ops/ms", "ops/s", 1000, "higher"),
        ("ops/min", "ops/s", 1 / 60, "higher"),
        ("Hz", "ops/s", 1, "higher"),
        ("req/s", "req/s", 1, "higher"),
        ("MB/s", "MB/s", 1, "higher"),
        ("allocs/op", "allocs/op", 1, "lower"),
        ("ns/byte", "ns/byte", 1, "lower"),
        ("ms/request", "ms/request", 1, "lower"),
        ("IOPS", "IOPS", 1, "higher"),
        ("tpmC", "tpmC", 1, "higher"),
        ("orders/hour", "orders/hour", 1, "higher"),
        ("TFLOPS", "TFLOPS", 1, "higher"),
        ("errors/s", "errors/s", 1, "lower"),
        ("cache misses", "cache misses", 1, "lower"),
        ("ms/s", "ms/s", 1, "lower"),
        ("Percent", "Percent", 1, None),
    ],
)
def test_spellings(written, name, scale, better):
    unit = normalise(written)
    assert (unit.name, unit.scale, unit.better) == (name, pytest.approx(scale), better)
