import { latest, type Snapshot, unedited, type Workspace } from "./workspace-table.ts";

/** How a workspace's history changes. None of these loses a snapshot that is not also reachable by `restore`. */

type Histories = Pick<Workspace, "history" | "takenBack">;
export type TakeBack = "undo" | "discard" | "restore";

const MAX_SNAPSHOTS = 200;
const MAX_TAKEN_BACK = 20;

export function withSnapshot({ history }: Histories, snapshot: Snapshot): Snapshot[] {
  const isSameRun = history.length > 1 && snapshot.run !== undefined && latest({ history }).run === snapshot.run;
  const [first = snapshot, ...later] = [...(isSameRun ? history.slice(0, -1) : history), snapshot];
  return [first, ...later.slice(-MAX_SNAPSHOTS)];
}

/** Undefined if there is nothing to take back, or to restore. */
export function takeBack(how: TakeBack, { history, takenBack }: Histories): Histories | undefined {
  const now = latest({ history });
  if (how !== "restore") {
    if (history.length === 1) return undefined;
    const kept = how === "undo" ? history.slice(0, -1) : [unedited(now)];
    return { history: kept, takenBack: [...takenBack, history].slice(-MAX_TAKEN_BACK) };
  }
  const earlier = takenBack.at(-1);
  if (!earlier) return undefined;
  // Edits that were made since stay one undo away.
  const hasNewEdits = now.tree !== now.headTree && !earlier.some(({ tree }) => tree === now.tree);
  const restored = hasNewEdits ? [...history, latest({ history: earlier })] : earlier;
  return { history: restored, takenBack: takenBack.slice(0, -1) };
}
