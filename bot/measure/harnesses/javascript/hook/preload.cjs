// NODE_OPTIONS loads this into every Node that the command starts. The whole hook must work from Node 20.6 on.
const { basename } = require("node:path");
const { settings } = require("./pipes.cjs");

const program = basename(process.argv[1] ?? "").replace(/\.[cm]?js$/, "");
if (settings.tool === "vitest") {
  // Only the main process, and the command may be a script that passes on no arguments.
  if (program === "vitest") process.argv.splice(3, 0, `--reporter=${__dirname}/vitest-reporter.mjs`);
} else if (!/^(npm|npx|pnpm|yarn)(-cli)?$/.test(program)) {
  require(`./${settings.tool}.cjs`).install();
}
