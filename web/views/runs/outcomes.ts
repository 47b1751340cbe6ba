import type { RunSummary } from "../../../src/hub/api/runs.ts";
import type { Tone } from "../../parts/basics.tsx";

export const OUTCOMES: Record<RunSummary["outcome"], { name: string; tone: Tone }> = {
  "needs-human": { name: "needs a person", tone: "wait" },
  failed: { name: "failed", tone: "bad" },
  done: { name: "done", tone: "good" },
  ignored: { name: "ignored", tone: "plain" },
  stopped: { name: "stopped", tone: "plain" },
  retried: { name: "stopped", tone: "plain" },
  running: { name: "running", tone: "plain" },
};

export const ENDINGS = ["needs-human", "failed", "done", "ignored", "stopped"] as const;
