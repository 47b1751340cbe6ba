import * as z from "zod";
import { Refusal } from "../../../base/errors.ts";
import { MINUTE } from "../../../base/units.ts";
import { chatId } from "../../../hub/access/chat-id.ts";
import { runMethods } from "../../../hub/api/runs.ts";
import type { Hub, UsesOf } from "../../../hub/hub.ts";
import { method } from "../../../link/peer.ts";
import { excerpt } from "../../../protocol/event.ts";
import { shownText, treeOf } from "../../../text/tree.ts";
import type { Browser } from "../owner.ts";

/** What the Runs view asks, and the Stop button in Status. */
export function runViewMethods(hub: Pick<Hub, "db" | "history" | "registry" | "audit"> & UsesOf<typeof runMethods>) {
  const { db, history, registry, audit } = hub;
  const { listRuns, showRun, runsByDay } = runMethods(hub);
  return {
    runsByDay: method(runsByDay.params, async (none, by: Browser) => ({
      // The days are the hub's, which may be in another time zone than the browser.
      today: new Date(hub.now() - new Date(hub.now()).getTimezoneOffset() * MINUTE).toJSON().slice(0, 10),
      rows: await runsByDay.run(none, by),
    })),
    listRuns: method(listRuns.params, async (filter, by: Browser) =>
      Promise.all(
        (await listRuns.run(filter, by)).map(async (run) => ({
          ...run,
          summary: run.summary && excerpt(await shownText(firstParagraph(run.summary)), 200),
        })),
      ),
    ),
    showRun: method(showRun.params, async (params, by: Browser) => {
      const run = await showRun.run(params, by);
      return { ...run, tree: await treeOf(run.summary ?? "") };
    }),

    /** Puts the run's summary in the chat. A message that quotes it goes to the conversation that made it. */
    carryOn: method(z.object({ id: z.int() }), async (params, by: Browser) => {
      const { session, subject, summary = "" } = await showRun.run(params, by);
      const chat = chatId(by.account.source, { kind: "person", id: by.account.id, thread: session });
      const quote = { id: `run-${params.id}`, text: `Run ${params.id}: ${subject}` };
      const from = hub.runs.table.get(params.id)?.by;
      const text = `${asMarkdown(quote.text)}\n\n${summary}`;
      await db.write((tx) => history.save(tx, chat, quote.id, null, { text, from, byHub: true, isReport: true }));
      return { session, quote };
    }),

    stopSession: method(z.object({ id: z.string() }), async ({ id }, by: Browser) => {
      const session = registry.get(id);
      const { isStopping, text } = session?.driver?.interrupt() ?? { text: "That turn has already ended." };
      if (!isStopping) throw new Refusal("conflict", text);
      await db.write((tx) => audit.add(tx, "verdict", by, `Stop for session ${session?.name}.`));
    }),
  };
}

function firstParagraph(markdown: string): string {
  return markdown.trim().split(/\n\s*\n/, 1)[0] ?? "";
}

/** A subject is a sender's text, and must not become a link or a heading. */
function asMarkdown(text: string): string {
  return text.replace(/[!-/:-@[-`{-~]/g, "\\$&");
}
