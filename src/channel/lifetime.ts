const PARENT_CHECK_MS = 1000;

/** Calls `end` on a signal or when the parent dies, as stdin stays open if another process inherited its other end. */
export function watchLifetime(end: () => void): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, end);
  const parent = process.ppid;
  setInterval(() => {
    if (process.ppid !== parent) end();
  }, PARENT_CHECK_MS).unref();
}
