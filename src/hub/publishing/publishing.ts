import * as z from "zod";
import { conflict } from "../../base/index.ts";
import { defineTool, type Tool } from "../../channel/tool.ts";
import type { IncomingEvent } from "../../sources/source.ts";
import type { Principal } from "../access/index.ts";
import type { Session } from "../sessions/session.ts";
import { describeDestination } from "./destination.ts";
import { screenFollowUp } from "./follow-ups.ts";
import { Proposals, type Wish } from "./proposals.ts";
import { Publisher, type PublishingUses } from "./publisher.ts";

export type Publishing = ReturnType<typeof createPublishing>;

/** Makes the parts of this folder, and returns what the rest of the hub uses of them. */
export function createPublishing(uses: PublishingUses) {
  const { db, changes } = uses;
  const publisher = new Publisher(uses);
  const proposals = new Proposals(uses, publisher);
  return {
    tick: (): void => publisher.tick(),
    stop: (): Promise<void> => publisher.stop(),
    propose: (id: number, wish: Wish): Promise<string> => proposals.propose(id, wish),
    screen: async (event: IncomingEvent): Promise<IncomingEvent> => ({
      ...event,
      filtered: await screenFollowUp(uses, publisher, event),
    }),

    /** A new token may be the cure. */
    retryNow: (): void =>
      db.writeLater((tx) => {
        for (const change of changes.table.select("where due_at is not null"))
          if (change.proposal?.trouble) publisher.lookSoon(tx, change);
      }),

    /** With no card. Resolves once it has arrived. */
    async publishAsOwner(id: number, by: Principal, title?: string): Promise<string> {
      if (!["publishing", "published"].includes(changes.find(id).state))
        await proposals.propose(id, { by, title, isApproved: true });
      await publisher.advance(id);
      const { proposal } = changes.find(id);
      if (!proposal || proposal.trouble) throw conflict(proposal?.trouble ?? `Change ${id} was not published.`);
      return `Published change ${id} to ${describeDestination(proposal.destination)}.\n${proposal.destination.url ?? ""}`.trim();
    },

    toolFor: (session: Session): Tool =>
      defineTool({
        description:
          "Propose all your edits, committed or not, as one commit. You cannot push: once a person has approved it, the hub pushes it to the " +
          "branch that the work is about, or opens a draft pull request. Run the project's check last, then call this, and end your turn. " +
          "A later edit withdraws the proposal. Anyone may read the title and body.",
        input: z.object({
          title: z.string().trim().min(1).max(200),
          body: z.string().max(2000).default("").describe("What was wrong, and what you did."),
        }),
        async run(wish) {
          await session.driver?.recordEdits?.();
          const change = changes.table.of(session.id);
          if (!change) throw new Error("There is nothing to publish, as you have changed no file.");
          return proposals.propose(change.id, wish);
        },
      }),
  };
}
