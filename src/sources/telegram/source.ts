import { readFile, realpath } from "node:fs/promises";
import { isAbsolute, sep } from "node:path";
import { type Api, GrammyError, InputFile } from "grammy";
import type { Message, ReactionTypeEmoji } from "grammy/types";
import { fetchBytes } from "../../base/fetch.ts";
import { codeOf, invalid, MIB, MINUTE, messageOf } from "../../base/index.ts";
import { neverGiveUp } from "../connection.ts";
import type { BotOptions } from "../manifest.ts";
import { defineSource, type OutgoingMessage, type Place } from "../source.ts";
import { createApi, DEFAULT_API_ROOT, explain } from "./api.ts";
import { TELEGRAM_HTML } from "./format.ts";
import { SHARED_IDS } from "./incoming.ts";
import { MAX_TEXT } from "./pieces.ts";
import { POLL_SECONDS, poll } from "./poll.ts";

const CALL_SECONDS = 30;
const UPLOAD_SECONDS = 240;
const ALLOWED_REACTIONS = "Telegram allows only some reactions, such as 👍 👎 ❤ 🔥 🎉 🤔 👀 👌 🙏 💯.";

export default defineSource<BotOptions>({
  create({ tokenEnv = "TELEGRAM_BOT_TOKEN", apiRoot = DEFAULT_API_ROOT }, context) {
    const token = context.secret(tokenEnv);
    const api = createApi(token, apiRoot, CALL_SECONDS);
    let inConflict = false;

    /** Makes a request to a chat, and again under the new id if the group has become a supergroup. */
    const call = async <Result>(place: Place, request: (chat: number) => Promise<Result>): Promise<Result> => {
      try {
        return await request(Number(place.id));
      } catch (error) {
        const moved = error instanceof GrammyError ? error.parameters.migrate_to_chat_id : undefined;
        if (!moved || String(moved) === place.id) explain(error);
        await context.moveGroup(place.id, String(moved));
        return call({ ...place, id: String(moved) }, request);
      }
    };

    return {
      markup: TELEGRAM_HTML,
      limits: { text: MAX_TEXT, fileBytes: 50 * MIB },
      buttons: true,

      async run(signal) {
        // A first poll that does not wait shows the source as working at once. But it also succeeds while another
        // program is polling, so after a conflict it would hide the fault.
        await poll(createApi(token, apiRoot, POLL_SECONDS + 10, signal), context, signal, !inConflict)
          .catch((error: unknown) => {
            inConflict = error instanceof GrammyError && error.error_code === 409;
            explain(error);
          })
          .catch(neverGiveUp);
      },

      personId(given) {
        if (/^[1-9]\d*$/.test(given) && !SHARED_IDS.includes(given)) return given;
        throw invalid(
          `${given} is not a Telegram user's id, which is a number. Have them write to the bot, and use \`switchboard pair\`.`,
        );
      },

      async send(message) {
        const cancellable = createApi(token, apiRoot, message.file ? UPLOAD_SECONDS : CALL_SECONDS, message.signal);
        return String((await call(message.place, (chat) => sendTo(cancellable, chat, message))).message_id);
      },

      async edit(place, id, text, plain) {
        const edited = call(place, (chat) => api.editMessageText(chat, Number(id), text, formatting(plain)));
        await edited.catch((error: unknown) => {
          if (!messageOf(error).includes("message is not modified")) throw error;
        });
      },

      async react(place, id, given) {
        const emoji = given.replaceAll("\ufe0f", "") as ReactionTypeEmoji["emoji"];
        const reacted = call(place, (chat) => api.setMessageReaction(chat, Number(id), [{ type: "emoji", emoji }]));
        await reacted.catch((error: unknown) => {
          throw messageOf(error).includes("REACTION_INVALID") ? new Error(ALLOWED_REACTIONS) : error;
        });
      },

      async typing(place) {
        await call(place, (chat) => api.sendChatAction(chat, "typing", threadOf(place)));
      },

      async download({ id }) {
        const { file_path: path = "" } = await api.getFile(id).catch(explain);
        if (isAbsolute(path)) return readLocalFile(path, token);
        return fetchBytes(`${apiRoot}/file/bot${token}/${path}`, MINUTE);
      },
    };
  },
});

/**
 * A self-hosted Bot API server serves no files, and keeps them in a folder named after the token, with ~ for its colon
 * where a name can have none. Nothing outside that folder is read, whatever the server says.
 */
async function readLocalFile(path: string, token: string): Promise<Uint8Array> {
  try {
    const real = await realpath(path);
    if (real.split(sep).some((folder) => folder.replace("~", ":") === token)) return await readFile(real);
  } catch (error) {
    throw new Error(
      `The Bot API server's file cannot be read (${codeOf(error)}). The hub needs its folder at the same path.`,
    );
  }
  throw new Error("The Bot API server named a file outside this bot's folder.");
}

function sendTo(api: Api, chat: number, message: OutgoingMessage): Promise<Message> {
  const { place, text, plain, file, replyTo, buttons, silent } = message;
  const common = {
    ...threadOf(place),
    disable_notification: silent,
    reply_parameters: Number(replyTo) ? { message_id: Number(replyTo), allow_sending_without_reply: true } : undefined,
  };
  if (!file) {
    const keys = buttons?.map(({ label, data }) => ({ text: label, callback_data: data }));
    const reply_markup = keys && { inline_keyboard: keys.length > 2 ? keys.map((key) => [key]) : [keys] };
    return api.sendMessage(chat, text, { ...common, ...formatting(plain), reply_markup });
  }
  const asDocument = (): Promise<Message> => api.sendDocument(chat, new InputFile(file.path, file.name), common);
  if (!/\.(?:jpe?g|png|webp)$/i.test(file.name)) return asDocument();
  return api.sendPhoto(chat, new InputFile(file.path, file.name), common).catch((error: unknown) => {
    // Too large, or too long and thin, to be a photo.
    if (error instanceof GrammyError && [400, 413].includes(error.error_code)) return asDocument();
    throw error;
  });
}

function threadOf({ thread }: Place): { message_thread_id?: number } {
  return thread ? { message_thread_id: Number(thread) } : {};
}

/** No previews: Telegram would fetch any address in a command that still waits for approval. */
function formatting(plain: boolean): { parse_mode?: "HTML"; link_preview_options: { is_disabled: true } } {
  return { parse_mode: plain ? undefined : "HTML", link_preview_options: { is_disabled: true } };
}
