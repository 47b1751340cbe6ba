import { basename } from "node:path";
import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { decodeText, invalid, notFound, SECOND } from "../base/index.ts";
import { directChatId, HTTP } from "../hub/access/index.ts";
import type { Answer } from "../hub/chat/commands.ts";
import { unpackAddress } from "../hub/events/index.ts";
import type { Hub } from "../hub/hub.ts";
import type { OutboxRow } from "../hub/outbox/outbox.ts";
import { sourceText } from "../text/passage.ts";
import { readBody } from "./body.ts";
import { afterWaitingConnections, writeReply } from "./connections.ts";
import { type Exchange, whileConnected } from "./exchange.ts";
import { authenticate, refuseWithinLimit } from "./guard.ts";
import { readQuery } from "./query.ts";

interface MessageView {
  text: string;
  at: string;
  session?: string;
  /** Paths on this server. */
  files?: string[];
}

export function viewMessage({ body, createdAt }: Pick<OutboxRow, "body" | "createdAt">): MessageView {
  const files = body.files?.map(({ path }) => `/files/${encodeURIComponent(basename(path))}`);
  return {
    text: sourceText(body.passages),
    at: new Date(createdAt).toJSON(),
    session: body.from?.name,
    files: files?.length ? files : undefined,
  };
}

/** Stores a posted message, and resolves with what to tell its sender. */
export async function postMessage(hub: Hub, env: HttpBindings, path: string): Promise<object> {
  const { incoming } = env;
  authenticate(hub, incoming);
  const { to, wait, meta } = readQuery(incoming.url ?? "");
  const body = await readBody(incoming, hub.settings.config.limits.messageBytes, "messageBytes");
  const text = decodeText(body, "The body");
  if (!text.trim()) throw invalid('The body is empty. Put the message there, as in: curl -d "build failed" ...');

  // Again, since the token may have been removed, or given to another name, while a slow body came in.
  const sender = authenticate(hub, incoming);
  const account = hub.access.find(HTTP, sender);
  const chat = directChatId(HTTP, sender);
  const admitted = { speaker: { source: HTTP, id: sender }, chat, text, to };
  const answer = hub.intake.intercept(admitted);
  if (answer) return { state: "answered", ...(await viewAnswer(hub, chat, await answer)) };

  const key = incoming.headers["idempotency-key"];
  const { id = "", duplicate } = await hub.db
    .write((tx) =>
      hub.intake.store(tx, admitted, {
        meta: Object.assign(meta, { path, method: "POST" }),
        keys: key ? [{ key: `${sender} ${key}` }] : [],
      }),
    )
    .catch((error: unknown) => refuseWithinLimit(account, error));

  const reply = wait ? await awaitReply(hub, env, chat, id, wait) : undefined;
  const { state = "done", address = "" } = hub.lifecycle.events.find(id) ?? {};
  const note = state === "queued" ? hub.dispatcher.explain(unpackAddress(address), HTTP) : undefined;
  return { id, state, duplicate, note, reply: reply?.text, files: reply?.files };
}

/** A file can be fetched only by someone whose mailbox holds it. */
async function viewAnswer({ db, outbox }: Hub, chat: string, body: Answer): Promise<object> {
  if (typeof body === "string") return { reply: body };
  if (body.files) await db.write((tx) => outbox.post(tx, { chat, kind: "notice", body }));
  const { text: reply, files } = viewMessage({ body, createdAt: 0 });
  return { reply, files };
}

/** `GET /events/ID`. Its replies are loaded and written one at a time, as there may be many large ones. */
export async function getEventState(hub: Hub, exchange: Exchange): Promise<Response> {
  const chat = directChatId(HTTP, authenticate(hub, exchange.env.incoming));
  const event = hub.lifecycle.events.find(exchange.req.param("id") ?? "");
  if (event?.chat !== chat || hub.formerHolders.sent(event))
    throw notFound("You sent no event with that id. Use the id from the answer to your POST.");
  const { outgoing } = exchange.env;
  const { signal } = whileConnected(exchange);
  const head = JSON.stringify({ id: event.id, state: event.state, reason: event.reason ?? undefined });
  outgoing.writeHead(200, { "content-type": "application/json" }).write(`${head.slice(0, -1)},"replies":[`);
  for (let afterId = 0; !signal.aborted; ) {
    await afterWaitingConnections();
    if (signal.aborted) break;
    const [reply] = hub.outbox.answering(event.id, 1, afterId);
    if (!reply || !(await writeReply(outgoing, (afterId ? "," : "") + JSON.stringify(viewMessage(reply)), signal)))
      break;
    afterId = reply.id;
  }
  outgoing.end("]}\n");
  return RESPONSE_ALREADY_SENT;
}

async function awaitReply(
  hub: Hub,
  env: HttpBindings,
  chat: string,
  id: string,
  seconds: number,
): Promise<MessageView | undefined> {
  const waiting = whileConnected({ env });
  const timer = setTimeout(() => waiting.abort(), seconds * SECOND);
  await hub.mailboxes.awaitSettled(chat, id, waiting.signal);
  clearTimeout(timer);
  const event = hub.lifecycle.events.find(id);
  const isTheirs = event && hub.access.admitsChat(chat) && !hub.formerHolders.sent(event);
  const replies = isTheirs ? hub.outbox.answering(id, 1) : [];
  if (!waiting.signal.aborted) hub.mailboxes.markRead(replies);
  return replies.map(viewMessage)[0];
}
