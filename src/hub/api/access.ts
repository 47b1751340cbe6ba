import * as z from "zod";
import { Refusal } from "../../base/errors.ts";
import { method } from "../../link/peer.ts";
import { noParams } from "../../link/session-messages.ts";
import { OWNER, webAccountId } from "../../sources/web/source.ts";
import { HTTP } from "../access/chat-id.ts";
import type { Role } from "../access/people.ts";
import type { Principal } from "../access/principal.ts";
import { POLICIES } from "../access/source-access.ts";
import type { Hub } from "../hub.ts";
import type { RunningSource } from "../sources/running-source.ts";
import { accountChange, changedAccount, role } from "./account-change.ts";

const named = z.object({ source: z.string(), id: z.string().trim().min(1) });
const sender = accountChange.extend({ name: z.string() });
const newSender = sender.extend({ token: z.string().optional() });
const sourcePolicy = z.object({ source: z.string(), policy: z.enum(POLICIES) });
const code = z.object({ code: z.string() });

type Uses = Pick<
  Hub,
  "db" | "settings" | "people" | "groups" | "pairings" | "access" | "senders" | "sources" | "signIns" | "strangers"
>;

/** Changing who may talk. */
export function accessMethods(uses: Uses) {
  const { db, settings, people, groups, pairings, access, senders, sources, signIns, strangers } = uses;
  const chatSources = (): RunningSource[] => sources.all.filter(({ isChat }) => isChat);
  const find = async (name: string): Promise<RunningSource> => {
    // The source may have been saved a moment ago.
    if (!sources.get(name)) await settings.reload();
    const byType = chatSources().filter(({ entry }) => entry.type === name.toLowerCase());
    const running = sources.get(name) ?? (byType.length === 1 ? byType[0] : undefined);
    await running?.loaded;
    if (running?.isChat) return running;
    const names =
      chatSources()
        .map((each) => each.name)
        .join(", ") || "none yet; see `switchboard source add`";
    throw new Refusal(
      "not-found",
      `${name} is not a chat source (there are: ${names}). For HTTP, use \`switchboard sender\`.`,
    );
  };
  const idIn = ({ source, fault }: RunningSource, id: string, as?: Role): string => {
    // Without the source, a number or an address could be stored in a spelling that never matches.
    if (!source && !/^\w+$/.test(id)) throw new Refusal("unavailable", `Fix the source first: ${fault}`);
    return source?.personId?.(id, as) ?? id;
  };
  const toAccount = changedAccount.bind(null, uses);

  return {
    addSender: method(newSender, async ({ name, token, ...given }, by: Principal) => ({
      token: await db.write((tx) => senders.add(tx, toAccount(HTTP, name, given), by, token)),
    })),
    changeSender: method(sender, ({ name, ...given }, by: Principal) =>
      db.write((tx) => {
        if (!people.find(HTTP, name))
          throw new Refusal("not-found", `There is no sender "${name}". See: switchboard sender list`);
        access.allow(tx, toAccount(HTTP, name, given), by);
      }),
    ),
    listSenders: method(noParams, () => senders.list()),
    removeSender: method(z.object({ name: z.string() }), ({ name }, by: Principal) =>
      db.write((tx) => access.remove(tx, HTTP, name, by)),
    ),

    /** Admits the account if it is new: the owner as an approver, and anyone else as a member. */
    newSignInCode: method(z.object({ person: z.string().optional() }), ({ person = OWNER }, by: Principal) =>
      db.write((tx) => {
        const [source = "", id] = [settings.webSource, webAccountId(person)];
        const account = id === OWNER ? ({ role: "approver" } as const) : ({ role: "member", person: id } as const);
        if (!people.find(source, id)) access.allow(tx, { source, id, name: null, ...account }, by);
        return signIns.newLinkCode(id);
      }),
    ),
    listSignIns: method(noParams, () => signIns.list()),
    revokeSignIn: method(z.object({ id: z.string() }), ({ id }, by: Principal) =>
      db.write((tx) => signIns.revoke(tx, id, by)),
    ),

    listAccess: method(noParams, () => ({
      policies: chatSources().map(({ name }) => ({ source: name, policy: access.policyOf(name) })),
      people: people.all().filter(({ source }) => source !== HTTP),
      groups: groups.all(),
      pairings: pairings.latest(),
    })),
    findPairing: method(code, (given) => pairings.find(given.code)),
    pair: method(code.extend({ role }), (given, by: Principal) =>
      db.write((tx) => strangers.pair(tx, given.code, given.role, by)),
    ),
    allow: method(named.extend(accountChange.shape), async ({ source, id, ...given }, by: Principal) => {
      const running = await find(source);
      return db.write((tx) => {
        const account = toAccount(running.name, idIn(running, id, given.role), given);
        access.allow(tx, account, by);
        return account;
      });
    }),
    remove: method(named, async ({ source, id }, by: Principal) => {
      // A source that has left the config may still have people.
      if (people.find(source, id)) return db.write((tx) => access.remove(tx, source, id, by));
      const running = await find(source);
      return db.write((tx) => access.remove(tx, running.name, idIn(running, id), by));
    }),
    setPolicy: method(sourcePolicy, async ({ source, policy }, by: Principal) => {
      const { name } = await find(source);
      await db.write((tx) => access.setPolicy(tx, name, policy, by));
    }),
    allowGroup: method(
      named.extend({ allow: z.array(z.string()).optional(), requireMention: z.boolean() }),
      async (given, by: Principal) => {
        const running = await find(given.source);
        const known = people.all().flatMap(({ source, id }) => (source === running.name ? id : []));
        const group = { ...given, source: running.name, allow: given.allow?.map((id) => idIn(running, id)) ?? known };
        await db.write((tx) => access.allowGroup(tx, group, by));
        return group;
      },
    ),
    removeGroup: method(named, async ({ source, id }, by: Principal) => {
      const name = groups.find(source, id) ? source : (await find(source)).name;
      await db.write((tx) => access.removeGroup(tx, name, id, by));
    }),
  };
}
