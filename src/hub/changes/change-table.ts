import type { CiState } from "../../forges/forge.ts";
import type { ChangedFile } from "../../git/snapshots.ts";
import { isWithin } from "../access/index.ts";
import { type Database, Table, type Tx } from "../db/index.ts";
import type { ForgeRepository } from "../sources/forges.ts";
import type { CheckResult } from "../workspaces/workspace-table.ts";

/** A change in one of these has left the hub. */
const PUBLISHED_STATES = ["published", "merged", "closed"] as const;
export const CHANGE_STATES = ["open", "proposed", "publishing", ...PUBLISHED_STATES, "applied", "discarded"] as const;
export type ChangeState = (typeof CHANGE_STATES)[number];

export interface Destination {
  /** The repository, as `host/owner/name` or a folder. */
  where: string;
  forge?: ForgeRepository;
  branch: string;
  isNew?: boolean;
  /** For a new branch: the one that it is meant for. */
  base?: string;
  pullRequest?: number;
  url?: string;
}

/** A change as it was last put forward for publishing, and what has become of that. */
export interface Proposal {
  /** That of its prompt. */
  key: string;
  title: string;
  body: string;
  destination: Destination;
  check?: CheckResult;
  pointedOut: string[];
  /** Those that hear what becomes of it, besides the approvers. */
  chats: string[];
  /** How many pushes in a row this makes with no word from a person. */
  unattended: number;
  approvedAt?: number;
  ci?: CiState;
  /** What stands in its way, as people were told. */
  trouble?: string;
}

export const isPublished = ({ state }: Change): boolean => PUBLISHED_STATES.some((each) => each === state);

export const pullKey = (repositoryKey: string, number: number): string => `${repositoryKey}#${number}`;

/** What one conversation has made: its latest snapshot against where it began. */
export interface Change {
  id: number;
  conversation: string;
  project: string;
  state: ChangeState;
  /** The commit that it began at, and the tree that it has come to. */
  base: string;
  tree: string;
  files: ChangedFile[];
  /** The tree that was last put in the owner's folder. */
  appliedTree?: string;
  updatedAt: number;
  proposal?: Proposal;
  /** The one commit that it leaves as, and the `pullKey` of where that has gone. */
  commitId?: string;
  pull?: string;
  /** When the next step of publishing or following it is due. */
  dueAt?: number;
}

export class ChangeTable extends Table<Change> {
  constructor(db: Database) {
    super(db, "changes", { json: ["files", "proposal"] });
  }

  /** The latest, which is the only one that can still grow. */
  of(conversation: string): Change | undefined {
    return this.select("where conversation = ? order by id desc limit 1", conversation)[0];
  }

  pushedAs(commit: string): Change | undefined {
    return this.select("where commit_id = ? and state in ('publishing', 'published', 'merged', 'closed')", commit)[0];
  }

  latestOn(pull: string): Change | undefined {
    return this.select("where pull = ? order by id desc limit 1", pull)[0];
  }

  /** Does nothing to a change whose following has ended since the caller read it. */
  reschedule(tx: Tx, id: number, dueAt: number): void {
    this.update(tx, { dueAt }, "where id = ? and due_at is not null", id);
  }

  /** The chat and its threads no longer hear what becomes of any change. */
  stopTelling(tx: Tx, chat: string): void {
    for (const { id, proposal } of this.select("where instr(proposal, ?)", chat)) {
      const chats = proposal?.chats.filter((each) => !isWithin(each, chat));
      if (proposal && chats) this.change(tx, id, { proposal: { ...proposal, chats } });
    }
  }

  deleteOf(tx: Tx, conversation: string): void {
    tx.run("delete from changes where conversation = ?", conversation);
  }
}
