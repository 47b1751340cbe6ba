import { HOUR } from "../base/units.ts";
import { HTTP } from "./chat-id.ts";
import type { Core } from "./core.ts";
import { keepPeriod } from "./delivery/inbox.ts";
import { pruneFiles } from "./file-folder.ts";

/** Small transactions, so that accepting never waits long. */
const ROWS_AT_ONCE = 500;

/** Removes what is settled and old. Open events and unsent replies stay, with the files and history they may need. */
export async function prune(core: Core): Promise<void> {
  const before = core.now() - keepPeriod(core);
  const oldestOpen = Math.min(
    core.events.oldestOpenChatEvent() ?? Infinity,
    core.outbox.oldestUnsent(HTTP) ?? Infinity,
  );
  // A file is kept a little before the message that carries it is stored.
  const unneededBefore = Math.min(before, oldestOpen - HOUR);
  const removeSome = (): number =>
    core.events.prune(before, ROWS_AT_ONCE) +
    core.outbox.prune(before, ROWS_AT_ONCE, HTTP) +
    core.history.prune(unneededBefore, ROWS_AT_ONCE) +
    core.knownKeys.prune(ROWS_AT_ONCE);
  while ((await core.db.write(removeSome)) > 0);
  await core.db.write(() => {
    core.prompts.prune(before);
    core.audit.prune();
  });
  await pruneFiles(core.home, unneededBefore);
}
