import { SECOND } from "../../base/index.ts";

/** A storm becomes a digest once it has paused for this long, so that the digest's counts are the whole storm's. */
const STORM_PAUSE_MS = 2 * SECOND;
/** One that never pauses does so after this long. */
const STORM_MAX_MS = 30 * SECOND;
/** A project works through a backlog that came more slowly than this, up to so many windows of it. */
const STORM_GAP_MS = 15 * SECOND;
const MAX_BACKLOG_WINDOWS = 5;

/** The waiting events of one source of webhooks, for one taker. */
interface Burst {
  waiting: number;
  /** `delivery.window`. 0: no limit. */
  window: number;
  batchSeconds?: number;
  /** Its taker is a hosted project, whose backlog gets in no person's way. */
  isForProject: boolean;
  /** How long ago the oldest and the newest of them were queued. */
  oldestMs: number;
  newestMs: number;
}

/** Whether to push them one by one, to push one digest of them now, or to let more gather first. */
export function paceBurst(burst: Burst): "each" | "batch" | "storm" | "gather" {
  const { waiting, window, batchSeconds = 0, isForProject, oldestMs, newestMs } = burst;
  // An age is negative when the clock has been set back. That must not hold anything up.
  const hasPassed = (ms: number, limit: number): boolean => ms >= limit || ms < 0;
  if (batchSeconds > 0) return !hasPassed(oldestMs, batchSeconds * SECOND) ? "gather" : waiting > 1 ? "batch" : "each";
  if (window === 0 || waiting <= window) return "each";
  const cameSlowly = (oldestMs - newestMs) / waiting >= STORM_GAP_MS;
  if (isForProject && cameSlowly && waiting <= MAX_BACKLOG_WINDOWS * window) return "each";
  return hasPassed(newestMs, STORM_PAUSE_MS) || hasPassed(oldestMs, STORM_MAX_MS) ? "storm" : "gather";
}
