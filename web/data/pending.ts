import { SECOND } from "../../src/base/units.ts";
import type { Typed } from "../../src/sources/web/source.ts";
import { type Draft, draftOf, type MessageRef } from "./drafts.ts";
import { describeFailure } from "./errors.ts";
import { forgetFile, readFile } from "./files.ts";
import { connection, NoAnswer, post, Refused } from "./hub.ts";
import { newId, saved } from "./saved.ts";

/** A message that the hub has not yet taken. Each try has the same id, so the hub stores it once. */
export interface Pending extends Omit<Draft, "editing"> {
  id: string;
  session: string;
  edits?: MessageRef;
  /** Why the hub refused it. It then waits for the owner. */
  refusal?: string;
  /** Why the latest try failed. */
  delay?: string;
}

const RETRY_MS = 2 * SECOND;

export const pending = saved<Pending[]>("pending", []);
let isSending = false;

export function send(message: Omit<Pending, "id">): void {
  pending.update((all) => [...all, { ...message, id: newId() }]);
  void sendPending();
}

/** Not queued, since a Stop that arrived late would end the wrong turn. The hub answers in the conversation. */
export async function sendCommand(session: string, text: string): Promise<void> {
  await post("say", await formOf({ id: newId(), session, text, files: [] }));
}

/** Moves a refused message back to the composer, ahead of whatever has been typed there since. */
export function takeBack({ id, session, text, files, quote, edits }: Pending): void {
  draftOf(session, edits?.id).update((draft) => ({
    ...draft,
    text: [text, draft.text].filter(Boolean).join("\n"),
    files: [...files, ...draft.files],
    quote: draft.quote ?? quote,
  }));
  draftOf(session).update((draft) => ({ ...draft, editing: edits }));
  remove(id);
}

export function startSending(): void {
  connection.listen(sendPending);
  setInterval(sendPending, RETRY_MS);
  void sendPending();
}

function remove(id: string): void {
  pending.update((all) => all.filter((each) => each.id !== id));
}

/** In the order in which they were written. */
async function sendPending(): Promise<void> {
  const next = (): Pending | undefined => pending.value.find(({ refusal }) => !refusal);
  if (isSending || !next()) return;
  isSending = true;
  const sendAll = async (): Promise<void> => {
    for (let message = next(); message && connection.value === "online"; message = next())
      if (!(await trySending(message))) return;
  };
  // Only one tab uploads at a time. A page without TLS has no locks, and relies on the ids alone.
  await (navigator.locks?.request("switchboard pending", { ifAvailable: true }, (lock) => lock && sendAll()) ??
    sendAll());
  isSending = false;
}

/** False if it should be tried again later. */
async function trySending(message: Pending): Promise<boolean> {
  try {
    const bytes = message.files.reduce((sum, { size }) => sum + size, message.text.length);
    await post("say", await formOf(message), bytes);
    remove(message.id);
    message.files.forEach(forgetFile);
    return true;
  } catch (error) {
    const isPassing = error instanceof NoAnswer || (error instanceof Refused && [401, 503].includes(error.status));
    const note = { [isPassing ? "delay" : "refusal"]: describeFailure(error) };
    pending.update((all) => all.map((each) => (each.id === message.id ? { ...each, ...note } : each)));
    return !isPassing;
  }
}

async function formOf({ id, session, text, files, quote, edits }: Pending): Promise<FormData> {
  const about = edits ? { id: edits.id, revision: id } : { id, quote: quote && { id: quote.id } };
  const form = new FormData();
  form.set(
    "message",
    JSON.stringify({ text, session: session || undefined, ...about } satisfies Omit<Typed, "account" | "files">),
  );
  for (const ref of files) {
    const file = await readFile(ref);
    // A file that was picked from disk cannot be read once it has changed there.
    const bytes = await file?.arrayBuffer().catch(() => undefined);
    if (!bytes) throw new Error(`The browser can no longer read ${ref.name}. Attach it again.`);
    form.append("file", new File([bytes], ref.name, { type: ref.type }));
  }
  return form;
}
