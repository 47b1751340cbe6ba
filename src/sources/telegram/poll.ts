import { setTimeout as delay } from "node:timers/promises";
import type { Api } from "grammy";
import { DAY, SECOND, validate } from "../../base/index.ts";
import type { SourceContext } from "../source.ts";
import { type Bot, joinTexts, toIncoming } from "./incoming.ts";
import { groupPieces, mayContinue } from "./pieces.ts";
import { type Press, type Update, updatesSchema } from "./updates.ts";

export const POLL_SECONDS = 25;
const BATCH = 100;
const UPDATE_TYPES = ["message", "edited_message", "callback_query"] as const;
/** An album or a cut text is whole once nothing has joined it for this long. */
const PIECE_WAIT_MS = SECOND;
/** An album has at most ten items. Without a limit, a stranger who kept sending pieces would hold up everyone. */
const MAX_PIECE_WAITS = 10;
/** How long an edit of a cut text still gets its other pieces back. */
const KEEP_REST_MS = 2 * DAY;
/** For a server that does not hold the poll open. */
const MIN_EMPTY_POLL_MS = 200;

/**
 * Stores each batch, and only then confirms it by asking for the next. No offset is saved: Telegram keeps whatever was
 * not confirmed, the hub drops repeats, and a saved offset could skip updates once Telegram has renumbered them.
 */
export async function poll(api: Api, context: SourceContext, signal: AbortSignal, quickStart: boolean): Promise<void> {
  const me = await api.getMe();
  const bot: Bot = { id: String(me.id), username: me.username };
  await context.useAccount(bot.id);

  let offset: number | undefined;
  let previous: Update[] = [];
  /** Handles button presses at once, since a session is waiting on each. */
  const fetchUpdates = async (timeout: number): Promise<Update[]> => {
    const answer = await api.getUpdates({ offset, timeout, limit: BATCH, allowed_updates: UPDATE_TYPES });
    const updates = validate(updatesSchema, answer, "Telegram's answer");
    // An update comes again until it is confirmed.
    const handled = new Set(previous.map((update) => update.callback_query?.id));
    for (const { callback_query: press } of updates)
      if (press && !handled.has(press.id)) await handlePress(press, api, context);
    previous = updates;
    return updates;
  };

  for (let timeout = quickStart ? 0 : POLL_SECONDS; !signal.aborted; timeout = POLL_SECONDS) {
    const began = performance.now();
    let updates = await fetchUpdates(timeout);
    for (let waits = 0, known = 0; waits < MAX_PIECE_WAITS && updates.length < BATCH; waits++) {
      const open = updates.filter(mayContinue).length;
      if (open <= known) break;
      known = open;
      await delay(PIECE_WAIT_MS, undefined, { signal });
      updates = await fetchUpdates(0);
    }
    if (updates.length === BATCH) updates = withoutUnfinishedEnd(updates);

    for (const pieces of groupPieces(updates)) await handleMessage(pieces, bot, context);
    context.connected(`@${bot.username}`);
    const last = updates.at(-1);
    offset = last && last.update_id + 1;
    if (!last && timeout > 0)
      await delay(Math.max(0, MIN_EMPTY_POLL_MS - (performance.now() - began)), undefined, { signal });
  }
}

/** A full batch can end partway through an album or a text, which is then left for the next batch. */
function withoutUnfinishedEnd(updates: Update[]): Update[] {
  const last = updates.at(-1);
  if (!last || !mayContinue(last)) return updates;
  const first = groupPieces(updates).find((pieces) => pieces.includes(last))?.[0];
  const start = first ? updates.indexOf(first) : 0;
  return start > 0 ? updates.slice(0, start) : updates;
}

async function handlePress({ id, from, data }: Press, api: Api, context: SourceContext): Promise<void> {
  const text = (await context.press(from.id, data)).slice(0, 200).toWellFormed();
  // Not awaited: it fails if the press is old, and the prompt itself shows the outcome.
  api.answerCallbackQuery(id, { text }).catch(() => {});
}

async function handleMessage(pieces: Update[], bot: Bot, context: SourceContext): Promise<void> {
  const messages = pieces.flatMap(({ message }) => message ?? []);
  const [first] = messages;
  if (first?.migrate_to_chat_id) await context.moveGroup(first.chat.id, first.migrate_to_chat_id);
  const incoming = toIncoming(pieces, bot);
  if (!incoming) return;

  // An edit of a cut text holds only its first piece, yet replaces the whole. So the rest is saved, and put back.
  const restKey = `rest ${bot.id} ${incoming.group ?? incoming.sender.id} ${incoming.id}`;
  const rest = incoming.revision && context.load(restKey);
  const { state } = await context.accept(rest ? { ...incoming, text: `${incoming.text}${rest}` } : incoming);
  if (first?.text && messages.length > 1 && state !== "dropped")
    await context.save(restKey, joinTexts(messages).slice(joinTexts([first]).length), KEEP_REST_MS);
}
