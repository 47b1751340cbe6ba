import type { ToolCall, ToolResult } from "../../agents/claude/events.ts";
import { KIB, type Mask } from "../../base/index.ts";
import { excerpt } from "../../protocol/event.ts";
import { type Database, Table, type Tx } from "../db/index.ts";

/** A long run keeps its first steps and its latest. */
const FIRST_STEPS = 100;
const LATEST_STEPS = 200;
const TEXT_BYTES = 200;

/** One tool call of a run, in short and with secrets masked. */
export interface Step {
  run: number;
  /** Counts from 1, so a gap shows what was left out. */
  n: number;
  /** Claude Code's ids for the call, and for that of the subagent which made it. */
  call: string;
  parent?: string;
  tool: string;
  input: string;
  startedAt: number;
  endedAt?: number;
  result?: string;
  isError: boolean;
  approvedBy?: string;
}

export class Steps extends Table<Step> {
  constructor(
    db: Database,
    private readonly mask: Mask,
  ) {
    super(db, "steps", { json: ["input", "result", "approvedBy"], flag: ["isError"] });
  }

  of(run: number): Step[] {
    return this.select("where run = ? order by n", run);
  }

  begin(tx: Tx, run: number, { id: call, parent, tool, input }: ToolCall): void {
    const n = (this.db.value<number>("select max(n) from steps where run = ?", run) ?? 0) + 1;
    const short = { tool: excerpt(tool, 100), input: this.describe(input) };
    this.insert(tx, { run, n, call, parent, ...short, startedAt: tx.now() });
    if (n > FIRST_STEPS + LATEST_STEPS) tx.run("delete from steps where run = ? and n = ?", run, n - LATEST_STEPS);
  }

  end(tx: Tx, run: number, { id, result, isError }: ToolResult, approvedBy?: string): void {
    // A command's last lines say how it went.
    const lastLines = (): string => excerpt(this.mask(result.slice(-8 * KIB)).slice(-TEXT_BYTES), 2 * TEXT_BYTES);
    const tail = result.length > 2 * TEXT_BYTES ? ` ${lastLines()}` : "";
    const short = excerpt(this.mask(result.slice(0, 8 * KIB)), tail ? TEXT_BYTES : 2 * TEXT_BYTES) + tail;
    const ended = { isError, approvedBy, result: short, endedAt: tx.now() };
    this.update(tx, ended, "where run = ? and call = ?", run, id);
  }

  /** It is masked before it is cut, since half a secret would not be recognized. */
  describe(input: Record<string, unknown>): string {
    const main = input.command ?? input.file_path ?? input.url ?? input.pattern ?? input.description;
    return excerpt(this.mask((typeof main === "string" ? main : JSON.stringify(input)).slice(0, 8 * KIB)), TEXT_BYTES);
  }
}
