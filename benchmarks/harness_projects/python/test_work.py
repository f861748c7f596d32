import pytest
import work


@pytest.mark.parametrize("kind", work.SIZES)
def test_work(benchmark, kind):
    benchmark(getattr(work, kind))
