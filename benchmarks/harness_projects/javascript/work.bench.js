import { bench } from "vitest";
import { WORK } from "./work.js";

for (const [kind, work] of WORK) bench(kind, work);
