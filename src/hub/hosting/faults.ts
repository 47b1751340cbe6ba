import type { ProcessFailure } from "../../agents/claude/events.ts";
import { MINUTE, SECOND } from "../../base/index.ts";
import { assign, Table, type Tx } from "../db/index.ts";
import type { EventRow } from "../events/index.ts";
import type { WorkspaceFailure } from "../workspaces/start.ts";
import { describeWait } from "./fault-text.ts";
import type { HostingParts } from "./layer.ts";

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
interface Scope {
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

/** A time, or "never" if time alone will not help. */
export type RetryAt = number | "never";

/** Each scope has at most one fault. They are few, and each plan reads them, so they are also kept in memory. */
export class Faults {
  all: readonly Fault[];
  readonly #table: Table<Fault & { code: string }>;

  constructor(private readonly uses: Pick<HostingParts, "db" | "outbox" | "now">) {
    this.#table = new Table<Fault & { code: string }>(uses.db, "faults", { json: ["detail", "told"] });
    this.all = this.#table.select("").filter(({ detail, told }) => detail && told);
  }

  find(project: string, conversation = ""): Fault | undefined {
    return this.all.find((each) => each.project === project && each.conversation === conversation);
  }

  /** By default, each failure in a row triples the pause. Nobody is told twice of one kind of fault. */
  raise(tx: Tx, scope: Scope, detail: FaultDetail, when?: RetryAt): Fault {
    const before = this.find(scope.project, scope.conversation);
    const raisedAt = this.uses.now();
    const failures = (before?.failures ?? 0) + 1;
    const pause = Math.min(MAX_PAUSE_MS, FIRST_PAUSE_MS * 3 ** (failures - 1));
    const retryAt = when === "never" ? undefined : (when ?? raisedAt + pause);
    const told = before && kindOf(before.detail) === kindOf(detail) ? before.told : [];
    return this.#save(tx, { ...scope, detail, failures, raisedAt, retryAt, told });
  }

  /** Tells the chats of these events why they wait, unless they have been told. */
  tell(tx: Tx, fault: Fault, events: readonly EventRow[]): void {
    const stored = this.find(fault.project, fault.conversation);
    if (!stored) return;
    const untold = new Set(events.flatMap(({ chat }) => (chat && !stored.told.includes(chat) ? chat : [])));
    if (untold.size > 0) this.#save(tx, { ...stored, told: [...stored.told, ...untold] });
    const text = `${describeWait(fault.project, { wait: "fault", fault })} Your message is kept.`;
    for (const chat of untold) this.uses.outbox.notify(tx, chat, text);
  }

  /** Ends every pause, for when the owner has done something that may be the cure. */
  retryNow(tx: Tx): void {
    for (const fault of this.all)
      if (fault.retryAt !== undefined) this.#save(tx, { ...fault, retryAt: fault.raisedAt });
  }

  clear(tx: Tx, isOver: (fault: Fault) => boolean): void {
    for (const fault of this.all.filter(isOver)) {
      tx.run("delete from faults where project = ? and conversation = ?", fault.project, fault.conversation);
      assign<Faults, "all">(tx, this, "all", this.#allBut(fault));
    }
  }

  #save(tx: Tx, fault: Fault): Fault {
    this.#table.insert(tx, { ...fault, code: fault.detail.code });
    assign<Faults, "all">(tx, this, "all", [...this.#allBut(fault), fault]);
    return fault;
  }

  #allBut({ project, conversation }: Scope): Fault[] {
    return this.all.filter((each) => each.project !== project || each.conversation !== conversation);
  }
}

const kindOf = (detail: FaultDetail): string => (detail.code === "service" ? detail.failure : detail.code);
