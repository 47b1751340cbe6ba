import * as z from "zod";
import { notFound } from "../../base/index.ts";
import { method } from "../../link/peer.ts";
import { noParams } from "../../link/session-messages.ts";
import type { Principal } from "../access/index.ts";
import { isNamed } from "../approvals/grants.ts";
import { REMEMBER_MS } from "../approvals/policy.ts";
import { summarize } from "../approvals/prompt-text.ts";
import type { Hub } from "../hub.ts";

/** What the owner may ask about permission prompts. */
export function approvalMethods({ db, approvals: { prompts, grants } }: Hub) {
  return {
    listApprovals: method(noParams, () => ({
      prompts: prompts.table
        .open()
        .map((prompt) => prompts.view(prompt))
        .map((view) => ({ ...view, line: summarize(view) })),
      remembered: grants.current().map((grant) => ({
        id: grant.id,
        session: grant.sessionName,
        by: grant.account,
        call: grant.summary,
        expiresAt: new Date(grant.grantedAt + REMEMBER_MS).toJSON(),
        line: grants.describe(grant),
      })),
    })),
    /** With no `id`, it forgets them all. */
    forgetApprovals: method(z.object({ id: z.string().optional() }), async ({ id }, by: Principal) => {
      const forgotten = await db.write((tx) => grants.forget(tx, by, (grant) => isNamed(grant, id)));
      if (id !== undefined && forgotten === 0)
        throw notFound(`No remembered approval has the number ${id}. See: switchboard approvals`);
      return { forgotten };
    }),
  };
}
