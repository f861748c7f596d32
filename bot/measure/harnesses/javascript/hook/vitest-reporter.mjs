// In vitest's main process, which stays alive for all rounds. It runs one file when asked to, each time in a new worker.
import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import pipes from "./pipes.cjs";

const WORKER = fileURLToPath(new URL("vitest-worker.mjs", import.meta.url));

export default class Reporter {
  onInit(vitest) {
    const hasProvider = parseInt(vitest.version) >= 5;
    process.env.BENCHWARDEN_VITEST = hasProvider ? "" : vitest.distPath;
    Object.assign(vitest.config, { watch: false, bail: 0, shard: undefined });
    vitest.reporters = [this];
    for (const { config } of [vitest, ...vitest.projects]) {
      // Waiting for the other side must not count against a test.
      Object.assign(config, { pool: "forks", isolate: true, maxConcurrency: 1, retry: 0, testTimeout: 0 });
      Object.assign(config.poolOptions?.forks ?? {}, { isolate: true, singleFork: false });
      config.coverage.enabled = false;
      if (hasProvider) config.benchmark.provider = WORKER;
      else config.runner = WORKER;
    }
    const runFiles = vitest.runFiles.bind(vitest);
    vitest.runFiles = (files) => serve(vitest, runFiles, files);
  }
}

async function serve(vitest, runFiles, files) {
  const placeOf = ({ moduleId, project }) => `${moduleId} ${project.name}`;
  files.sort((first, second) => (placeOf(first) < placeOf(second) ? -1 : 1));
  let request = pipes.ask({ files: files.map(({ moduleId }) => relative(vitest.config.root, moduleId)) });
  while (!request.quit) {
    const file = files[request.run];
    let why = "it runs in a browser, where Benchwarden can't take turns";
    if (!file.project.config.browser?.enabled) {
      await runFiles([file], false);
      const [error] = [...errorsOf(file.testModule?.task), ...vitest.state.getUnhandledErrors()];
      why = error ? pipes.reasonOf(error) : null;
    }
    request = pipes.ask({ idle: why });
  }
  return { testModules: [], unhandledErrors: [] };
}

function errorsOf(task) {
  return [...(task?.result?.errors ?? []), ...(task?.tasks ?? []).flatMap(errorsOf)];
}
