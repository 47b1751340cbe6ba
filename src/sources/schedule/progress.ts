import * as z from "zod";

export const progressSchema = z.object({
  timetable: z.string(),
  /** Every time up to this one has been dealt with. */
  until: z.number(),
  /** The latest firing that was meant for Claude. */
  eventId: z.string().optional(),
  /** The one before that, whose result stands while the latest has none. */
  earlierId: z.string().optional(),
});

export type Progress = z.output<typeof progressSchema>;
