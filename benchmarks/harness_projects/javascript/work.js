// Six kinds of work. Each repeats one step as often as `sizes` says, so that a known share of work can be added.
import "./unrelated.js";
import { SIZES } from "./sizes.js";

const WORDS = Array.from({ length: 40 }, (_, number) => `word${(number * 7919) % 40}`);
const TEXT = WORDS.slice(0, 12).join(" ");
const RECORD = { name: "widget", tags: WORDS.slice(0, 4), price: 12.5 };
const kept = { value: 1 }; // so that the compiler can't drop the work

class Point {
  constructor(x, y, from) {
    this.x = x;
    this.y = y;
    this.from = from;
  }

  moved(by) {
    return new Point(this.x + by, this.y - by, this);
  }
}

function arithmetic(size) {
  let total = 1;
  for (let step = 0; step < size; step++) {
    for (let number = 0; number < 30; number++) total = (total * 31 + number * step) % 1009;
  }
  kept.value = total;
}

function counting(size) {
  for (let step = 0; step < size; step++) {
    const counts = new Map();
    for (const word of WORDS) counts.set(word, (counts.get(word) ?? 0) + 1);
    kept.value = counts;
  }
}

function objects(size) {
  for (let step = 0; step < size; step++) {
    let point = new Point(0, 0, null);
    for (let by = 0; by < 6; by++) point = point.moved(by);
    kept.value = point;
  }
}

function sorting(size) {
  for (let step = 0; step < size; step++) kept.value = WORDS.toSorted();
}

function encoding(size) {
  for (let step = 0; step < size; step++) kept.value = JSON.stringify(RECORD);
}

function matching(size) {
  for (let step = 0; step < size; step++) kept.value = TEXT.match(/\d+/g);
}

const KINDS = { arithmetic, counting, objects, sorting, encoding, matching };
export const WORK = Object.entries(SIZES).map(([kind, size]) => [kind, KINDS[kind].bind(null, size)]);
