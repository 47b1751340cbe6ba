import type { PromptDetails } from "../../link/session-messages.ts";
import type { PermissionRequest } from "../../protocol/permission.ts";
import { type Database, readJson, type Tx } from "../db/index.ts";
import type { OutboxBody } from "../outbox/outbox.ts";
import type { Ruling, Vote } from "./policy.ts";

/** What is shown of a change that is to be published, in place of a call's input. */
export interface Card extends Pick<OutboxBody, "passages" | "files"> {
  change: number;
}

export interface PromptBody extends PromptDetails {
  card?: Card;
  sessionName: string;
  /** As people see it, with secrets masked. Where the real input is known, `preview` is all of it. */
  request: PermissionRequest;
  /** Its id was used before in this session, so Claude Code would drop any remote verdict. */
  repeated?: boolean;
  hosted?: boolean;
  /** A hash of the tool's name and its real input, where that is known. */
  digest?: string;
  /** Why Claude Code asks, as people see it: masked, and each on one short line. */
  reasons?: string[];
  /** Claude Code wants a person to answer each time. */
  asksEachTime?: boolean;
  /** It is a command that would run with the owner's rights, in a project that is otherwise confined. */
  leavesSandbox?: boolean;
  /** Who or what asked for the work, in words. */
  askedBy?: string[];
}

export type Decision = Ruling & { at: number; attempt: number };

/** Whether the session has taken the decision. One that stays unconfirmed has expired. */
export type Delivery = "sending" | "confirmed" | "unconfirmed";

export interface Prompt extends PromptBody {
  id: number;
  key: string;
  /** The session that asked. */
  session: string;
  /** The name of what waits for the answer. */
  recipient: string;
  deadline: number;
  /** What rules match. Null once it has closed. */
  input: string | null;
  decision?: Decision;
  delivery: Delivery | null;
  /** How it closed, in words. Null while it is open. */
  outcome: string | null;
  openedAt: number;
}

type NewRow = Pick<Prompt, "key" | "session" | "input" | "recipient" | "openedAt" | "deadline">;

/** Prompts, and the votes on those that are open. */
export class PromptTable {
  /** Saves a query for each message from an approver, in the usual case that no prompt is open. */
  #isKnownEmpty = false;

  constructor(private readonly db: Database) {}

  insert(tx: Tx, row: NewRow, body: PromptBody): Prompt {
    const { key, session, input, openedAt, recipient, deadline } = row;
    this.#isKnownEmpty = false;
    const sql = `insert into prompts (key, session, code, body, input, opened_at, recipient, deadline)
      values (?, ?, ?, ?, ?, ?, ?, ?)`;
    const values = [key, session, body.request.requestId, JSON.stringify(body), input, openedAt, recipient, deadline];
    const { rowId } = tx.run(sql, ...values);
    return { ...body, ...row, id: rowId, delivery: null, outcome: null };
  }

  setDecision(tx: Tx, id: number, decision: Decision, delivery: Delivery): void {
    tx.run("update prompts set decision = ?, delivery = ? where id = ?", JSON.stringify(decision), delivery, id);
  }

  close(tx: Tx, id: number, outcome: string): void {
    tx.run("update prompts set outcome = ?, input = null where id = ?", outcome, id);
    tx.run("delete from votes where prompt = ?", id);
    tx.onRollback(() => {
      this.#isKnownEmpty = false;
    });
  }

  find(key: string): Prompt | undefined {
    return this.#select("where key = ?", key)[0];
  }

  get(id: number): Prompt | undefined {
    return this.#select("where id = ?", id)[0];
  }

  withCode(code: string): Prompt[] {
    return this.#select("where code = ? order by id", code);
  }

  /** Those that wait for people. One that is being answered automatically does not. */
  open(): Prompt[] {
    return this.unclosed().filter(({ delivery, decision }) => delivery !== "sending" || decision?.basis === "votes");
  }

  /** Whether a turn of this session waits for a person. A card holds up no turn. */
  holdsUp(session: string): boolean {
    return this.open().some((prompt) => prompt.session === session && !prompt.card);
  }

  unclosed(): Prompt[] {
    const prompts = this.#isKnownEmpty ? [] : this.#select("indexed by prompts_open where outcome is null");
    this.#isKnownEmpty = prompts.length === 0;
    return prompts.sort((a, b) => a.id - b.id);
  }

  sending(): Prompt[] {
    return this.#select("indexed by prompts_sending where delivery = 'sending'");
  }

  /** Oldest first. */
  votes(prompt: number): Vote[] {
    const rows = this.db.all<{ vote: string }>("select vote from votes where prompt = ? order by rowid", prompt);
    return rows.flatMap(({ vote }) => readJson<Vote>(vote) ?? []);
  }

  /** It takes the place of the same account's earlier vote. */
  addVote(tx: Tx, prompt: number, vote: Vote): void {
    tx.run("replace into votes values (?, ?, ?)", prompt, vote.account, JSON.stringify(vote));
  }

  removeVote(tx: Tx, prompt: number, { account }: Vote): void {
    tx.run("delete from votes where prompt = ? and account = ?", prompt, account);
  }

  prune(tx: Tx, before: number): void {
    tx.run("delete from prompts where outcome is not null and opened_at < ?", before);
  }

  #select(where: string, ...params: (string | number)[]): Prompt[] {
    type Stored = Omit<Prompt, keyof PromptBody | "decision"> & { body: string; decision: string | null };
    const columns =
      "id, key, session, recipient, deadline, body, input, decision, delivery, outcome, opened_at as openedAt";
    return this.db.all<Stored>(`select ${columns} from prompts ${where}`, ...params).flatMap(({ body, ...row }) => {
      const whole = readJson<PromptBody>(body);
      return whole ? { ...whole, ...row, decision: readJson<Decision>(row.decision) } : [];
    });
  }
}
