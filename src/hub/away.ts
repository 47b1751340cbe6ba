import type { Core } from "./core.ts";
import type { Roster } from "./delivery/roster.ts";
import type { Session } from "./delivery/session.ts";

export function isAway(core: Core): boolean {
  return core.kept.get(":hub", "away") === true;
}

/** Only inside a write. Returns what to tell whoever asked. */
export function setAway(core: Core, roster: Roster, away: boolean): string {
  core.kept.set(":hub", "away", away);
  if (!away) return "Away is off. Prompts from turns that began at the terminal arrive without a sound.";
  const gaps = roster.all.flatMap((session) => {
    const gap = gapOf(session);
    return gap ? `- ${session.name}: ${gap}` : [];
  });
  const nobody = core.people.all().every(({ role }) => role !== "approver");
  return [
    "Away is on. Approvers also hear when a turn that began at the terminal finishes or fails.",
    ...(nobody ? ["There is no approver yet, so nobody will hear."] : []),
    ...(gaps.length > 0 ? ["These sessions cannot be reached, or not fully:", ...gaps] : []),
  ].join("\n");
}

function gapOf({ listening, reason, stalled, hooks, engaged }: Session): string | undefined {
  if (!listening) return `not listening: ${reason}`;
  if (stalled) return "it has not confirmed what was pushed to it";
  if (hooks === "none") return "it runs without the plugin, so its turns and questions are not reported";
  return engaged ? undefined : "its channel is not proven yet; send it one message";
}
