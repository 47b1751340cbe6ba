import { compareIds } from "../cursors.ts";
import { listOf } from "../reading.ts";
import type { History, Page } from "../receiver.ts";
import { type Discord, unlessRefused } from "./api.ts";
import type { Messages } from "./messages.ts";
import { idAt, messageSchema, threadsSchema } from "./payloads.ts";

const PAGE = 100;
const pageSchema = listOf(messageSchema);

/** The library waits out rate limits. */
export function discordHistory(discord: Discord, messages: Messages, signal: AbortSignal): History {
  const { channels } = discord.api;
  return async function* (place, start) {
    const channel = await discord.channelOf(place).catch(unlessRefused);
    if (!channel) return;
    const fetch = async (range: { before: string } | { after: string }): Promise<{ id: string }[]> =>
      (await channels.getMessages(channel, { ...range, limit: PAGE }, { signal }).catch(unlessRefused)) ?? [];
    const toPage = (listed: unknown[]): Page => ({
      messages: pageSchema.parse(listed).map((message) => {
        const editedMs = Date.parse(message.edited_timestamp ?? "");
        return {
          id: message.id,
          editedAt: editedMs ? idAt(editedMs) : undefined,
          read: (asEdit) => messages.read(message, place, asEdit ? message.edited_timestamp : undefined),
        };
      }),
    });

    if (place.kind === "group" && !place.thread)
      yield { messages: [], threads: await threadsIn(discord, channel, signal) };
    // The latest of those that were read already may have been edited since.
    yield toPage(await fetch({ before: String(BigInt(start) + 1n) }));
    for (let after: string | undefined = start; after; ) {
      const page = await fetch({ after });
      yield toPage(page);
      after = page.map(({ id }) => id).sort(compareIds)[PAGE - 1];
    }
  };
}

/** A thread is archived when it has been idle for a while, which may be less time than the hub was down. */
async function threadsIn(discord: Discord, channel: string, signal: AbortSignal): Promise<Page["threads"]> {
  const { guilds, channels } = discord.api;
  const guild = (await discord.channel(channel))?.guild_id;
  if (!guild) return [];
  const options = { signal };
  const active = await guilds.getActiveThreads(guild, options).catch(unlessRefused);
  const archived = await channels.getArchivedThreads(channel, "public", { limit: PAGE }, options).catch(unlessRefused);
  return [active, archived]
    .flatMap((list) => threadsSchema.parse(list?.threads))
    .filter(({ parent_id }) => parent_id === channel)
    .map(({ id, last_message_id: lastId }) => ({ id, lastId }));
}
