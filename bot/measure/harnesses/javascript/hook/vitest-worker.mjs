// In vitest's worker: the runner up to version 4, and the benchmark provider from version 5.
import { createRequire } from "node:module";
import { relative } from "node:path";
import { pathToFileURL } from "node:url";

const require = createRequire(import.meta.url); // out of Vite's reach, which would put a getter on each name
const { settings } = require("./pipes.cjs");
const { stepsOf } = require("./tinybench.cjs");
const { offerAsync } = require("./turns.cjs");

const titlesOf = (task) => (task && task !== task.file ? [...titlesOf(task.suite), task.name] : []);

async function runner(folder) {
  const load = (name) => import(/* @vite-ignore */ pathToFileURL(`${folder}/${name}.js`).href);
  const [{ NodeBenchmarkRunner }, { getBenchFn, getBenchOptions }] = [await load("runners"), await load("suite")];
  return class extends NodeBenchmarkRunner {
    async runSuite(suite) {
      const tasks = suite.tasks.filter(({ mode }) => mode === "run" || mode === "queued");
      for (const inner of tasks.filter(({ type }) => type === "suite")) await this.runSuite(inner);
      for (const task of tasks.filter(({ meta }) => meta?.benchmark)) {
        const options = { iterations: 10, ...getBenchOptions(task) };
        const steps = stepsOf({ name: task.name, opts: {} }, getBenchFn(task), null, options);
        await offerAsync([task.file.name, ...titlesOf(task)].join(" > "), "", steps);
      }
    }
  };
}

function provider() {
  // The test gets no real figures, so it can't hold one against another.
  const passes = function () {
    return { pass: !this.isNot, message: () => "" };
  };
  globalThis[Symbol.for("expect-global")].extend({ toBeFasterThan: passes, toBeSlowerThan: passes });
  const figures = (value) => ({
    ...Object.fromEntries(["mean", "min", "max", "p50", "p75", "p99", "p995", "p999"].map((key) => [key, value])),
    ...Object.fromEntries(["aad", "critical", "df", "mad", "moe", "rme", "sd", "sem", "variance"].map((key) => [key, 0])),
    samples: [value],
    samplesCount: 1,
  });
  const result = { state: "completed", latency: figures(1e-6), throughput: figures(1e9), period: 1e-6, totalTime: 1e-6 };
  return {
    async run({ test, options, registrations }) {
      const titles = [relative(settings.repository, test.file.filepath), ...titlesOf(test)];
      for (const { name, fn, fnOpts } of registrations) {
        await offerAsync([...titles, name].join(" > "), "", stepsOf({ name }, fn, fnOpts, { iterations: 64, ...options }));
      }
      return registrations.map(({ name }) => ({ ...result, name }));
    },
  };
}

const folder = process.env.BENCHWARDEN_VITEST;
export default folder ? await runner(folder) : provider();
