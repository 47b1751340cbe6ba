import { KIB, MIB, maskTokens } from "../../base/index.ts";
import type { SnapshotRepository } from "../../git/snapshots.ts";
import { cutToBytes } from "../../protocol/event.ts";
import { revealExceptEmoji } from "../../protocol/permission.ts";
import { keepBytes } from "../home/file-folder.ts";
import type { HomeParts } from "../home/layer.ts";
import type { OutboxBody } from "../outbox/outbox.ts";
import { summaryOf } from "../runs/change-line.ts";
import type { Change } from "./change-table.ts";

/** It leaves room for the rest of a message on every platform but the strictest, where it makes two. */
const SHOWN_BYTES = 2.5 * KIB;
export const MAX_PATCH_BYTES = 5 * MIB;
/** A longer diff is not even read. */
const MAX_LINES = 200_000;

type Uses = Pick<HomeParts, "home" | "settings">;
export type Diff = Pick<OutboxBody, "passages" | "files">;

/** Undefined if it is too large to show. */
export async function showablePatch(snapshots: SnapshotRepository, change: Change): Promise<string | undefined> {
  const { added, removed } = summaryOf(change);
  const patch = added + removed > MAX_LINES ? undefined : await snapshots.readablePatch(change.base, change.tree);
  return patch !== undefined && patch.length <= MAX_PATCH_BYTES ? patch : undefined;
}

/** A diff for a chat: whole if it is short, and otherwise its start, with all of it as a file. */
export async function diffMessage({ home, settings }: Uses, patch: string | undefined, id: number): Promise<Diff> {
  const elsewhere = `switchboard changes diff ${id}`;
  if (patch === undefined)
    return { passages: [{ text: `The diff is too large for a chat. Read it with: ${elsewhere}` }] };
  const whole = maskTokens(settings.maskOurs(patch));
  // Hashes say nothing to a reader, and a phone has little room.
  const shown = visiblePatch(whole.replace(/^index [\da-f]+\.\.[\da-f]+.*\n/gm, "")).trimEnd();
  if (Buffer.byteLength(shown) <= SHOWN_BYTES) return { passages: [{ code: shown, language: "diff" }] };
  const start = cutToBytes(shown, SHOWN_BYTES).replace(/\n.*$/, "");
  const note = { text: `That is only its start. All of it is in the file, and in: ${elsewhere}` };
  const file = await keepBytes(home, `change-${id}.diff`, Buffer.from(whole));
  return { passages: [{ code: start, language: "diff" }, note], files: [file] };
}

/** With nothing in it that a reader could not see. */
export const visiblePatch = (patch: string): string => revealExceptEmoji(patch.replace(/\r$/gm, "␍"));
