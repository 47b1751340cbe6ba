import type { Tx } from "../db/transaction.ts";
import type { Log } from "../home/log.ts";
import { can } from "../sessions/kinds.ts";
import { Grants } from "./grants.ts";
import { accountOf, isCurrent } from "./policy.ts";
import { Prompts, type PromptUses } from "./prompts.ts";
import { ruleFaults } from "./rules.ts";
import { Verdicts } from "./verdicts.ts";

/** What the rest of the hub uses of approvals. */
export interface Approvals {
  prompts: Prompts;
  verdicts: Verdicts;
  grants: Grants;
  /** The rules whose quorum can never be met. */
  faults(): string[];
  /** A hosted conversation outlasts its processes, and a terminal's ends at /clear, so their ends are reported here. */
  conversationEnded(tx: Tx, sessionId: string): void;
  /** Runs every few seconds. */
  tick(tx: Tx): void;
  prune(tx: Tx, before: number): void;
}

export function createApprovals(uses: PromptUses & { log: Log }): Approvals {
  const { db, settings, access, registry, now } = uses;
  const grants = new Grants(uses);
  const prompts = new Prompts(uses, grants);
  const { table } = prompts;

  const closeOrphans = (tx: Tx): void => {
    for (const prompt of table.unclosed())
      if (prompts.presenceOf(prompt) === "gone") prompts.close(tx, prompt, "Closed: its session ended.");
  };
  const conversationEnded = (tx: Tx, sessionId: string): void => {
    grants.drop(tx, ({ session }) => session === sessionId);
    closeOrphans(tx);
  };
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

  registry.onEnd((tx, session) => (can(session).resumes ? closeOrphans(tx) : conversationEnded(tx, session.id)));
  access.changes.listen(() => db.writeLater(tick));

  return {
    prompts,
    verdicts: new Verdicts(uses, prompts),
    grants,
    faults: () => ruleFaults(settings.config.permissions.rules, access.approvers()),
    conversationEnded,
    tick,
    prune: (tx, before) => table.prune(tx, before),
  };
}
