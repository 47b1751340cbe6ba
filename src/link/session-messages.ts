import * as z from "zod";
import type { Method } from "./peer.ts";
import { type Versions, versionsSchema } from "./versions.ts";

/** What a session and the hub say to each other. */

export const greetParams = z.object({ versions: versionsSchema });

export const sessionInfo = z.object({
  id: z.string(),
  name: z.string(),
  pid: z.int().positive(),
  project: z.string(),
  listening: z.boolean(),
  /** Why it is or is not listening, for people. */
  reason: z.string(),
  /** False until Claude Code has had time to register the channel. */
  ready: z.boolean(),
  /** Its git remotes, as `host/owner/name`. */
  repositories: z.array(z.string()),
  branch: z.string().optional(),
});
export type SessionInfo = z.output<typeof sessionInfo>;

export const joinParams = z.object({
  session: sessionInfo,
  /** Events that it has passed to Claude and not seen settled. */
  pushed: z.array(z.string()),
});

export const updateParams = sessionInfo.pick({ ready: true, repositories: true, branch: true });

/** `key` is the same when a call is repeated after a lost connection, so that it takes effect once. */
export const toolParams = z.object({ key: z.string(), name: z.string(), input: z.unknown() });

export const promptParams = z.object({
  key: z.string(),
  request: z.object({ requestId: z.string(), toolName: z.string(), description: z.string(), preview: z.string() }),
});

export interface ToolResult {
  text: string;
  failed?: boolean;
  settled?: string[];
}

export type GreetApi = { greet: Method<typeof greetParams, Versions> };

export type HubApi = GreetApi & {
  join: Method<typeof joinParams, { name: string; settled: string[] }>;
  update: Method<typeof updateParams, void>;
  tool: Method<typeof toolParams, ToolResult>;
  prompt: Method<typeof promptParams, void>;
};

export const noParams = z.object({});
export const pushParams = z.object({
  events: z.array(z.object({ content: z.string(), meta: z.record(z.string(), z.string()) })),
});
export const verdictParams = z.object({ requestId: z.string(), behavior: z.enum(["allow", "deny"]) });

export type SessionApi = {
  /** Answered once the events are written to Claude Code. */
  push: Method<typeof pushParams, void>;
  verdict: Method<typeof verdictParams, void>;
  /** The hub is going down on purpose, and must not be started again unasked. */
  stopping: Method<typeof noParams, void>;
};
