import type { Core } from "./core.ts";
import { keepPeriod } from "./delivery/inbox.ts";
import { pruneFiles } from "./file-folder.ts";

/** Small transactions, so that accepting never waits long. */
const ROWS_AT_ONCE = 500;

/** Removes what is settled and old. Open events stay, however old, and so do the files that they may point to. */
export async function prune(core: Core): Promise<void> {
  const before = core.now() - keepPeriod(core);
  const removeSome = (): number =>
    core.events.prune(before, ROWS_AT_ONCE) +
    core.outbox.prune(before, ROWS_AT_ONCE) +
    core.history.prune(before, ROWS_AT_ONCE) +
    core.knownKeys.prune(ROWS_AT_ONCE);
  while ((await core.db.write(removeSome)) > 0);
  await core.db.write(() => {
    core.prompts.prune(before);
    core.audit.prune();
  });
  await pruneFiles(core.home, Math.min(before, core.events.oldestOpenChatEvent() ?? before));
}
