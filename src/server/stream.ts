import type { ServerResponse } from "node:http";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { invalid, KIB, SECOND, SetMap, unavailable } from "../base/index.ts";
import { directChatId, HTTP } from "../hub/access/index.ts";
import type { Tx } from "../hub/db/index.ts";
import type { Hub } from "../hub/hub.ts";
import type { OutboxRow } from "../hub/outbox/outbox.ts";
import { sourceText } from "../text/passage.ts";
import { afterWaitingConnections, writeReply } from "./connections.ts";
import { type Exchange, whileConnected } from "./exchange.ts";
import { authenticate } from "./guard.ts";
import { viewMessage } from "./messages.ts";

const KEEP_ALIVE_MS = 25 * SECOND;
const MAX_STREAMS = 64;
/** Writing one of this length to every stream at once would hold up new connections. */
const LONG_REPLY = 64 * KIB;

const streams = new SetMap<string, ServerResponse>();

/** `GET /events`: a sender's replies and prompts, as server-sent events. */
export async function streamEvents(hub: Hub, exchange: Exchange): Promise<Response> {
  const { incoming, outgoing } = exchange.env;
  const sender = authenticate(hub, incoming);
  const chat = directChatId(HTTP, sender);
  const lastId = exchange.req.header("last-event-id") || undefined;
  if (lastId && !/^\d{1,15}$/.test(lastId))
    throw invalid("Last-Event-ID must be a number from an `id:` line of this stream.");
  if (streams.get(chat).size >= MAX_STREAMS)
    throw unavailable(`You have ${MAX_STREAMS} streams open. Close some, then try again.`);
  const render = exchange.req.query("format") === "json" ? (row: OutboxRow) => asJson(hub, row) : asText;

  const connection = whileConnected(exchange);
  const endIfRemoved = (tx: Tx, removed: string): void => {
    if (removed === chat) tx.afterCommit(() => connection.abort());
  };
  hub.access.onRemoval.add(endIfRemoved);
  const keepAlive = setInterval(() => outgoing.write(":\n\n"), KEEP_ALIVE_MS);
  streams.add(chat, outgoing);
  outgoing.once("close", () => streams.delete(chat, outgoing));
  outgoing.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" });
  try {
    await hub.mailboxes.stream(chat, lastId ? Number(lastId) : undefined, {
      signal: connection.signal,
      begin: (id) => outgoing.write(`: connected as ${sender}\nid: ${id}\n\n`),
      show: async (row) => {
        if (sourceText(row.body.passages).length > LONG_REPLY) await afterWaitingConnections();
        return !connection.signal.aborted && writeReply(outgoing, frame(row, render(row)), connection.signal);
      },
      // A reader that leaves data unread resets the connection, where one that has read everything closes it.
      hasBroken: () => incoming.socket.errored !== null,
    });
  } finally {
    clearInterval(keepAlive);
    hub.access.onRemoval.delete(endIfRemoved);
    outgoing.end();
  }
  return RESPONSE_ALREADY_SENT;
}

function frame({ id, kind }: OutboxRow, data: string): string {
  return `event: ${kind}\ndata: ${data.replace(/\r\n|\r|\n/g, "\ndata: ")}\nid: ${id}\n\n`;
}

function asText(row: OutboxRow): string {
  const { text, session, files = [] } = viewMessage(row);
  return [(row.body.named ? `[${session}] ` : "") + text, ...files.map((path) => `File: ${path}`)].join("\n");
}

function asJson(hub: Hub, row: OutboxRow): string {
  const prompt = row.prompt === null ? undefined : hub.approvals.prompts.table.get(row.prompt);
  if (!prompt) return JSON.stringify({ ...viewMessage(row), event_ids: hub.outbox.eventsAnsweredBy(row.id) });
  const { requestId: request_id, toolName: tool_name, description, preview } = prompt.request;
  const call = { request_id, tool_name, description, preview };
  return JSON.stringify({ ...viewMessage(row), session: prompt.sessionName, ...call });
}
