import { randomUUID } from "node:crypto";
import type { Core } from "./core.ts";
import type { NewOutboxRow, OutboxRow, OutboxState } from "./store/outbox.ts";

/** Changes to the outbox that wake whoever sends or streams it. All of them run inside a write. */

export function post(core: Core, row: NewOutboxRow): void {
  core.outbox.insert(row);
  core.db.afterCommit(() => core.signals.emit("outbox", row.chat));
}

/** A word from the hub itself. */
export function notify(core: Core, chat: string, text: string, key: string = randomUUID()): void {
  post(core, { key, chat, kind: "notice", body: { passages: [{ text }] } });
}

export function mark(core: Core, row: OutboxRow, state: OutboxState, error?: string): void {
  core.outbox.setState(row.id, state, error);
  core.db.afterCommit(() => core.signals.emit("outbox", row.chat));
}
