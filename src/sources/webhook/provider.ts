import type { Fields } from "./fields.ts";
import type { WebhookOptions } from "./options.ts";
import type { Verifier } from "./verify.ts";

/** What one service's webhooks need, beyond what they all share. */
export interface Provider {
  verify: Verifier;
  /** What a sender must get right, for the 401. */
  proof: string;
  /** The header that names the kind of event. */
  kindHeader?: string;
  /** The first of these that is present identifies the delivery. */
  idHeaders?: string[];
  /** How long the same bytes count as a replay. Left out where the id is signed, or where repeats are meant. */
  replayMs?: number;
  /** The default for `events`. Left out: all. */
  quiet?: string[];
  /** May change `body`, to take out what Claude must not read. */
  read(body: Fields, event: string, options: WebhookOptions): Reading;
}

export interface Reading {
  /** Dotted, from general to particular: `workflow_run.completed.failure`. "ping" makes no event. */
  kind: string;
  lines: string[];
  /** For services that put the delivery's id in the body. */
  id?: string;
  supersedes?: string;
  repository?: string;
  branch?: string;
  /** Why its author does not pass the gate. */
  refused?: string;
}
