import { setTimeout as delay } from "node:timers/promises";
import { SECOND } from "../../base/index.ts";
import { defineSource, type SourceContext } from "../source.ts";
import type { ScheduleOptions } from "./manifest.ts";
import { type Progress, progressSchema } from "./progress.ts";
import { readTimetable, type Timetable } from "./timetable.ts";

/** A timer stands still while the machine sleeps and ignores changes to the clock, so no wait is longer than this. */
const POLL_MS = 5 * SECOND;

export default defineSource<ScheduleOptions>({
  create({ cron, timezone, text }, context) {
    const timetable = readTimetable(cron, timezone);
    return {
      async run(signal) {
        while (!signal.aborted) {
          const next = await fireIfDue(context, timetable, text, Date.now());
          await delay(Math.max(0, Math.min(next - Date.now(), POLL_MS)), undefined, { signal });
        }
      },
    };
  },
});

/** Resolves with the next time. */
export async function fireIfDue(
  context: SourceContext,
  timetable: Timetable,
  text: string,
  now: number,
): Promise<number> {
  const saved = progressSchema.safeParse(context.load("progress")).data;
  // A new or changed schedule starts from now. So does one whose clock was set back, and there the event's key
  // keeps a time from firing twice.
  const isCurrent = saved?.timetable === timetable.id && saved.until <= now;
  const due = isCurrent ? timetable.due(saved.until, now) : undefined;
  const eventId = due === undefined ? saved?.eventId : await fire(context, text, due, saved?.eventId);
  const earlierId = eventId === saved?.eventId ? saved?.earlierId : saved?.eventId;
  if (!isCurrent || due !== undefined)
    await context.save("progress", { timetable: timetable.id, until: now, eventId, earlierId } satisfies Progress);

  const next = timetable.next(now);
  const warning = eventId && context.isOpen(eventId) ? `, unless event ${eventId} is still open then` : "";
  context.connected(`next at ${timetable.describe(next)}${warning}`);
  return next;
}

/** Resolves with the event that the next firing must wait for. */
async function fire(context: SourceContext, text: string, due: number, last?: string): Promise<string | undefined> {
  const time = new Date(due).toISOString();
  const isBusy = last !== undefined && context.isOpen(last);
  const { id } = await context.acceptEvent({
    text,
    kind: "schedule",
    meta: { scheduled_for: time },
    keys: [{ key: time }],
    once: true,
    filtered: isBusy ? `Skipped, since the earlier firing ${last} was still open.` : undefined,
  });
  return isBusy ? last : id;
}
