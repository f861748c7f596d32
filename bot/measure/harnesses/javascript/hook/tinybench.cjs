// tinybench 2 to 6. Its tasks get a function that does nothing, so the script goes on with results of the usual shape.
const { offer, offerAsync, callOnce, runSync } = require("./turns.cjs");

const added = new WeakMap(); // what each task was really given
const nothing = () => {};
const BRIEF = { setup: nothing, teardown: nothing, time: 0, iterations: 8 };

/** The steps of one task, with its hooks. vitest's benchmarks are such tasks too. */
function stepsOf(task, fn, hooks, options) {
  const { beforeAll, beforeEach, afterEach, afterAll } = hooks ?? {};
  const { setup, teardown, time, iterations } = options ?? {};

  function* cycle(mode, measure) {
    yield setup?.(task, mode);
    yield beforeAll?.call(task, mode);
    try {
      yield* measure({
        fn,
        self: task,
        before: beforeEach && (() => beforeEach.call(task, mode)),
        after: afterEach && (() => afterEach.call(task, mode)),
        oneByOne: Boolean(beforeEach || afterEach),
        ownTime: (result) => (typeof result?.overriddenDuration === "number" ? result.overriddenDuration : undefined),
        mostCalls: time === 0 ? iterations : null, // it may have just so many inputs
      });
    } finally {
      yield afterAll?.call(task, mode);
      yield teardown?.(task, mode);
    }
  }

  return function* (measure) {
    const asksForMode = setup?.length > 1 || beforeAll?.length > 0;
    if (asksForMode && options?.warmup !== false) yield* cycle("warmup", callOnce);
    yield* cycle("run", measure);
  };
}

/** The project's copy may be anywhere, or in a bundle. But its Bench is an EventTarget, and is caught as one is made. */
function install() {
  const own = globalThis.EventTarget;
  globalThis.EventTarget = new Proxy(own, {
    construct(target, args, kind) {
      if (kind.prototype.getTask && kind.prototype.table) takeOverBench(kind.prototype);
      return Reflect.construct(target, args, kind);
    },
  });
}

const takenOver = new WeakSet();
const isNew = (prototype) => !takenOver.has(prototype) && takenOver.add(prototype);

function takeOverBench(prototype) {
  while (!Object.hasOwn(prototype, "getTask")) prototype = Object.getPrototypeOf(prototype);
  if (!isNew(prototype)) return;
  const { add } = prototype;
  prototype.add = function (name, fn, hooks) {
    const task = add.call(this, name, nothing).getTask(name);
    added.set(task, { bench: this, fn, hooks });
    takeOverTask(Object.getPrototypeOf(task));
    return this;
  };
}

function takeOverTask(prototype) {
  if (!isNew(prototype)) return;
  const { run, runSync: ownRunSync } = prototype;
  prototype.warmup = async () => {};
  prototype.warmupSync = nothing;
  prototype.run = async function () {
    await offerAsync(...benchmarkOf(this));
    return run.call(this);
  };
  prototype.runSync = function () {
    runSync(offer(...benchmarkOf(this)));
    return ownRunSync.call(this);
  };
}

const givenOptions = new WeakMap(); // of each Bench, before it was made brief

function benchmarkOf(task) {
  const { bench = task.bench, fn = task.fn, hooks = task.fnOpts ?? task.opts } = added.get(task) ?? {};
  const options = bench.opts ?? bench;
  if (!givenOptions.has(bench)) givenOptions.set(bench, { ...options });
  Object.assign(options, BRIEF);
  return [task.name, bench.name ?? "", stepsOf(task, fn, hooks, givenOptions.get(bench))];
}

module.exports = { install, stepsOf };
