// mitata 1. It expands the arguments and runs the generators itself, and the functions that measure are replaced.
const Module = require("node:module");
const { pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");

// They can only be replaced from inside, so each of its two modules gets a statement more as it is loaded.
const ADDED = {
  "main.mjs": "run = globalThis.__benchwarden.main(run, B, () => COLLECTIONS);",
  "lib.mjs": "[measure, fn, iter] = globalThis.__benchwarden.lib(measure);",
};
const STATS = { kind: "fn", debug: "", ticks: 1, avg: 1, min: 1, max: 1, p25: 1, p50: 1, p75: 1, p99: 1, p999: 1 };
const MORE = { done: false };
let hasLib = false;
let names = null; // while `run` runs: those that are left of the current benchmark's, one for each set of arguments

function extended(source, place) {
  const line = ADDED[/\/mitata\/src\/(\w+\.mjs)(\?|$)/.exec(place)?.[1]];
  const text = line && source && Buffer.from(source).toString();
  // Both have this function at their top level. The end of the file is outside that, if tsx has wrapped it.
  return text && !text.includes("__benchwarden") ? text.replace("function defaults(", `;${line} $&`) : source;
}

function install() {
  if (!isMainThread) return;
  globalThis.__benchwarden = { main, lib };
  const { _compile } = Module.prototype; // where tsx passes on what it has turned into CommonJS
  Module.prototype._compile = function (source, file, ...rest) {
    return _compile.call(this, extended(source, file), file, ...rest);
  };
  if (parseInt(process.versions.node) < 25) return Module.register(pathToFileURL(`${__dirname}/mitata-loader.mjs`));
  Module.registerHooks({
    load(url, context, next) {
      const found = next(url, context);
      return { ...found, source: extended(found.source, url) };
    },
  });
}

function main(run, B, collections) {
  if (!hasLib) throw new Error("Benchwarden needs mitata to be loaded with `import`, or else Node 25 or newer.");
  const own = B.prototype.run;
  B.prototype.run = function (...args) {
    const group = collections().find(({ trials }) => trials.includes(this))?.name;
    names = [...this._names()].map((name) => (group ? `${group} > ${name}` : name));
    return own.apply(this, args);
  };
  return (options) => {
    names = [];
    return run(options).finally(() => (names = null));
  };
}

function lib(ownMeasure) {
  const { offerAsync, runAsync } = require("./turns.cjs");
  let measureTarget;
  hasLib = true;

  async function measure(f, options) {
    const name = names ? names.shift() : f.name || "anonymous";
    if (name !== undefined) { // otherwise `run` is timing an empty function
      await offerAsync(name, "", function* (given) {
        measureTarget = given;
        yield ownMeasure(f, options);
      });
    }
    return { ...STATS, samples: [1] };
  }

  const fn = (f, options) => runAsync(measureTarget(targetOf(f, options)));
  return [measure, fn, (f, options) => iterate(f, options, measureTarget)];
}

function targetOf(f, { params = {}, concurrency = 1, manual = false } = {}) {
  const makers = Object.values(params);
  const width = manual ? 1 : concurrency;
  const inputs = [];
  let next = 0;

  async function before(count) {
    inputs.length = next = 0;
    while (inputs.length < count * width) {
      const values = [];
      for (const make of makers) values.push(await make());
      inputs.push(values);
    }
  }

  const one = makers.length ? () => f(...inputs[next++]) : f;

  function several() {
    const results = Array.from({ length: width }, () => one());
    return results[0] instanceof Promise ? Promise.all(results) : results;
  }

  return {
    fn: width > 1 ? several : one,
    before: makers.length ? before : null,
    ownTime: manual ? (nanoseconds) => nanoseconds / 1e6 : null,
  };
}

/** For `for (const _ of state)`. The benchmark has the loop, so the turns are taken from inside its iterator. */
async function iterate(f, options, measure) {
  let left = 0;
  let ended = false;
  const steps = measure({ loop: (count) => (left = count) });
  const iterator = {
    next() {
      if (!left && (ended = steps.next().done)) return { done: true };
      left--;
      return MORE;
    },
  };
  const get = (name) => options?.args?.[name];
  await f({ get, [Symbol.iterator]: () => iterator, [Symbol.asyncIterator]: () => iterator });
  if (!ended) throw new TypeError("the benchmark did not loop over its state to the end");
}

module.exports = { install, extended };
