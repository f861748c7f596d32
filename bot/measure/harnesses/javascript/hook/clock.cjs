// The time that passed, less what other programs took. Only Linux tells how long a thread had to queue for a core.
const { existsSync, openSync, readdirSync, readFileSync, readSync } = require("node:fs");
const { performance } = require("node:perf_hooks");

const STATISTICS = "/proc/thread-self/schedstat";
const scheduler = existsSync(STATISTICS) ? openSync(STATISTICS, "r") : null;
const buffer = Buffer.alloc(100);
const now = performance.now.bind(performance); // saved now, since a benchmark may fake the timers
const LONG = 0.2; // milliseconds, in which another program may have had the core

let others = { working: -Infinity, queued: 0 }; // the other threads are slow to read, so that waits until they have run

/** In milliseconds. */
function read(tries = 3) {
  const started = now();
  const usage = process.resourceUsage(); // which also brings the scheduler's figures up to date
  const text = buffer.latin1Slice(0, readSync(scheduler, buffer, 0, buffer.length, 0));
  const wall = now();
  const [working, queued] = text.split(" ", 2).map((figure) => figure / 1e6);
  const helpers = (usage.userCPUTime + usage.systemCPUTime) / 1e3 - working;
  const helpersRan = helpers - others.working > LONG;
  if (helpersRan) others = { working: helpers, queued: queuedByAll() - queued };
  if ((helpersRan || wall - started > LONG) && tries) return read(tries - 1); // the figures must be of one moment
  return { wall, working, queued, helpers, helpersQueued: others.queued, waits: usage.voluntaryContextSwitches };
}

function queuedByAll() {
  let sum = 0;
  for (const thread of readdirSync("/proc/self/task")) {
    try {
      sum += readFileSync(`/proc/self/task/${thread}/schedstat`, "latin1").split(" ")[1] / 1e6;
    } catch {} // it has just ended
  }
  return sum;
}

/** A thread that waits for a helper, as in a collection of garbage, also waits while that one queues. */
function asleepBetween(start, end) {
  if (end.waits === start.waits) return 0;
  const since = (key) => Math.max(end[key] - start[key], 0);
  const asleep = since("wall") - since("queued") - since("working");
  return Math.max(asleep - since("helpersQueued"), Math.min(asleep, since("helpers")), 0);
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
    const asleep = asleepBetween(start, end);
    const own = end.working - start.working + asleep - this.#unchecked;
    this.asleep += asleep;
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
