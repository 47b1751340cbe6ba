import type { ClaudeProcess } from "./process.ts";
import { costAnswer } from "./protocol.ts";

/** Asked in the middle of a turn, Claude Code may round its total to the cent. */
const ROUNDING_USD = 0.005;

/** Turns the running total that one process reports into what it has newly spent. */
export class CostMeter {
  constructor(
    /** What the process may still spend. */
    public leftUsd: number,
    private totalUsd: number,
  ) {}

  /**
   * A resumed conversation's total may not be the one that we last saw. A process that is killed stores none of its
   * spending, and the owner may have carried on at a terminal.
   */
  async begin(claude: ClaudeProcess): Promise<void> {
    this.totalUsd = (await askTotal(claude)) ?? this.totalUsd;
  }

  /** Resolves with what has been spent since the last count, without waiting for the turn's end. */
  async ask(claude: ClaudeProcess): Promise<number> {
    const totalUsd = (await askTotal(claude)) ?? 0;
    return totalUsd > this.totalUsd + ROUNDING_USD ? this.count(totalUsd) : 0;
  }

  count(totalUsd: number): number {
    const usd = Math.max(0, totalUsd - this.totalUsd);
    this.totalUsd += usd;
    this.leftUsd -= usd;
    return usd;
  }
}

/**
 * Undefined if this release does not say. `get_usage` would give a number and not text, but it is also for a plan's
 * rate limits, which are not known locally.
 */
async function askTotal(claude: ClaudeProcess): Promise<number | undefined> {
  const answer = await claude.control("get_session_cost").catch(() => undefined);
  const [, usd] = /cost:\s*\$(\d+\.\d+)/i.exec(costAnswer.safeParse(answer).data?.text ?? "") ?? [];
  return usd === undefined ? undefined : Number(usd);
}
