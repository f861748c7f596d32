// Offers each benchmark as the program comes to it, and calls it when asked to. ../harness.py has the messages.
//
// A tool may run its benchmarks with or without `await`. So the steps here are generators, which yield what may be a
// promise. `runSync` and `runAsync` take them through.
const v8 = require("node:v8");
const { Clock } = require("./clock.cjs");
const { settings, send, ask, lock, unlock, reasonOf } = require("./pipes.cjs");

const QUICK_CALL = 0.065; // milliseconds. mitata makes the parameters of many such calls at once
const LARGEST_BATCH = 4096;
const inspection = () => require("./inspection.cjs");
const isPromise = (value) => typeof value?.then === "function";

function runSync(steps) {
  let step = steps.next();
  while (!step.done) step = steps.next(step.value);
}

async function runAsync(steps) {
  let step = steps.next();
  while (!step.done) {
    const { value } = step;
    step = isPromise(value) ? await value.then(steps.next.bind(steps), steps.throw.bind(steps)) : steps.next(value);
  }
}

let queue = Promise.resolve();

/** One at a time, even if the program starts several at once. */
function offerAsync(...benchmark) {
  return (queue = queue.then(() => runAsync(offer(...benchmark))));
}

/** `steps(measure)` sets the benchmark up, passes a target to the generator `measure`, and tidies up. */
function* offer(name, group, steps) {
  lock();
  let request = ask({ offer: name, group, pid: process.pid });
  if (request.loaded) request = ask({ loaded: inspection().loaded() });
  const options = process.env.NODE_OPTIONS;
  process.env.NODE_OPTIONS = settings.own_options; // a Node that the benchmark starts is left alone
  let why = null;
  try {
    if (request.begin) yield* steps(takeTurns);
    else if (request.once) yield* steps(callOnce);
  } catch (error) {
    why = reasonOf(error);
  }
  process.env.NODE_OPTIONS = options;
  if (request.begin) send({ ended: why, own_tool_only: false });
  unlock();
}

function* callOnce(target) {
  yield* new Caller(target).turn(1);
}

const kept = [];
const upTo = (most) => Math.floor(Math.random() * most);

/** Any edit moves objects in V8's heap and in malloc's, which can change a time. Random holes make that into noise. */
function scatterHeaps() {
  const blocks = Array.from({ length: upTo(2000) }, () => [new Array(upTo(40)), new ArrayBuffer(upTo(2000))]);
  kept.push(blocks.filter(() => upTo(2)));
}

scatterHeaps();

let garbage = null;

/** Once in a process. */
function prepareHeap() {
  if (garbage) return;
  scatterHeaps();
  // The same work, but on this thread, so that it needn't wait for helpers that have no core.
  v8.setFlagsFromString("--no-parallel-scavenge");
  // The first use of each page is slow. This uses both halves of the space for young objects.
  for (let count = 0; count < 4400; count++) garbage = new Array(1000);
}

function* takeTurns(target) {
  prepareHeap();
  const caller = new Caller(target);
  let request = ask({ most_calls: target.mostCalls ?? null });
  while (!request.end) {
    const turn = caller.turn(request.calls);
    if (request.loaded) request = ask({ loaded: inspection().loaded() });
    else if (request.stop_inlining) request = ask({ cold: inspection().stopInlining() });
    else if (request.memory) request = ask(yield* inspection().watched(turn));
    else if (request.profile) request = ask(yield* inspection().profiled(turn, request.profile));
    else request = ask(yield* turn);
  }
}

/**
 * Calls a target, which has `fn` and may have:
 *   before(count), after()  around each batch of calls, and out of the time
 *   oneByOne                a batch is a single call
 *   ownTime(result)         the milliseconds of a call, if the benchmark reports them itself
 *   loop(count)             makes the calls in place of `fn`
 */
class Caller {
  #target;
  #loop;
  #batch = 1;
  #reportsTime = false;
  #generator = false;

  constructor(target) {
    this.#target = target;
    this.#loop = target.loop;
  }

  *turn(calls) {
    const target = this.#target;
    const clock = new Clock();
    let timed = 0;
    for (let left = calls; left; ) {
      const count = Math.min(left, this.#batch);
      if (target.before) yield target.before(count);
      clock.lap();
      let result = this.#loop ? this.#loop(count) : this.#firstCall();
      if (target.loop || isPromise(result)) result = yield result;
      const passed = clock.lap();
      const own = target.ownTime?.(result);
      if (target.after) yield target.after();
      timed += own ?? passed;
      left -= count;
      this.#learn(own, passed / count);
    }
    clock.lap();
    return { seconds: timed / 1e3, generator: this.#generator, ...clock.summary() };
  }

  #firstCall() {
    const { fn, self } = this.#target;
    const result = fn.call(self);
    const loop = isPromise(result) ? awaitMany : callMany;
    this.#loop = (count) => loop(fn, self, count);
    this.#generator = /Generator$/.test(result?.[Symbol.toStringTag]);
    return result;
  }

  #learn(own, call) {
    const { before, oneByOne } = this.#target;
    this.#reportsTime ||= own !== undefined;
    if (oneByOne || this.#reportsTime) this.#batch = 1;
    else if (!before) this.#batch = Infinity;
    else this.#batch = call < QUICK_CALL ? LARGEST_BATCH : 1;
  }
}

function callMany(fn, self, count) {
  let result;
  while (count--) result = fn.call(self);
  return result;
}

async function awaitMany(fn, self, count) {
  let result;
  while (count--) result = await fn.call(self);
  return result;
}

// A loop that has only met one function takes it in, and may then drop its work as unused. These have met several.
for (const fn of [() => 1, () => 2, () => 3]) callMany(fn, null, 200);

module.exports = { offer, offerAsync, callOnce, runSync, runAsync };
