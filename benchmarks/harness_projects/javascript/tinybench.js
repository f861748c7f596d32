import { writeFileSync } from "node:fs";
import { Bench } from "tinybench";
import { WORK } from "./work.js";

const bench = new Bench();
for (const [kind, work] of WORK) bench.add(kind, work);
await bench.run();
writeFileSync("own.json", JSON.stringify(bench.tasks.map(({ name, result }) => ({ name, result }))));
