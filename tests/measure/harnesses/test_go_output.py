from bot.measure.harnesses.go.output import Listing, usable_cores

TRACE = """\
SCHED 1ms: gomaxprocs=4 idleprocs=2 threads=4 spinningthreads=1 needspinning=0 idlethreads=2 runqueue=0 [ 0 0 0 0 ]
goos: linux
SCHED 3ms: gomaxprocs=4 idleprocs=3 threads=4 spinningthreads=0 idlethreads=2 runqueue=1 [1 0 0 0]
SCHED 13ms: gomaxprocs=2 idleprocs=0 threads=4 spinningthreads=0 idlethreads=0 runqueue=5 [ 1 0 ] schedticks=[ 2 11 ]
"""


def test_a_core_counts_if_a_goroutine_runs_on_it_or_waits_for_one_but_not_while_it_seeks_work():
    assert usable_cores(TRACE) == [(0.001, 1), (0.002, 3), (0.01, 2)]


def test_a_benchmark_that_hides_its_time_gets_a_pace_from_its_iterations():
    listing = Listing.read("pkg: a\nBenchmarkSize\nBenchmarkSize-2   \t     200\t        12.00 bytes\nPASS\n")

    assert listing.measured == {"BenchmarkSize": 1e-5}
