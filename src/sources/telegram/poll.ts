import { setTimeout as delay } from "node:timers/promises";
import type { Api } from "grammy";
import { validate } from "../../base/validate.ts";
import type { SourceContext } from "../source.ts";
import { type Bot, toMessage, type Update, updatesSchema } from "./updates.ts";

export const POLL_SECONDS = 25;
const BATCH = 100;
/** An album has no end marker. It is whole once nothing has joined it for this long. */
const ALBUM_MS = 1000;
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
  const fetchUpdates = async (offset: number | undefined, timeout: number): Promise<Update[]> => {
    const answer = await api.getUpdates({
      offset,
      timeout,
      limit: BATCH,
      allowed_updates: ["message", "edited_message", "callback_query"],
    });
    return validate(updatesSchema, answer, "Telegram's answer");
  };

  let offset: number | undefined;
  for (let timeout = quickStart ? 0 : POLL_SECONDS; !signal.aborted; timeout = POLL_SECONDS) {
    const began = performance.now();
    let updates = await fetchUpdates(offset, timeout);
    for (let known = 0; countAlbumItems(updates) > known && updates.length < BATCH; ) {
      known = countAlbumItems(updates);
      await delay(ALBUM_MS, undefined, { signal });
      updates = await fetchUpdates(offset, 0);
    }
    const cutAlbum =
      updates.length === BATCH
        ? updates.findIndex((update) => albumOf(update) && albumOf(update) === albumOf(updates[BATCH - 1]))
        : -1;
    if (cutAlbum > 0) updates = updates.slice(0, cutAlbum);

    for (const group of groupAlbums(updates)) await handle(group, api, bot, context);
    context.connected(`@${bot.username}`);
    const last = updates.at(-1);
    offset = last && last.update_id + 1;
    if (!last && timeout > 0)
      await delay(Math.max(0, MIN_EMPTY_POLL_MS - (performance.now() - began)), undefined, { signal });
  }
}

async function handle(updates: Update[], api: Api, bot: Bot, context: SourceContext): Promise<void> {
  const { callback_query: press, message } = updates[0] ?? {};
  if (press) {
    const text = (await context.press(press.from.id, press.data)).slice(0, 200).toWellFormed();
    // Not awaited: it fails if the press is old, and the prompt itself shows the outcome.
    api.answerCallbackQuery(press.id, { text }).catch(() => {});
  }
  if (message?.migrate_to_chat_id) await context.moveGroup(message.chat.id, message.migrate_to_chat_id);
  const incoming = toMessage(updates, bot);
  if (incoming) await context.accept(incoming);
}

function albumOf(update: Update | undefined): string | undefined {
  const message = update?.message;
  return message?.media_group_id && `${message.chat.id} ${message.from?.id} ${message.media_group_id}`;
}

function countAlbumItems(updates: Update[]): number {
  return updates.filter(albumOf).length;
}

function groupAlbums(updates: Update[]): Update[][] {
  const groups = new Map<string | number, Update[]>();
  for (const update of updates) {
    const key = albumOf(update) ?? update.update_id;
    groups.set(key, [...(groups.get(key) ?? []), update]);
  }
  return [...groups.values()];
}
