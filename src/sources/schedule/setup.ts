import { invalid } from "../../base/index.ts";
import type { Setup } from "../setup.ts";
import type { ScheduleOptions } from "./manifest.ts";
import { readTimetable } from "./timetable.ts";

export const setUp: Setup<Partial<ScheduleOptions>> = async ({ name, flags, terminal }) => {
  const need = async (flag: "cron" | "text", question: string): Promise<string> => {
    const value = (flags[flag] ?? (await terminal.ask(question))).trim();
    if (value) return value;
    const example = `switchboard source add schedule ${name} --cron "0 2 * * *" --text "Update the dependencies."`;
    throw invalid(`Give --${flag}, as in: ${example}`);
  };
  const cron = await need("cron", "When, as a cron expression (0 2 * * * is 02:00 each day): ");
  const timezone = flags.timezone?.trim();
  const timetable = readTimetable(cron, timezone);
  const text = await need("text", "What Claude is to do: ");

  const next = timetable.next(Date.now());
  return {
    entry: { type: "schedule", cron, timezone, text },
    facts: { next: new Date(next).toISOString() },
    advice: () => [
      `It first fires at ${timetable.describe(next)}.`,
      `To choose its session, add a route such as { "source": "${name}", "to": "api" }.`,
      "It fires only while the hub runs. To start the hub at login: switchboard service install",
    ],
  };
};
