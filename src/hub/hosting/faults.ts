import type { ProcessFailure } from "../../agents/claude/events.ts";
import { type Clock, MINUTE, SECOND } from "../../base/units.ts";
import type { Database } from "../db/database.ts";
import { Table } from "../db/table.ts";
import { assign, type Tx } from "../db/transaction.ts";
import type { WorkspaceFailure } from "../workspaces/start.ts";

const FIRST_PAUSE_MS = 2 * SECOND;
const MAX_PAUSE_MS = 10 * MINUTE;

export type FaultDetail =
  | ProcessFailure
  | WorkspaceFailure
  /** The model's service, the account or the model, by Claude Code's name for the failure. */
  | { code: "service"; failure: string }
  | { code: "usage-limit"; endsAt: number }
  | { code: "folder-gone"; folder: string }
  /** Its folder or its `confine` setting holds this path, which would let Claude into the hub's own files. */
  | { code: "opens-hub"; path: string }
  | { code: "budget"; dailyUsd: number; isForHub?: boolean }
  /** A turn ran past `turnMinutes`. Its events, up to `throughSeq`, wait for another limit or a newer event. */
  | { code: "overran"; minutes: number; throughSeq: number };

/** A project, or one conversation in it. */
export interface Scope {
  project: string;
  /** "" for the whole project. */
  conversation: string;
}

/** A condition that keeps work from going on. `fault-text.ts` words it. */
export interface Fault extends Scope {
  detail: FaultDetail;
  /** How many attempts in a row have met it. */
  failures: number;
  raisedAt: number;
  /** When to try again. Left out if time alone will not help. */
  retryAt?: number;
  /** The chats that have been told. */
  told: string[];
}

/** Each scope has at most one fault. They are few, and each plan reads them, so they are also kept in memory. */
export class Faults {
  all: readonly Fault[];
  readonly #table: Table<Fault & { code: string }>;

  constructor(
    db: Database,
    private readonly now: Clock,
  ) {
    this.#table = new Table<Fault & { code: string }>(db, "faults", {
      plain: ["project", "conversation", "code", "failures", "raisedAt", "retryAt"],
      json: ["detail", "told"],
    });
    this.all = this.#table.select("").filter(({ detail, told }) => detail && told);
  }

  find({ project, conversation }: Scope): Fault | undefined {
    return this.all.find((each) => each.project === project && each.conversation === conversation);
  }

  /** By default, each failure in a row triples the pause. Nobody is told twice of one kind of fault. */
  raise(tx: Tx, scope: Scope, detail: FaultDetail, retryAt?: number | "never"): Fault {
    const [before, raisedAt] = [this.find(scope), this.now()];
    const failures = (before?.failures ?? 0) + 1;
    const pause = Math.min(MAX_PAUSE_MS, FIRST_PAUSE_MS * 3 ** (failures - 1));
    const told = before && kindOf(before.detail) === kindOf(detail) ? before.told : [];
    return this.#save(tx, {
      ...scope,
      detail,
      failures,
      raisedAt,
      retryAt: retryAt === "never" ? undefined : (retryAt ?? raisedAt + pause),
      told,
    });
  }

  /** Records that these chats are being told of it. Returns those that had not been. */
  markTold(tx: Tx, scope: Scope, chats: readonly string[]): string[] {
    const fault = this.find(scope);
    const untold = [...new Set(chats)].filter((chat) => fault && !fault.told.includes(chat));
    if (fault && untold.length > 0) this.#save(tx, { ...fault, told: [...fault.told, ...untold] });
    return untold;
  }

  /** Ends every pause, for when the owner has done something that may be the cure. */
  retryNow(tx: Tx): void {
    for (const fault of this.all)
      if (fault.retryAt !== undefined) this.#save(tx, { ...fault, retryAt: fault.raisedAt });
  }

  clear(tx: Tx, scope: Scope): void {
    const fault = this.find(scope);
    if (!fault) return;
    tx.run("delete from faults where project = ? and conversation = ?", fault.project, fault.conversation);
    const rest = this.all.filter((each) => each !== fault);
    assign<Faults, "all">(tx, this, "all", rest);
  }

  #save(tx: Tx, fault: Fault): Fault {
    this.#table.insert(tx, { ...fault, code: fault.detail.code });
    const before = this.find(fault);
    assign<Faults, "all">(tx, this, "all", [...this.all.filter((each) => each !== before), fault]);
    return fault;
  }
}

function kindOf(detail: FaultDetail): string {
  return detail.code === "service" ? detail.failure : detail.code;
}
