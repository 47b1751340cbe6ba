import { type Database, Table, type Tx } from "../db/index.ts";

/** A state of a conversation's files: the commit that they are based on, and what they are. */
export interface Snapshot {
  head: string;
  headTree: string;
  tree: string;
  /** The run that made it. Each run keeps only its last. */
  run?: number;
}

export type CheckResult = { command: string; result: "passed" | "failed" | "unseen" };

export interface Workspace {
  conversation: string;
  /** The project's name and folder, and the root of the owner's repository. */
  project: string;
  folder: string;
  repository: string;
  /** Whether its files are on disk. In the two states between, whatever is there is not to be believed. */
  state: "absent" | "preparing" | "ready" | "removing";
  /** The remote and the ref or lone commit that it follows, and the branch that Claude is told. No ref means the default branch. */
  remote: string;
  ref?: string;
  branch?: string;
  pullRequest?: number;
  /** Oldest first. The first has no edits, and the last is what the files are now. */
  history: Snapshot[];
  /** The histories that undo and discard have replaced, latest last. */
  takenBack: Snapshot[][];
  /** The paths, from the root, that were copied in and are never part of a change. */
  copied: string[];
  /** What the project's check last said, and of which files. */
  checked?: CheckResult & { tree: string };
  /** What Claude has yet to be told. */
  notes: string[];
  bytes: number;
  usedAt: number;
}

export function latest({ history }: Pick<Workspace, "history">): Snapshot {
  const snapshot = history.at(-1);
  if (!snapshot) throw new Error("A workspace's history is damaged in the database.");
  return snapshot;
}

export function unedited({ head, headTree }: Pick<Snapshot, "head" | "headTree">): Snapshot {
  return { head, headTree, tree: headTree };
}

/** What the project's check, if it has one, was seen to say of exactly these files. */
export function checkOf(
  command: string | undefined,
  row: Workspace | undefined,
  tree: string,
): CheckResult | undefined {
  const seen = row?.checked?.tree === tree && row.checked.command === command ? row.checked : undefined;
  return command ? { command, result: seen?.result ?? "unseen" } : undefined;
}

export class WorkspaceTable extends Table<Workspace> {
  constructor(db: Database) {
    super(db, "workspaces", { json: ["history", "takenBack", "copied", "checked", "notes"] });
  }

  /** How many of a project's workspaces are on disk, and what they take. */
  usage(folder: string): { n: number; bytes: number } {
    const sql = "select count(*) as n, total(bytes) as bytes from workspaces where state = 'ready' and folder = ?";
    const { n = 0, bytes = 0 } = this.db.get<{ n: number; bytes: number }>(sql, folder) ?? {};
    return { n, bytes };
  }

  /** Claude is told this before its next message. */
  addNote(tx: Tx, conversation: string, note: string): void {
    const notes = this.get(conversation)?.notes.filter((each) => each !== note);
    if (notes) this.change(tx, conversation, { notes: [...notes, note].slice(-10) });
  }

  removeNotes(tx: Tx, conversation: string, told: readonly string[]): void {
    const notes = this.get(conversation)?.notes;
    if (notes) this.change(tx, conversation, { notes: notes.filter((note) => !told.includes(note)) });
  }

  delete(tx: Tx, conversation: string): void {
    tx.run("delete from workspaces where conversation = ?", conversation);
  }
}
