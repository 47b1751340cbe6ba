import { readFile } from "node:fs/promises";
import { ButtonStyle, ComponentType, MessageFlags, type RESTPostAPIChannelMessageJSONBody } from "@discordjs/core";
import { fetchBytes } from "../../base/fetch.ts";
import { invalid, MIB, MINUTE, SECOND } from "../../base/index.ts";
import { Connection } from "../connection.ts";
import type { BotOptions } from "../manifest.ts";
import { type Button, defineSource, type Place } from "../source.ts";
import { Discord, explain } from "./api.ts";
import { bodiesOf, DISCORD_MARKDOWN } from "./content.ts";
import { discordGateway } from "./gateway.ts";
import { earlierSchema } from "./payloads.ts";

/** Left out, a message could ping users, roles and everyone. */
const PING_NOBODY = { allowed_mentions: { parse: [] } };

export default defineSource<BotOptions>({
  create({ tokenEnv = "DISCORD_BOT_TOKEN", apiRoot }, context) {
    const token = context.secret(tokenEnv);
    const discord = new Discord(token, apiRoot);
    const connect = discordGateway(discord, token, context);
    const { channels } = discord.api;
    const inChannel = <Result>(place: Place, call: (channel: string) => Promise<Result>): Promise<Result> =>
      discord.channelOf(place).then(call).catch(explain);

    return {
      markup: DISCORD_MARKDOWN,
      limits: { text: 2000, fileBytes: 10 * MIB, typingMs: 10 * SECOND },
      buttons: true,

      run: (signal) => Connection.keep("Discord", signal, connect).catch(explain),

      personId(given) {
        const id = /^(?:<@!?)?(\d{1,20})>?$/.exec(given)?.[1];
        if (id) return id;
        throw invalid(
          `${given} is not a Discord user's id, which is a long number. Have them write to the bot, and use \`switchboard pair\`.`,
        );
      },

      send: ({ place, text, nonce, replyTo, file, buttons, silent, signal }) =>
        inChannel(place, async (channel) => {
          const message = {
            ...PING_NOBODY,
            content: text || undefined,
            nonce,
            enforce_nonce: true,
            // No previews: Discord would fetch any address in a command that still waits for approval.
            flags: MessageFlags.SuppressEmbeds | (silent ? MessageFlags.SuppressNotifications : 0),
            message_reference:
              replyTo && /^\d+$/.test(replyTo) ? { message_id: replyTo, fail_if_not_exists: false } : undefined,
            components: buttons && inOneRow(buttons),
            files: file && [{ name: file.name, data: await readFile(file.path) }],
          };
          return (await channels.createMessage(channel, message, { signal })).id;
        }),

      async edit(place, id, content) {
        const change = { ...PING_NOBODY, content, components: [] };
        await inChannel(place, (channel) => channels.editMessage(channel, id, change));
      },

      async react(place, id, emoji) {
        // Both become part of a URL's path.
        if (!/^\d+$/.test(id) || /^\.+$/.test(emoji)) throw invalid("Give a message_id and an emoji.");
        await inChannel(place, (channel) => channels.addMessageReaction(channel, id, emoji));
      },

      typing: (place) => inChannel(place, (channel) => channels.showTyping(channel)),

      async download({ id }) {
        const [channel = "", messageId = "", fileId] = id.split("/");
        const message = earlierSchema.parse(await channels.getMessage(channel, messageId).catch(explain));
        const files = bodiesOf(message).flatMap(({ attachments }) => attachments);
        const url = files.find((file) => file.id === fileId)?.url;
        if (!url) throw new Error("The attachment has been removed.");
        return fetchBytes(url, MINUTE);
      },
    };
  },
});

function inOneRow(buttons: Button[]): RESTPostAPIChannelMessageJSONBody["components"] {
  const look = { type: ComponentType.Button, style: ButtonStyle.Secondary } as const;
  const components = buttons.map(({ label, data }) => ({ ...look, label, custom_id: data }));
  return [{ type: ComponentType.ActionRow, components }];
}
