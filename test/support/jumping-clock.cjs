// Preloaded into the hub, so that a test can move its clock without touching the machine's.
const { readFileSync } = require("node:fs");

const realNow = Date.now;
let offset = 0;
const read = () => {
  offset = Number(readFileSync(process.env.CLOCK_OFFSET_FILE, "utf8"));
};
read();
setInterval(read, 50).unref();
Date.now = () => realNow() + offset;
