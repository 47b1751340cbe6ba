import * as z from "zod";
import { asAccount } from "../../hub/access/index.ts";
import { approvalMethods } from "../../hub/api/approvals.ts";
import type { Hub } from "../../hub/hub.ts";
import { invoke, method } from "../../link/peer.ts";
import { noParams } from "../../link/session-messages.ts";
import { type Browser, requireRole } from "./browser.ts";
import { Subscriptions, subscriptionSchema } from "./push/subscriptions.ts";
import { accessViewMethods } from "./views/access.ts";
import { changeViewMethods } from "./views/changes.ts";
import { chatParams, readChat } from "./views/messages.ts";
import { readOverview } from "./views/overview.ts";
import { recordMethods } from "./views/records.ts";
import { runViewMethods } from "./views/runs.ts";

const answerParams = z.object({
  promptId: z.int(),
  said: z.object({
    requestId: z.string(),
    behavior: z.enum(["allow", "deny"]).optional(),
    always: z.boolean().optional(),
    choices: z.array(z.int().min(0)).optional(),
    text: z.string().optional(),
  }),
});

/** Every method is listed under the least role that may call it. Those for members see to it that each gets only their own. */
export function methodsByRole(hub: Hub) {
  const [runs, subscriptions] = [runViewMethods(hub), new Subscriptions(hub)];
  const member = {
    ...runs.member,
    ...changeViewMethods(hub),
    overview: method(noParams, (_, { account }: Browser) => readOverview(hub, account)),
    chat: method(chatParams, (params, { account }: Browser) => readChat(hub, account, params)),
    answer: method(answerParams, ({ promptId, said }, { account }: Browser) =>
      hub.approvals.verdicts.give(asAccount(account), said, promptId),
    ),
    showPush: method(noParams, async (_, { signIn }: Browser) => {
      const { subscription, failure } = subscriptions.find(signIn) ?? {};
      return { publicKey: (await subscriptions.keys()).publicKey, endpoint: subscription?.endpoint, failure };
    }),
    setPush: method(z.object({ subscription: subscriptionSchema.nullable() }), ({ subscription }, by: Browser) =>
      hub.db.write((tx) => {
        if (subscription) subscriptions.save(tx, by.signIn, subscription);
        else subscriptions.remove(tx, by.signIn);
        hub.access.record(tx, by, `Turned ${subscription ? "on" : "off"} pushes to ${by.description}.`);
      }),
    ),
    signOut: method(noParams, (_, by: Browser) => hub.db.write((tx) => hub.signIns.revoke(tx, by.signIn, by))),
  };
  return {
    member,
    owner: { ...recordMethods(hub), ...runs.owner, ...accessViewMethods(hub), ...approvalMethods(hub) },
  };
}

type ByRole = ReturnType<typeof methodsByRole>;
export type ConsoleApi = ByRole["member"] & ByRole["owner"];

/** Returns the function that answers a browser's call. */
export function consoleApi(hub: Hub): (by: Browser, name: string, params: unknown) => Promise<unknown> {
  const { member, owner } = methodsByRole(hub);
  return (by, name, params) => {
    if (!Object.hasOwn(owner, name)) return invoke(member, name, params, by);
    requireRole(by, "owner");
    return invoke(owner, name, params, by);
  };
}
