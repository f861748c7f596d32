// The time that passed, less what other programs took. Only Linux tells how long a thread had to queue for a core.
const { existsSync, openSync, readSync } = require("node:fs");
const { performance } = require("node:perf_hooks");

const STATISTICS = "/proc/thread-self/schedstat";
const scheduler = existsSync(STATISTICS) ? openSync(STATISTICS, "r") : null;
const buffer = Buffer.alloc(100);
const now = performance.now.bind(performance); // saved now, since a benchmark may fake the timers
const LONG = 0.2; // milliseconds, in which another program may have had the core

/** In milliseconds. */
function read(tries = 3) {
  const started = now();
  const usage = process.resourceUsage(); // which also brings the scheduler's figures up to date
  const text = buffer.latin1Slice(0, readSync(scheduler, buffer, 0, buffer.length, 0));
  const wall = now();
  if (wall - started > LONG && tries) return read(tries - 1);
  const [working, queued] = text.split(" ", 2).map((figure) => figure / 1e6);
  const helpers = (usage.userCPUTime + usage.systemCPUTime) / 1e3 - working;
  return { wall, working, queued, helpers, waits: usage.voluntaryContextSwitches };
}

class Clock {
  elapsed = 0;
  asleep = 0;
  #unchecked = 0; // the short laps since the last reading
  #first = scheduler === null ? null : read();
  #last = this.#first;
  #mark = now();

  /** Milliseconds since the last lap. */
  lap() {
    const mark = now();
    let passed = mark - this.#mark;
    this.#mark = mark;
    if (passed > LONG && this.#last) passed = Math.max(Math.min(passed, this.#check()), 0);
    else this.#unchecked += passed;
    this.elapsed += passed;
    return passed;
  }

  #check() {
    const [start, end] = [this.#last, read()];
    const working = end.working - start.working;
    const asleep = end.waits === start.waits ? 0 : end.wall - start.wall - (end.queued - start.queued) - working;
    const own = working + Math.max(asleep, 0) - this.#unchecked;
    this.asleep += Math.max(asleep, 0);
    this.#unchecked = 0;
    this.#last = end;
    this.#mark = now();
    return own;
  }

  /** What a reply says about a turn, in seconds. `helpers` is all the CPU time that the other threads have had. */
  summary() {
    const elapsed = this.elapsed / 1e3;
    if (!this.#last) return { elapsed, waited: true, threads: false, helpers: null };
    const waited = this.asleep > 0.05 * this.elapsed;
    const threads = waited && this.#last.helpers - this.#first.helpers > 0.2 * this.elapsed;
    return { elapsed, waited, threads, helpers: this.#last.helpers / 1e3 };
  }
}

module.exports = { Clock };
