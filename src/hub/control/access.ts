import * as z from "zod";
import { Refusal } from "../../base/errors.ts";
import { method } from "../../link/peer.ts";
import { noParams } from "../../link/session-messages.ts";
import { POLICIES } from "../access/access.ts";
import { HTTP } from "../chat-id.ts";
import type { Hub } from "../hub.ts";
import type { Hosted } from "../sources/hosted.ts";
import type { Role } from "../store/people.ts";

const role = z.enum(["member", "approver"]);
const named = z.object({ source: z.string(), id: z.string().trim().min(1) });
const code = z.object({ code: z.string() });

/** Changing who may talk. `by` names the way in, for the audit log. */
export function accessMethods({ core, access, senders, sources, signIns }: Hub, by: string) {
  const chatSources = (): Hosted[] => sources.all.filter(({ isChat }) => isChat);
  const find = async (name: string): Promise<Hosted> => {
    // The source may have been saved a moment ago.
    if (!sources.get(name)) await core.settings.reload();
    const byType = chatSources().filter(({ entry }) => entry.type === name.toLowerCase());
    const hosted = sources.get(name) ?? (byType.length === 1 ? byType[0] : undefined);
    await hosted?.loaded;
    if (hosted?.isChat) return hosted;
    const names =
      chatSources()
        .map((each) => each.name)
        .join(", ") || "none yet; see `switchboard source add`";
    throw new Refusal(
      "not-found",
      `${name} is not a chat source (there are: ${names}). For HTTP, use \`switchboard sender\`.`,
    );
  };
  const idIn = ({ source, entry, fault }: Hosted, id: string, as?: Role): string => {
    // Without the source, an id would be stored in a spelling that never matches.
    if (!source && entry.type === "imessage") throw new Refusal("unavailable", `Fix the source first: ${fault}`);
    return source?.personId?.(id, as) ?? id;
  };

  return {
    addSender: method(z.object({ name: z.string(), role, token: z.string().optional() }), async (sender) => ({
      token: await senders.add(sender.name, sender.role, sender.token),
    })),
    listSenders: method(noParams, () => senders.list()),
    removeSender: method(z.object({ name: z.string() }), ({ name }) => access.remove(HTTP, name, by)),

    newSignInCode: method(noParams, () => signIns.newLinkCode()),
    listSignIns: method(noParams, () => signIns.list()),
    revokeSignIn: method(z.object({ id: z.string() }), ({ id }) => signIns.revoke(id, by)),

    listAccess: method(noParams, () => ({
      policies: chatSources().map(({ name }) => ({ source: name, policy: access.policyOf(name) })),
      people: core.people.all().filter(({ source }) => source !== HTTP),
      groups: core.groups.all(),
      pairings: core.pairings.latest(),
    })),
    findPairing: method(code, (given) => access.findPairing(given.code)),
    pair: method(code.extend({ role }), (given) => access.pair(given.code, given.role, by)),
    allow: method(named.extend({ role }), async (given) => {
      const hosted = await find(given.source);
      const person = { source: hosted.name, id: idIn(hosted, given.id, given.role), name: null, role: given.role };
      await access.allow(person, by);
      return person;
    }),
    remove: method(named, async ({ source, id }) => {
      // A source that has left the config may still have people.
      if (core.people.roleOf(source, id)) return access.remove(source, id, by);
      const hosted = await find(source);
      return access.remove(hosted.name, idIn(hosted, id), by);
    }),
    setPolicy: method(z.object({ source: z.string(), policy: z.enum(POLICIES) }), async ({ source, policy }) =>
      access.setPolicy((await find(source)).name, policy, by),
    ),
    allowGroup: method(
      named.extend({ allow: z.array(z.string()).optional(), requireMention: z.boolean() }),
      async (given) => {
        const hosted = await find(given.source);
        const known = core.people.all().flatMap(({ source, id }) => (source === hosted.name ? id : []));
        const group = { ...given, source: hosted.name, allow: given.allow?.map((id) => idIn(hosted, id)) ?? known };
        await access.allowGroup(group, by);
        return group;
      },
    ),
    removeGroup: method(named, async ({ source, id }) =>
      access.removeGroup(core.groups.find(source, id) ? source : (await find(source)).name, id, by),
    ),
  };
}
