import type { ChangeState } from "../../../src/hub/changes/change-table.ts";
import type { Tone } from "../../parts/basics.tsx";

/** In the order of the list. */
export const STATES: Record<ChangeState, { name: string; tone: Tone }> = {
  proposed: { name: "Waits for approval", tone: "wait" },
  open: { name: "To review", tone: "wait" },
  publishing: { name: "Being published", tone: "plain" },
  published: { name: "Published", tone: "good" },
  applied: { name: "Applied", tone: "good" },
  merged: { name: "Merged", tone: "good" },
  closed: { name: "Closed", tone: "plain" },
  discarded: { name: "Discarded", tone: "plain" },
};
