"""The command that duet.py measures: UNITS equal pieces of work, over about a megabyte of live objects.

It is a small harness too: it prints the CPU and wall seconds that the middle third of the work took.
"""

import sys
import time

kept = [None] * 24


def work(units):
    for unit in range(units):
        table = {str(number * 7919 % 10007): [number] for number in range(300)}
        kept[unit % len(kept)] = sorted(table.items())


units = int(sys.argv[1])
third = units // 3
work(third)
cpu, wall = time.process_time(), time.perf_counter()
work(third)
print(time.process_time() - cpu, time.perf_counter() - wall)
work(units - 2 * third)
