import { describeDuration } from "../../base/index.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Principal } from "../access/index.ts";
import { Table, type Tx } from "../db/index.ts";
import type { MessageParts } from "../outbox/layer.ts";
import { type Grant, isCurrent, REMEMBER_MS } from "./policy.ts";
import type { Prompt } from "./prompt-table.ts";
import { describeCall } from "./prompt-text.ts";

export interface StoredGrant extends Grant {
  sessionName: string;
  /** The id of the prompt that was answered with "always". */
  requestId: string;
  /** The tool and the start of its input. */
  summary: string;
}

/** Remembered approvals: each allows exact repeats of one call, in one session or conversation. */
export class Grants {
  readonly #table: Table<StoredGrant>;

  constructor(private readonly uses: Pick<MessageParts, "db" | "audit" | "now">) {
    this.#table = new Table(uses.db, "grants");
  }

  add(tx: Tx, prompt: Prompt, account: string): void {
    const { session, digest, sessionName, request } = prompt;
    if (!digest) return;
    const shown = { sessionName, requestId: request.requestId, summary: excerpt(describeCall(prompt), 200) };
    this.#table.insert(tx, { session, digest, account, grantedAt: this.uses.now(), ...shown });
  }

  current(): StoredGrant[] {
    return this.#table.select("order by id").filter((grant) => isCurrent(grant, this.uses.now()));
  }

  matching({ session, digest }: Prompt): StoredGrant[] {
    return digest ? this.#table.select("where session = ? and digest = ?", session, digest) : [];
  }

  describe({ id, sessionName, summary, account, grantedAt }: StoredGrant): string {
    const left = describeDuration(grantedAt + REMEMBER_MS - this.uses.now());
    return `${id}. In ${sessionName}, by ${account}, for another ${left}: ${summary}`;
  }

  /** On someone's request, which the audit log records. Returns how many there were. */
  forget(tx: Tx, by: Principal, isMeant: (grant: StoredGrant) => boolean): number {
    const meant = this.current().filter(isMeant);
    for (const grant of meant) this.uses.audit.add(tx, "access", by, `Forgot approval ${this.describe(grant)}`);
    this.drop(tx, isMeant);
    return meant.length;
  }

  drop(tx: Tx, hasEnded: (grant: StoredGrant) => boolean): void {
    for (const { id } of this.#table.select("").filter(hasEnded)) tx.run("delete from grants where id = ?", id);
  }
}

/** Whether `name` is its number, or the id of the prompt that it came from. No name stands for all of them. */
export function isNamed({ id, requestId }: StoredGrant, name: string | undefined): boolean {
  return name === undefined || [String(id), requestId].includes(name.trim().toLowerCase());
}
