import * as z from "zod";
import { invalid, notFound, sameName, unavailable } from "../../base/index.ts";
import { method } from "../../link/peer.ts";
import { noParams } from "../../link/session-messages.ts";
import { manifestOf } from "../../sources/catalog.ts";
import { checked } from "../../sources/setup.ts";
import { OWNER, webAccountId } from "../../sources/web/source.ts";
import { HTTP, type Person, type Principal, type Role } from "../access/index.ts";
import { POLICIES } from "../access/pairings.ts";
import { addSender, listSenders } from "../access/senders.ts";
import type { Job, Tx } from "../db/index.ts";
import type { Hub } from "../hub.ts";
import type { RunningSource } from "../sources/running-source.ts";
import { accountChange, changedAccount, role } from "./account-change.ts";

const NO_SOURCES = "none yet; see `switchboard source add`";

const NO_APPROVERS_ON_FORGES =
  "Nobody approves from a forge, since others can read a thread and so no prompt is shown there. Leave out --approver, and let them approve in a chat.";

const named = z.object({ source: z.string(), id: z.string().trim().min(1) });
const sender = accountChange.extend({ name: z.string() });
const newSender = sender.extend({ token: z.string().optional() });
const sourcePolicy = z.object({ source: z.string(), policy: z.enum(POLICIES) });
const newGroup = named.extend({ allow: z.array(z.string()).optional(), requireMention: z.boolean() });
const code = z.object({ code: z.string() });

