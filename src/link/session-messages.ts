import * as z from "zod";
import { SECOND } from "../base/index.ts";
import type { Method } from "./peer.ts";
import { type Versions, versionsSchema } from "./versions.ts";

/** What a session and the hub say to each other. */

const behavior = z.enum(["allow", "deny"]);
const ids = z.array(z.string());

export const noParams = z.object({});

/** What may change while a session runs. */
const sessionState = z.object({
  /** False until Claude Code has had time to register the channel. */
  ready: z.boolean(),
  /** Its git remotes, as `host/owner/name`. */
  repositories: ids,
  branch: z.string().optional(),
  /** "expected" under the plugin, and "working" once one has been called. */
  hooks: z.enum(["none", "expected", "working"]).default("none"),
  /** Hooks show a turn in progress. */
  busy: z.boolean().default(false),
  /** Hooks may act for it. */
  engaged: z.boolean().default(false),
  /** The latest tool that Claude called, in a turn that events began. */
  tool: z.string().optional(),
  /** The start of that call's main argument, such as its command or path. */
  toolInput: z.string().optional(),
});
export type SessionState = z.output<typeof sessionState>;

const sessionInfo = sessionState.extend({
  id: z.string(),
  name: z.string(),
  pid: z.int().positive(),
  project: z.string(),
  listening: z.boolean(),
  /** Why it is or is not listening, for people. */
  reason: z.string(),
});
export type SessionInfo = z.output<typeof sessionInfo>;

export interface ToolResult {
  text: string;
  failed?: boolean;
  seen?: string[];
  settled?: string[];
}

const promptDetails = z.object({
  /** Its turn began at the terminal, where somebody probably still is. */
  fromTerminal: z.boolean().optional(),
  /** The preview is a plan to approve. */
  isPlan: z.boolean().optional(),
  /** The preview is a question. */
  question: z
    .object({ choices: z.array(z.object({ label: z.string(), detail: z.string() })), multiSelect: z.boolean() })
    .optional(),
});
export type PromptDetails = z.output<typeof promptDetails>;

const turnReport = z.object({
  outcome: z.enum(["finished", "failed", "interrupted", "stopped", "cleared"]),
  /** Claude's last words, or the cause of a failure. */
  words: z.string(),
  fromTerminal: z.boolean(),
  seen: ids,
  probablyJoined: ids,
  /** The events that began the turn, if nothing else joined it. Otherwise empty. */
  soleEvents: ids.optional(),
  reminded: ids,
});
export type TurnReport = z.output<typeof turnReport>;

export interface TurnResult {
  /** Sends Claude back to work. */
  reminder?: { text: string; ids: string[] };
  settled: string[];
}

/** The parameters of what a session may call. */
export const toHub = {
  greet: z.object({ versions: versionsSchema }),
  /** `pushed` are the events that it has passed to Claude and not seen settled. */
  join: z.object({ session: sessionInfo, pushed: ids }),
  update: sessionState,
  /** `key` is the same when a call is repeated after a lost connection, so that it takes effect once. */
  tool: z.object({ key: z.string(), name: z.string(), input: z.unknown() }),
  prompt: z.object({
    key: z.string(),
    request: z.object({ requestId: z.string(), toolName: z.string(), description: z.string(), preview: z.string() }),
    details: promptDetails,
    /** The call's whole input as JSON, if a hook gave it. */
    input: z.string().optional(),
    /** The events that Claude has read in this turn. */
    events: ids.optional(),
  }),
  /** `took` is the hub's verdict, if that is what closed it. The hub may not have heard it confirmed. */
  closePrompt: z.object({ key: z.string(), outcome: z.string(), took: behavior.optional() }),
  receipt: z.object({ ids }),
  turnEnded: turnReport,
};

export type HubApi = {
  greet: Method<typeof toHub.greet, Versions>;
  join: Method<typeof toHub.join, { name: string; settled: string[] }>;
  update: Method<typeof toHub.update, void>;
  tool: Method<typeof toHub.tool, ToolResult>;
  prompt: Method<typeof toHub.prompt, void>;
  closePrompt: Method<typeof toHub.closePrompt, void>;
  /** Whether anyone could answer a question. */
  canAsk: Method<typeof noParams, boolean>;
  receipt: Method<typeof toHub.receipt, void>;
  turnEnded: Method<typeof toHub.turnEnded, TurnResult>;
};

/** How long the hub waits for a session to confirm a verdict. */
export const CONFIRM_VERDICT_MS = 5 * SECOND;

/** The parameters of what the hub may call. */
export const toSession = {
  push: z.object({ events: z.array(z.object({ content: z.string(), meta: z.record(z.string(), z.string()) })) }),
  verdict: z.object({
    requestId: z.string(),
    behavior,
    /** A denial's reason, a question's answer, or a comment on a plan. */
    text: z.string().optional(),
    /** A session that reads the verdict after this time refuses it. */
    expiresAt: z.number().optional(),
  }),
};
export type AnsweredPrompt = z.output<typeof toSession.verdict>;

export type SessionApi = {
  /** Answered once the events are written to Claude Code. */
  push: Method<typeof toSession.push, void>;
  verdict: Method<typeof toSession.verdict, void>;
  /** Ends the turn at its next tool call. False if there is none. */
  halt: Method<typeof noParams, boolean>;
  /** The hub is going down on purpose, and must not be started again unasked. */
  stopping: Method<typeof noParams, void>;
};
