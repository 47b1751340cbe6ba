import { HOUR, MIB } from "../../base/units.ts";
import type { Tx } from "../db/transaction.ts";
import { EVENT_STATES, isOpen } from "../events/event.ts";
import type { Lifecycle } from "../events/lifecycle.ts";
import { pruneFiles } from "../home/file-folder.ts";
import type { MessageParts } from "../outbox/layer.ts";

/** Small transactions, so that accepting never waits long. */
const ROWS_AT_ONCE = 500;
const BYTES_AT_ONCE = 8 * MIB;

interface Uses
  extends Pick<MessageParts, "db" | "home" | "settings" | "lifecycle" | "outbox" | "history" | "knownKeys" | "now"> {
  /** Small tables, each of which removes what is older than `before` in one go. */
  others: { prune(tx: Tx, before: number): void }[];
}

/** Removes what is settled and old. Open events and unsent replies stay, with the files and history they may need. */
export async function prune({
  db,
  home,
  settings,
  lifecycle,
  outbox,
  history,
  knownKeys,
  others,
  now,
}: Uses): Promise<void> {
  const before = now() - settings.keepMs;
  const oldestOpen = Math.min(lifecycle.events.oldestOpenChatEvent() ?? Infinity, outbox.oldestUnsent() ?? Infinity);
  // A file is kept a little before the message that carries it is stored.
  const unneededBefore = Math.min(before, oldestOpen - HOUR);
  const removeSome = (tx: Tx): number =>
    pruneEvents(tx, lifecycle, before) +
    outbox.prune(tx, before, ROWS_AT_ONCE) +
    history.prune(tx, unneededBefore, ROWS_AT_ONCE) +
    knownKeys.prune(tx, ROWS_AT_ONCE);
  while ((await db.write(removeSome)) > 0);
  await db.write((tx) => {
    for (const table of others) table.prune(tx, before);
  });
  await pruneFiles(home, unneededBefore);
  await db.shrink();
}

function pruneEvents(tx: Tx, lifecycle: Lifecycle, before: number): number {
  const settled = EVENT_STATES.filter((state) => !isOpen({ state }));
  const old = settled.flatMap((state) => lifecycle.events.longestIn(state, before - 1, ROWS_AT_ONCE));
  let bytes = 0;
  const last = old.findIndex(({ size }) => {
    bytes += size;
    return bytes > BYTES_AT_ONCE;
  });
  const some = last < 0 ? old : old.slice(0, last + 1);
  lifecycle.delete(tx, some);
  return some.length;
}
