import { Cron } from "croner";
import { attempt, invalid, messageOf, raise, SECOND } from "../../base/index.ts";

/** The times that a cron expression names, in epoch milliseconds. It never reads the clock. */
export interface Timetable {
  /** The expression and its time zone. It differs whenever the times may. */
  id: string;
  /** The latest time that is later than `after` and has come by `now`. So any number of misses make one firing. */
  due(after: number, now: number): number | undefined;
  next(after: number): number;
  /** As a clock in the schedule's time zone shows it. */
  describe(time: number): string;
}

export function readTimetable(expression: string, timezone?: string): Timetable {
  const clock = clockIn(timezone);
  const zone = clock.resolvedOptions().timeZone;
  const cron = parse(expression, zone);
  const next = (after: number): number => cron.nextRun(new Date(after))?.getTime() ?? Number.POSITIVE_INFINITY;
  return {
    id: `${expression} ${zone}`,
    next,
    due(after, now) {
      if (next(after) > now) return undefined;
      // Times are whole seconds, and croner gives only those before the one that it is asked about.
      return cron.previousRuns(1, new Date(now - (now % SECOND) + SECOND))[0]?.getTime();
    },
    describe: (time) => `${clock.format(time).replace(/:00$/, "")} ${timezone ?? zone}`,
  };
}

function clockIn(timeZone?: string): Intl.DateTimeFormat {
  // Swedish dates are written as 2030-12-31 23:59:00.
  const clock = attempt(() => new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "medium" }));
  return clock ?? raise(invalid(`"${timeZone}" is not a time zone. Give a name such as Europe/Paris or UTC.`));
}

function parse(expression: string, timezone: string): Cron {
  try {
    // With "no-wildcard", a list such as "30 2,14 * * *" also fires once on the night when the clocks change.
    const cron = new Cron(expression, { timezone, mode: "5-or-6-parts", fixedTimeRule: "no-wildcard" });
    if (cron.getOnce()) throw new Error("it is a date");
    if (!cron.nextRun(new Date(0))) throw new Error("no day matches it");
    return cron;
  } catch (error) {
    const cause = messageOf(error).replace(/^Cron\w*: |\.$/g, "");
    const fix = 'Give the minute, hour, day, month and weekday, as in "0 2 * * *" for 02:00 each day.';
    throw invalid(`The cron expression "${expression}" cannot be used: ${cause}. ${fix}`);
  }
}
