import { accountOf } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import { can } from "../sessions/session.ts";
import { isCurrent } from "./policy.ts";
import { Prompts, type PromptUses } from "./prompts.ts";
import { ruleFaults } from "./rules.ts";
import { Verdicts } from "./verdicts.ts";

/** What the rest of the hub uses of approvals. */
export type Approvals = ReturnType<typeof createApprovals>;

export function createApprovals(uses: PromptUses) {
  const { db, settings, access, registry, now } = uses;
  const prompts = new Prompts(uses);
  const { table, grants } = prompts;

  const closeOrphans = (tx: Tx): void => {
    for (const prompt of table.unclosed())
      if (prompts.presenceOf(prompt) === "gone") prompts.close(tx, prompt, "Closed: its session ended.");
  };
  /** A hosted conversation outlasts its processes, and a terminal's ends at /clear, so their ends are reported here. */
  const conversationEnded = (tx: Tx, sessionId: string): void => {
    grants.drop(tx, ({ session }) => session === sessionId);
    closeOrphans(tx);
  };
  /** Runs every few seconds. */
  const tick = (tx: Tx): void => {
    // These are deleted, and not merely ignored, so that giving the role back does not revive them.
    const approvers = new Set(access.approvers().map(accountOf));
    grants.drop(tx, (grant) => !approvers.has(grant.account) || !isCurrent(grant, now()));
    prompts.deliveries.expireAbandoned(tx);
    closeOrphans(tx);
    for (const prompt of table.unclosed()) {
      for (const vote of table.votes(prompt.id))
        if (!approvers.has(vote.account)) table.removeVote(tx, prompt.id, vote);
      prompts.review(tx, prompt);
    }
  };

  registry.onEnd.add((tx, session) => (can(session).resumes ? closeOrphans(tx) : conversationEnded(tx, session.id)));
  access.changes.listen(() => db.writeLater(tick));

  return {
    prompts,
    verdicts: new Verdicts(uses, prompts),
    grants,
    /** The rules whose quorum can never be met. */
    faults: (): string[] => ruleFaults(settings.config.permissions.rules, access.approvers()),
    conversationEnded,
    tick,
    prune: (tx: Tx, before: number): void => table.prune(tx, before),
  };
}
