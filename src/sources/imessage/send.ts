import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import { MINUTE, SECOND } from "../../base/index.ts";
import { type OutgoingMessage, type SourceContext, SourceError } from "../source.ts";
import type { ChatDb, Row } from "./chat-db.ts";
import { bodyOf, markFileName, markText } from "./content.ts";
import { stage } from "./files.ts";

/** How long Messages has to write a row for a message, and to mark that row as sent. */
const RECORD_MS = 15 * SECOND;
const SEND_MS = 3 * MINUTE;
const LOOK_MS = 100;
const ALLOW_AUTOMATION =
  "In System Settings > Privacy & Security > Automation, let the program that starts the hub control Messages.";
const NO_CONVERSATION = "Messages cannot find that conversation, or an account for it. Open it in Messages.";

/** A person's handle and the service to reach them by, or a group's guid. */
export interface Recipient {
  id: string;
  via: "iMessage" | "SMS" | "group";
  isSelf?: boolean;
}

/** From macOS 26, AppleScript often cannot find a direct chat by its guid, so a person is addressed by their handle. */
function scriptFor({ via }: Recipient, what: string): string {
  const to = via === "group" ? "chat id theId" : `participant theId of (1st account whose service type = ${via})`;
  return `on run {theId, payload}\ntell application "Messages" to send ${what} to ${to}\nend run`;
}

const attemptSchema = z.object({ nonce: z.string(), afterRow: z.number() }).optional().catch(undefined);

/** Messages may change quotes, white space and emoji, so texts are compared without them. */
const lettersOf = (text = ""): string => text.replace(/[^\p{L}\p{N}]/gu, "");

/** The handle or group that a chat's guid names. Its start differs between versions of macOS. */
export const endOf = (guid: string): string => guid.slice(guid.lastIndexOf(";") + 1);

/**
 * Sends through the Messages app, and resolves with the message's guid once the database shows it as sent. AppleScript
 * reports success as soon as Messages has the request.
 */
export async function send(
  db: ChatDb,
  context: SourceContext,
  chat: Recipient,
  message: OutgoingMessage,
): Promise<string | undefined> {
  const { text, file, nonce, signal } = message;
  const mark = createHash("sha256").update(nonce).digest("hex").slice(0, 24);
  const name = file && (chat.isSelf ? markFileName(file.name, mark) : file.name);
  const body = chat.isSelf && !file ? markText(text) : text;
  const letters = lettersOf(body);
  const sentAfter = (rowId: number): Row[] =>
    db.sentAfter(rowId).filter((row) => endOf(row.chat ?? "").toLowerCase() === endOf(chat.id).toLowerCase());

  // An earlier try may have reached Messages before it timed out, or before the hub stopped.
  const earlier = attemptSchema.parse(context.load(`attempt ${chat.id}`));
  const isSame = (row: Row): boolean =>
    name ? row.files.some((each) => each.name === name) : Boolean(bodyOf(row)) && lettersOf(bodyOf(row)) === letters;
  if (earlier?.nonce === nonce && sentAfter(earlier.afterRow).some(isSame))
    return confirm(() => sentAfter(earlier.afterRow).find(isSame), signal);

  const afterRow = db.lastRowId();
  await context.save(`attempt ${chat.id}`, { nonce, afterRow });
  if (file && name)
    await runScript(scriptFor(chat, "(POSIX file payload)"), chat.id, await stage(file.path, mark, name), signal);
  else await runScript(scriptFor(chat, "payload"), chat.id, body, signal);
  if (!db.recordsSends) return undefined;
  // The row may hold only part of the text: a link gets a row of its own, and the self-chat's row is blank.
  return confirm(() => sentAfter(afterRow).find((row) => letters.includes(lettersOf(bodyOf(row)))), signal);
}

/** No failure here is tried again, since Messages may yet send what it has, and each try would leave another copy. */
async function confirm(findRow: () => Row | undefined, signal: AbortSignal): Promise<string> {
  const fail = (failure: string): SourceError =>
    new SourceError(`${failure} Check the conversation in Messages, and that the Mac is signed in.`, "give-up");
  for (const began = performance.now(); ; await delay(LOOK_MS, undefined, { signal })) {
    const row = findRow();
    const waited = performance.now() - began;
    if (row?.error) throw fail(`Messages could not deliver it (error ${row.error}).`);
    if (row?.isSent) return row.guid;
    if (!row && waited > RECORD_MS) throw fail("Messages reported success, but has no record of sending it.");
    if (waited > SEND_MS) throw fail("Messages has not sent it yet, and may still do so.");
  }
}

/** The id and the payload are only ever arguments, and never options. */
function runScript(source: string, id: string, payload: string, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const args = ["-e", source, "--", id, payload.replaceAll("\0", "")];
    execFile("osascript", args, { timeout: MINUTE, signal }, (error, _stdout, stderr) =>
      error ? reject(explain(stderr.trim() || String(error.code ?? error.signal))) : resolve(),
    );
  });
}

function explain(failure: string): Error {
  if (failure.includes("-1743")) return new Error(ALLOW_AUTOMATION);
  if (failure.includes("-1728")) return new SourceError(NO_CONVERSATION, "give-up");
  return new Error(`osascript failed: ${failure}`);
}