/** Changing who may talk. */
export function accessMethods(hub: Hub) {
  const { db, settings, people, groups, pairings, access, sources, signIns, strangers, forges } = hub;
  const chatSources = (): RunningSource[] => sources.all.filter(({ isChat }) => isChat);
  const isForge = ({ entry }: RunningSource): boolean => "authors" in manifestOf(entry).options;
  const find = async (name: string, mayBeForge = false): Promise<RunningSource> => {
    const candidates = (): RunningSource[] =>
      sources.all.filter((each) => each.isChat || (mayBeForge && isForge(each)));
    // The source may have been saved a moment ago.
    if (!sources.get(name)) await settings.reload();
    const byType = candidates().filter(({ entry }) => entry.type === name.toLowerCase());
    const running = sources.get(name) ?? (byType.length === 1 ? byType[0] : undefined);
    await running?.loaded;
    if (running && candidates().includes(running)) return running;
    const names = candidates().map((each) => each.name);
    const kind = mayBeForge ? "a chat source or a forge" : "a chat source";
    throw notFound(
      `${name} is not ${kind} (there are: ${names.join(", ") || NO_SOURCES}). For HTTP, use \`switchboard sender\`.`,
    );
  };
  const idIn = ({ source, fault }: RunningSource, id: string, as?: Role): string => {
    // Without the source, a number or an address could be stored in a spelling that never matches.
    if (!source && !/^\w+$/.test(id)) throw unavailable(`Fix the source first: ${fault}`);
    return source?.personId?.(id, as) ?? id;
  };
  const knownOn = (source: string, login: string): Person | undefined => {
    const isNamed = ({ name }: Person): boolean =>
      !/^\d+$/.test(login) && sameName(name ?? "", login.replace(/^@/, ""));
    return people.all().find((each) => each.source === source && (each.id === login || isNamed(each)));
  };
  /** It is stored by its id, since a login can pass to someone else. Digits are an id, as in `authors`. */
  const forgeAccount = async (source: string, login: string, as?: Role): Promise<Pick<Person, "id" | "name">> => {
    if (as === "approver") throw invalid(NO_APPROVERS_ON_FORGES);
    const known = knownOn(source, login);
    if (known || /^\d+$/.test(login)) return { id: known?.id ?? login, name: known?.name ?? null };
    const forge = forges.get(source);
    const instead = 'Give their numeric id, or list them in its "authors".';
    if (!forge) throw invalid(`${source} has no token with which to look up ${login}. ${instead}`);
    const user = await checked(forge.user(login.replace(/^@/, "")));
    if (!user) throw notFound(`${source} has no user ${login}. Give the login from their profile's address.`);
    return { id: user.id, name: user.login };
  };
  const toAccount = changedAccount.bind(null, hub);
  /** A method that is one write. */
  const writing = <Params extends z.ZodType, Result>(
    params: Params,
    work: (tx: Tx, given: z.output<Params>, by: Principal) => ReturnType<Job<Result>>,
  ) => method(params, (given, by: Principal) => db.write<Result>((tx) => work(tx, given, by)));

  return {
    addSender: writing(newSender, (tx, { name, token, ...given }, by) => ({
      token: addSender(tx, hub, toAccount(HTTP, name, given), by, token),
    })),
    changeSender: writing(sender, (tx, { name, ...given }, by) => {
      if (!people.find(HTTP, name)) throw notFound(`There is no sender "${name}". See: switchboard sender list`);
      access.allow(tx, toAccount(HTTP, name, given), by);
    }),
    listSenders: method(noParams, () => listSenders(people)),
    removeSender: writing(z.object({ name: z.string() }), (tx, { name }, by) => access.remove(tx, HTTP, name, by)),

    /** Admits the account if it is new: the owner as an approver, and anyone else as a member. */
    newSignInCode: writing(z.object({ person: z.string().optional() }), (tx, { person = OWNER }, by) => {
      const [source = "", id] = [settings.webSource, webAccountId(person)];
      const account = id === OWNER ? ({ role: "approver" } as const) : ({ role: "member", person: id } as const);
      if (!people.find(source, id)) access.allow(tx, { source, id, name: null, ...account }, by);
      // Whoever holds the link acts, and votes, as that person.
      if (id !== OWNER) access.record(tx, by, `Made a sign-in link for ${source}:${id}.`);
      return signIns.newLinkCode(id);
    }),
    listSignIns: method(noParams, () => signIns.list()),
    revokeSignIn: writing(z.object({ id: z.string() }), (tx, { id }, by) => signIns.revoke(tx, id, by)),

    listAccess: method(noParams, () => ({
      policies: chatSources().map(({ name }) => ({ source: name, policy: access.policyOf(name) })),
      people: people.all().filter(({ source }) => source !== HTTP),
      groups: groups.all(),
      pairings: pairings.latest(),
    })),
    findPairing: method(code, (given) => pairings.find(given.code)),
    pair: writing(code.extend({ role }), (tx, given, by) => strangers.pair(tx, given.code, given.role, by)),
    allow: method(named.extend(accountChange.shape), async ({ source, id, ...given }, by: Principal) => {
      const running = await find(source, true);
      const found = isForge(running)
        ? await forgeAccount(running.name, id, given.role)
        : { id: idIn(running, id, given.role) };
      return db.write((tx) => {
        const account = { ...toAccount(running.name, found.id, given), ...found };
        access.allow(tx, account, by);
        return { ...account, ...(isForge(running) && { isOnForge: true }) };
      });
    }),
    remove: method(named, async ({ source, id }, by: Principal) => {
      // A source that has left the config may still have people.
      if (people.find(source, id)) return db.write((tx) => access.remove(tx, source, id, by));
      const running = await find(source, true);
      const stored = isForge(running) ? (knownOn(running.name, id)?.id ?? id) : idIn(running, id);
      return db.write((tx) => access.remove(tx, running.name, stored, by));
    }),
    setPolicy: method(sourcePolicy, async ({ source, policy }, by: Principal) => {
      const { name } = await find(source);
      await db.write((tx) => access.setPolicy(tx, name, policy, by));
    }),
    allowGroup: method(newGroup, async (given, by: Principal) => {
      const running = await find(given.source);
      const known = people.all().flatMap(({ source, id }) => (source === running.name ? id : []));
      const group = { ...given, source: running.name, allow: given.allow?.map((id) => idIn(running, id)) ?? known };
      await db.write((tx) => access.allowGroup(tx, group, by));
      return group;
    }),
    removeGroup: method(named, async ({ source, id }, by: Principal) => {
      const name = groups.find(source, id) ? source : (await find(source)).name;
      await db.write((tx) => access.removeGroup(tx, name, id, by));
    }),
  };
}
