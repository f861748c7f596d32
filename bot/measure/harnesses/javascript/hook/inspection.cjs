// What V8 can tell about this process: the files that it has loaded, where its time goes, and what it keeps.
const fs = require("node:fs");
const { Session } = require("node:inspector");
const { SourceMap } = require("node:module");
const { fileURLToPath, pathToFileURL } = require("node:url");
const v8 = require("node:v8");
const vm = require("node:vm");

const SAMPLE = 250; // microseconds
const session = new Session();
const scriptsById = new Map();
session.connect();

/** A session with its own thread answers at once. */
function post(method, parameters) {
  let answer;
  session.post(method, parameters, (error, result) => (answer = { error, result }));
  if (answer.error) throw answer.error;
  return answer.result;
}

/** Whatever loaded them: `import`, `require`, or a tool such as Vite or tsx. */
function scripts() {
  const found = [];
  const note = ({ params }) => found.push(params);
  session.on("Debugger.scriptParsed", note);
  post("Debugger.enable");
  post("Debugger.disable");
  session.off("Debugger.scriptParsed", note);
  return found.filter(({ url }) => /^(file:)?\//.test(url));
}

const urlOf = (script) => (script.url.startsWith("/") ? pathToFileURL(script.url) : script.url);

function loaded() {
  return scripts().map((script) => fileURLToPath(urlOf(script)));
}

let inlines = parseInt(process.versions.node) < 26;

/** Before Node 26, a profile charges an inlined function to its caller. Returns whether all must be compiled anew. */
function stopInlining() {
  if (!inlines) return false;
  inlines = false;
  v8.setFlagsFromString("--no-turbo-inlining");
  v8.setFlagsFromString("--no-maglev-inlining");
  post("Profiler.enable");
  post("Profiler.startPreciseCoverage"); // which drops all optimised code
  post("Profiler.stopPreciseCoverage");
  return true;
}

function* profiled(turn, folder) {
  if (!scriptsById.size) for (const script of scripts()) scriptsById.set(script.scriptId, script);
  post("Profiler.enable");
  post("Profiler.setSamplingInterval", { interval: SAMPLE });
  post("Profiler.start");
  const reply = yield* turn;
  const { profile } = post("Profiler.stop");
  for (const node of profile.nodes) Object.assign(node.callFrame, original(node.callFrame));
  fs.writeFileSync(`${folder}/turn.cpuprofile`, JSON.stringify({ ...profile, seconds: reply.elapsed }));
  return reply;
}

/** The place in the source, if the code that ran was built from it, as from TypeScript. */
function original({ scriptId, lineNumber, columnNumber }) {
  const script = scriptsById.get(scriptId);
  if (!script) return {};
  script.map ??= readMap(script);
  const entry = script.map.places?.findEntry(lineNumber, columnNumber);
  if (!entry?.originalSource) return {};
  const url = new URL(entry.originalSource, script.map.base).href;
  return { url, lineNumber: entry.originalLine, columnNumber: entry.originalColumn };
}

function readMap(script) {
  const vitests = globalThis.__vitest_worker__?.evaluatedModules?.getModuleSourceMapById(fileURLToPath(urlOf(script)));
  if (vitests) return { places: new SourceMap(vitests.map), base: urlOf(script) };
  if (!script.sourceMapURL) return {};
  try {
    const url = new URL(script.sourceMapURL, urlOf(script));
    const inline = url.protocol === "data:";
    const text = inline ? Buffer.from(url.href.split(",").at(-1), "base64") : fs.readFileSync(url);
    return { places: new SourceMap(JSON.parse(text)), base: inline ? urlOf(script) : url };
  } catch {
    return {}; // many packages name a map that they don't ship
  }
}

let collect;

/** The bytes of live objects and buffers. Compiled code is left out, since it comes and goes by itself. */
function inUse() {
  if (!collect) {
    v8.setFlagsFromString("--expose-gc");
    v8.setFlagsFromString("--no-flush-bytecode"); // which would hide a leak
    collect = vm.runInNewContext("gc");
    collect(); // some garbage takes two collections
  }
  collect();
  const spaces = v8.getHeapSpaceStatistics().filter(({ space_name }) => !/code|trusted/.test(space_name));
  return spaces.reduce((sum, space) => sum + space.space_used_size, process.memoryUsage().arrayBuffers);
}

/** No peak: V8 can't tell garbage from live objects without a collection, so the height shows only when those ran. */
function* watched(turn) {
  const before = inUse();
  yield* turn;
  return { peak: null, kept: Math.max(inUse() - before, 0) };
}

module.exports = { loaded, stopInlining, profiled, watched };
