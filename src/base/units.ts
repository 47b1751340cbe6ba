export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const KIB = 1024;
export const MIB = 1024 * KIB;

/** Epoch milliseconds. Passed in, so that tests can move time. */
export type Clock = () => number;

export function describeDuration(ms: number): string {
  if (ms < MINUTE) return `${Math.max(0, Math.floor(ms / SECOND))}s`;
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)}m`;
  if (ms < 2 * DAY) return `${Math.floor(ms / HOUR)}h`;
  return `${Math.floor(ms / DAY)}d`;
}

/** In words, in the largest unit that it is a whole number of. */
export function describeSpan(ms: number): string {
  if (ms % DAY === 0) return count(ms / DAY, "day");
  return ms % HOUR === 0 ? count(ms / HOUR, "hour") : count(ms / MINUTE, "minute");
}

export function describeSize(bytes: number): string {
  if (bytes < KIB) return `${bytes} bytes`;
  return bytes < MIB ? `${Math.round(bytes / KIB)} KiB` : `${Number((bytes / MIB).toFixed(1))} MiB`;
}

export const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? "" : "s"}`;

export const describeUsd = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 3 : 2)}`;

/** With its zone, since the reader may be in another. */
export function describeTime(time: number): string {
  const format = { weekday: "long", hour: "2-digit", minute: "2-digit", timeZoneName: "short" } as const;
  return `on ${new Date(time).toLocaleString("en-GB", format)}`;
}
