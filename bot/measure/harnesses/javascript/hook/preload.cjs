// NODE_OPTIONS loads this into every Node that the command starts. The whole hook must work from Node 20.6 on.
const { readFileSync } = require("node:fs");
const { basename } = require("node:path");
const { settings } = require("./pipes.cjs");

/** For a program that runs the benchmarks in another Node, and doesn't look for that on PATH. */
function passOnFlags() {
  const { prototype } = require("node:child_process").ChildProcess;
  const { spawn } = prototype;
  prototype.spawn = function (options) {
    if (options.file === process.execPath) options.args.splice(1, 0, ...readFileSync(settings.flags, "utf8").split(" "));
    return spawn.call(this, options);
  };
}

const path = process.argv[1] ?? "";
const program = /\/tsx\/dist\/cli/.test(path) ? "tsx" : basename(path).replace(/(-cli)?(\.[cm]?js)?$/, "");
if (program === "vitest" && settings.tool === "vitest") {
  // The command may be a script that passes on no arguments.
  process.argv.splice(2, 0, `--reporter=${__dirname}/vitest-reporter.mjs`);
  passOnFlags();
} else if (program === "tsx") {
  passOnFlags();
} else if (settings.tool !== "vitest" && !["npm", "npx", "pnpm", "yarn"].includes(program)) {
  require(`./${settings.tool}.cjs`).install();
}
