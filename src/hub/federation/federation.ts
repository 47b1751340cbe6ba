import { withDeadline } from "../../base/index.ts";
import type { Federation } from "../../sources/federation.ts";
import { edgeSide } from "./edge.ts";
import { type WorkerUses, workerSide } from "./worker.ts";

/** All that a source which joins hubs may ask of this one. */
export function federationFor(uses: WorkerUses, source: string): Federation {
  return {
    ...edgeSide(uses, source),
    ...workerSide(uses, source),
    // Escapes can double a body's size on its way into an envelope.
    maxBytes: () => 2 * uses.settings.config.limits.uploadBytes,
    changed: (ms) => withDeadline(ms, (signal) => uses.db.commits.next("", signal)).catch(() => {}),
  };
}
