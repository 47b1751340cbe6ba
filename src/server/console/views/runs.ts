import * as z from "zod";
import { conflict, forbidden, MINUTE } from "../../../base/index.ts";
import { accountOf, isWithin, mayReach } from "../../../hub/access/index.ts";
import { type RunDetail, type RunSummary, runMethods } from "../../../hub/api/runs.ts";
import type { Conversation } from "../../../hub/hosting/conversations.ts";
import type { Hub } from "../../../hub/hub.ts";
import { method } from "../../../link/peer.ts";
import { excerpt } from "../../../protocol/event.ts";
import { shownText, treeOf } from "../../../text/tree.ts";
import { type Browser, chatOf, mayJoin, roleOf, sessionOf } from "../browser.ts";

/** A search, or a list for someone who may see few of the runs, looks this far back. */
const MAX_SCANNED = 2000;

/** What the Runs view asks, and the Stop button in Status. */
export function runViewMethods(hub: Hub) {
  const { db, history, registry, audit, outbox, conversations, lifecycle, runs } = hub;
  const { listRuns, showRun, dismissRun, runsByDay } = runMethods(hub);

  /** A run that holds a private chat's words is for that chat alone. One that holds none is for approvers. */
  const maySee = ({ account }: Browser, id: number): boolean => {
    const run = runs.table.get(id);
    if (!run || roleOf(account) === "owner") return true;
    const { chat, joinedBy } = conversations.get(run.by.id) ?? {};
    const events = lifecycle.events.findAll(runs.table.eventsOf(id).map(({ eventId }) => eventId));
    if (events.some((event) => hub.formerHolders.sent(event))) return false;
    const chats = [chat, joinedBy, run.account, ...events.map((event) => event.chat)].flatMap((each) =>
      each && outbox.takesNotices(each) ? each : [],
    );
    const isTheirs =
      chats.length > 0
        ? chats.every((each) => each === accountOf(account) || isWithin(each, chatOf(account)))
        : account.role === "approver";
    // A terminal's turn may also take in webhooks and mentions, which are not for members.
    const isMixed = !conversations.get(run.by.id) && events.some(({ chat }) => !chat || !outbox.takesNotices(chat));
    return isTheirs && !(isMixed && account.role === "member") && mayReach(account.sessions, run.by.name);
  };
  const show = async (params: { id: number }, by: Browser): Promise<RunDetail> => {
    if (!maySee(by, params.id)) throw forbidden(`Run ${params.id} is not yours.`);
    const run = await showRun.run(params, by);
    return roleOf(by.account) === "owner" ? run : { ...run, resume: undefined };
  };
  const conversationOf = (run: number): Conversation | undefined => conversations.get(runs.table.get(run)?.by.id ?? "");
  const listParams = listRuns.params.extend({ search: z.string().optional() });

  const member = {
    listRuns: method(listParams, async ({ search, ...filter }, by: Browser) => {
      const role = roleOf(by.account);
      const own = role === "member" && { person: accountOf(by.account) };
      const limit = role === "owner" && !search ? filter.limit : MAX_SCANNED;
      const found = await listRuns.run({ ...filter, ...own, limit }, by);
      const shown = [];
      for (const run of found)
        if (shown.length < filter.limit && (!search || matches(run, search)) && maySee(by, run.id))
          shown.push({ ...run, summary: run.summary && excerpt(await shownText(firstParagraph(run.summary)), 200) });
      return shown;
    }),
    showRun: method(showRun.params, async (params, by: Browser) => {
      const run = await show(params, by);
      const mayCarryOn = !run.hosted || mayJoin(by.account, conversationOf(run.id));
      return { ...run, tree: await treeOf(run.summary ?? ""), mayCarryOn };
    }),
    dismissRun: method(dismissRun.params, (params, by: Browser) =>
      show(params, by).then(() => dismissRun.run(params, by)),
    ),

    /** Puts the run's summary in the chat. A message that quotes it goes to the conversation that made it. */
    carryOn: method(showRun.params, async (params, by: Browser) => {
      const { id, subject, summary = "", hosted, session: name } = await show(params, by);
      const conversation = conversationOf(id);
      if (hosted && !mayJoin(by.account, conversation))
        throw conflict("That conversation has ended, or belongs to another chat. Write in a new one.");
      const chat = conversation?.chat ?? conversation?.joinedBy ?? chatOf(by.account, name);
      const quote = { id: `run-${id}`, text: `Run ${id}: ${subject}` };
      const [from, text] = [runs.table.get(id)?.by, `${asMarkdown(quote.text)}\n\n${summary}`];
      await db.write((tx) => history.save(tx, chat, quote.id, null, { text, from, byHub: true, isReport: true }));
      return { session: sessionOf(chat), quote };
    }),
  };

  const owner = {
    runsByDay: method(runsByDay.params, async (none, by: Browser) => ({
      // The days are the hub's, which may be in another time zone than the browser.
      today: new Date(hub.now() - new Date(hub.now()).getTimezoneOffset() * MINUTE).toJSON().slice(0, 10),
      rows: await runsByDay.run(none, by),
    })),
    stopSession: method(z.object({ id: z.string() }), async ({ id }, by: Browser) => {
      const session = registry.get(id);
      const { isStopping, text } = session?.driver?.interrupt() ?? { text: "That turn has already ended." };
      if (!isStopping) throw conflict(text);
      await db.write((tx) => audit.add(tx, "verdict", by, `Stop for session ${session?.name}.`));
    }),
  };
  return { member, owner };
}

/** By its number, as in "12" or "run 12", or by words in any letter case. */
function matches({ id, subject, summary, session, person, source }: RunSummary, search: string): boolean {
  const fold = (text: string): string => text.normalize("NFKC").toUpperCase();
  const text = [subject, summary, session, person, source].join("\n");
  return search.replace(/^(?:run )?#?/i, "") === `${id}` || fold(text).includes(fold(search));
}

const firstParagraph = (markdown: string): string => markdown.trim().split(/\n\s*\n/, 1)[0] ?? "";

/** A subject is a sender's text, and must not become a link or a heading. */
const asMarkdown = (text: string): string => text.replace(/[!-/:-@[-`{-~]/g, "\\$&");
