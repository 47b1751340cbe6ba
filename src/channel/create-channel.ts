import { cleanEvent } from "../protocol/event.ts";
import { type PermissionRequest, parseVerdict } from "../protocol/permission.ts";
import { MAX_INSTRUCTIONS } from "../protocol/wire.ts";
import { Connection } from "./connection.ts";
import type { Streams } from "./json-rpc.ts";
import type { Tool } from "./tool.ts";

/** How a channel shows permission prompts, and who may answer them. */
export interface Relay {
  /** Whether this authenticated sender may approve tool calls. Check the person, never the room. */
  isApprover(sender: string): boolean;
  /** Show the request, with its id and preview, to approvers only. */
  onRequest(request: PermissionRequest): void | Promise<void>;
}

/** What `createChannel` takes. */
export interface ChannelOptions {
  /** The name that the server gives in its handshake. */
  name: string;
  /** Default: "0.0.0". */
  version?: string;
  /** Tells Claude what arrives and how to answer. At most 2,048 characters. */
  instructions: string;
  /** Tools make the channel two-way. */
  tools?: Record<string, Tool>;
  /** Lets approvers answer permission prompts. */
  relay?: Relay;
  /**
   * Serves on these streams, and leaves the process alone: it handles no signal, and never exits.
   * Default: stdin and stdout, and the process exits when Claude Code goes.
   */
  streams?: Streams;
  /** Runs once, when the channel closes. With no `streams`, the process exits at most 300 ms later. */
  onClose?(): void | Promise<void>;
}

/** What became of a message given to `answer`. Only for `chat` should you go on to `push` it. */
export type Answer = "chat" | "allow-sent" | "deny-sent" | "not-approver" | "closed" | "answer-at-terminal";

/** A channel server, as `createChannel` makes it. */
export interface Channel {
  /** Starts to serve. On stdout nothing else may be written, so from then on log to stderr only. */
  start(): Promise<void>;
  /**
   * Sends an event to Claude, cleaned and in order. Resolves once it is written, which waits until Claude Code is
   * ready and reading. Claude Code does not confirm events. Rejects if the channel closes first.
   */
  push(content: string, meta?: Record<string, unknown>): Promise<void>;
  /** Sends the verdict in `text`, such as `yes abcde`, if it is one and `sender` may give it. */
  answer(sender: string, text: string): Promise<Answer>;
  /** Stops serving, cancels running tools and runs `onClose`. Given `streams` stay open; with none, the process exits. */
  close(): Promise<void>;
}

/**
 * Makes a standalone channel server. It needs no hub and stores nothing.
 *
 * @example
 * const channel = createChannel({ name: "alerts", instructions: "Alerts arrive as <channel> tags." });
 * await channel.start();
 * await channel.push("The disk is full.", { host: "db1" });
 */
export function createChannel(options: ChannelOptions): Channel {
  const { name, version = "0.0.0", instructions, tools = {}, relay, streams, onClose } = options;
  const descriptions = Object.entries(tools).map(([key, tool]) => [`description of ${key}`, tool.description] as const);
  for (const [what, text] of [["instructions", instructions] as const, ...descriptions]) {
    const why = `Claude Code cuts at ${MAX_INSTRUCTIONS} characters, not ${text.length}.`;
    if (text.length > MAX_INSTRUCTIONS) throw new RangeError(`Shorten the ${what}: ${why}`);
  }
  if (relay && typeof relay.isApprover !== "function") {
    throw new TypeError("relay needs isApprover(sender). Without it, anyone who can chat could approve tool calls.");
  }

  const requests = new Map<string, "open" | "closed" | "answer-at-terminal">();
  const relayRequest: Relay["onRequest"] = (request) => {
    // Claude Code drops every remote verdict for an id that it has used twice.
    requests.set(request.requestId, requests.has(request.requestId) ? "answer-at-terminal" : "open");
    return relay?.onRequest(request);
  };
  const onPermissionRequest = relay && relayRequest;
  const connection = new Connection({ name, version, instructions, tools, streams, onClose, onPermissionRequest });

  return {
    start: () => connection.start(),
    close: () => connection.close(),
    push: (content, meta = {}) => connection.push([cleanEvent(content, meta)]),
    async answer(sender, text) {
      const verdict = parseVerdict(text);
      const state = verdict && requests.get(verdict.requestId);
      if (!verdict || !state) return "chat";
      // Strictly true: the promise that an async check returns would otherwise admit everyone.
      if (relay?.isApprover(sender) !== true) return "not-approver";
      if (state !== "open") return state;
      requests.set(verdict.requestId, "closed");
      await connection.sendVerdict(verdict);
      return `${verdict.behavior}-sent`;
    },
  };
}
