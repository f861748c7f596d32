// The two named pipes to Benchwarden. Reading blocks the whole thread, so a side uses no CPU while it waits.
const fs = require("node:fs");

const settings = JSON.parse(process.env.BENCHWARDEN_PLUGIN);
const buffer = Buffer.alloc(1 << 16);
let requests, replies;

function send(message) {
  replies ??= fs.openSync(settings.replies, "w");
  fs.writeFileSync(replies, `${JSON.stringify(message)}\n`);
}

/** Sends the message, and returns the next request. */
function ask(message) {
  requests ??= fs.openSync(settings.requests, "r");
  send(message);
  const chunks = [];
  while (chunks.at(-1)?.at(-1) !== 10) {
    const length = fs.readSync(requests, buffer);
    if (!length) process.exit(1); // Benchwarden has gone
    chunks.push(Buffer.from(buffer.subarray(0, length)));
  }
  return JSON.parse(Buffer.concat(chunks));
}

/** A command may start several scripts at once. One of them has the pipes at a time. */
function lock() {
  for (;;) {
    try {
      fs.mkdirSync(settings.lock);
      return process.once("exit", unlock);
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    }
  }
}

function unlock() {
  process.off("exit", unlock);
  fs.rmdirSync(settings.lock);
}

function reasonOf(error) {
  const text = error?.message === undefined ? String(error) : `${error.name ?? "Error"}: ${error.message}`;
  return text.trim().split("\n")[0].slice(0, 300);
}

module.exports = { settings, send, ask, lock, unlock, reasonOf };
