import { writeFileSync } from "node:fs";
import { bench, run } from "mitata";
import { WORK } from "./work.js";

for (const [kind, work] of WORK) bench(kind, work);
await run({ format: { json: { samples: false } }, print: (text) => writeFileSync("own.json", text) });
