// Preloaded into a hub: it freezes as it sets a short timer, so the timer is overdue before any other work runs.
const realSetTimeout = setTimeout;
const neverChanges = new Int32Array(new SharedArrayBuffer(4));

if (process.argv.includes("hub")) {
  globalThis.setTimeout = (callback, ms, ...args) => {
    const timer = realSetTimeout(callback, ms, ...args);
    if (ms <= 1000) Atomics.wait(neverChanges, 0, 0, ms + 5);
    return timer;
  };
}
