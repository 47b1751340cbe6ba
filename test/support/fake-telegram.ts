import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as delay } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { createWorld } from "./world.ts";

export const TOKEN = "4242424242:AAFakeTokenForTests_0123456789abcdefg";
export const BOT = { id: 4242424242, is_bot: true, first_name: "Test", username: "test_bot" };

const REACTIONS = "👍 👎 ❤ 🔥 🎉 🤔 👀 👌 🙏 💯".split(" ");
const TAGS = /^(b|i|s|u|code|pre|blockquote|code class="language-[^"]+"|a href="[^"]+")$/;

const refuse = (error_code, description, parameters) => {
  throw { ok: false, error_code, description, parameters };
};

/** The text that Telegram would show, or its refusal of the HTML. */
export function parseHtml(html) {
  const open = [];
  const bad = (why) => refuse(400, `Bad Request: can't parse entities: ${why}`);
  const text = html.replace(/<(\/?)([^<>]*)>|&(\w+);|[<>&]/g, (match, closing, tag, entity) => {
    if (entity) return { lt: "<", gt: ">", amp: "&", quot: '"' }[entity] ?? bad(match);
    if (tag === undefined || (!closing && !TAGS.test(tag))) bad(match);
    if (!closing && open.includes("code")) bad("a tag inside code");
    if (!closing) open.push(tag.split(" ")[0]);
    else if (open.pop() !== tag) bad(`unmatched ${match}`);
    return "";
  });
  return open.length > 0 ? bad("unclosed tag") : text;
}

/** A Bot API on loopback, with the real one's offsets, conflicts, limits and errors. */
export class FakeTelegram {
  bot = BOT;
  updates = [];
  sent = [];
  calls = [];
  files = new Map();
  /** By method, what its next calls do: an error, "reset", "hang", or undefined to succeed. */
  faults = {};
  /** How many calls that were made to hang are still open. */
  hanging = 0;
  nextUpdateId = 500;
  #nextMessageId = 1;
  #waiting;
  #server = createServer((request, response) => this.#serve(request, response));

  static async start() {
    const fake = new FakeTelegram();
    await once(fake.#server.listen(0, "127.0.0.1"), "listening");
    fake.apiRoot = `http://127.0.0.1:${fake.#server.address().port}`;
    return fake;
  }

  close() {
    this.#server.close().closeAllConnections();
  }

  push(update) {
    this.updates.push({ update_id: this.nextUpdateId++, ...update });
    this.#waiting?.();
  }

  say(from, text, more = {}) {
    const user = { id: Number(from), is_bot: false, first_name: `User ${from}`, username: `user${from}` };
    const message = {
      message_id: this.#nextMessageId++,
      date: Math.floor(Date.now() / 1000),
      from: user,
      chat: { id: user.id, type: "private" },
      text,
      ...more,
    };
    this.push({ message });
    return message;
  }

  press(from, data) {
    this.push({
      callback_query: { id: `press${this.nextUpdateId}`, from: { id: Number(from), first_name: "x" }, data },
    });
  }

  sentTo = (chat) => this.sent.filter(({ chat_id }) => String(chat_id) === String(chat));
  callsOf = (name) => this.calls.filter(({ method }) => method === name);

  get driver() {
    const buttonsOf = ({ reply_markup }) =>
      Object.fromEntries(
        (reply_markup?.inline_keyboard.flat() ?? []).map((key) => [
          key.text,
          (person) => this.press(person, key.callback_data),
        ]),
      );
    return {
      entry: { type: "telegram", apiRoot: this.apiRoot },
      secrets: { TELEGRAM_BOT_TOKEN: TOKEN },
      people: { approver: "1", member: "2", stranger: "3" },
      say: (person, text) => void this.say(person, text),
      sentTo: (person) => this.sentTo(person).map((message) => ({ text: message.shown, buttons: buttonsOf(message) })),
      failSend: (successes) => {
        this.faults.sendMessage = [
          ...Array(successes),
          { error_code: 429, description: "Too Many Requests", parameters: { retry_after: 1 } },
        ];
      },
      close: () => this.close(),
    };
  }

  async #serve(request, response) {
    const [, isFile, token, method] = /^(\/file)?\/bot([^/]+)\/(.+)$/.exec(request.url) ?? [];
    const body = Buffer.concat(await request.toArray().catch(() => []));
    try {
      if (token !== TOKEN) refuse(401, "Unauthorized");
      if (isFile) return response.end(this.files.get(method) ?? refuse(404, "Not Found"));
      const params = request.headers["content-type"]?.includes("multipart")
        ? { multipart: body.toString(), chat_id: /name="chat_id"\r\n\r\n(.*)/.exec(body)?.[1] }
        : JSON.parse(body.toString() || "{}");
      const fault = this.faults[method]?.shift();
      this.calls.push({ method, ...params, fault, at: performance.now() });
      if (fault === "reset") return request.socket.destroy();
      if (fault === "hang") {
        this.hanging++;
        return response.on("close", () => this.hanging--);
      }
      if (fault) refuse(fault.error_code, fault.description, fault.parameters);
      response.end(JSON.stringify({ ok: true, result: await this.#methods[method](params) }));
    } catch (error) {
      response.writeHead(error.error_code ?? 500).end(JSON.stringify(error));
    }
  }

  #show({ text, parse_mode, reply_markup }) {
    const shown = parse_mode === "HTML" ? parseHtml(text) : text;
    if (!shown.trim()) refuse(400, "Bad Request: message text is empty");
    if (shown.length > 4096) refuse(400, "Bad Request: message is too long");
    if (reply_markup?.inline_keyboard.flat().some((key) => Buffer.byteLength(key.callback_data) > 64))
      refuse(400, "Bad Request: BUTTON_DATA_INVALID");
    return shown;
  }

  #record(message) {
    this.sent.push({ shown: "", ...message, message_id: this.#nextMessageId++ });
    return { message_id: this.#nextMessageId - 1 };
  }

  #methods = {
    getMe: () => this.bot,
    getUpdates: async ({ offset = 0, limit = 100, timeout = 0 }) => {
      this.#waiting?.("rival");
      this.updates = this.updates.filter(({ update_id }) => update_id >= offset);
      if (this.updates.length === 0) {
        const woken = await Promise.race([
          new Promise((wake) => (this.#waiting = wake)),
          delay(Math.min(timeout, 50) * 1000, undefined, { ref: false }),
        ]);
        if (woken === "rival") refuse(409, "Conflict: terminated by other getUpdates request");
      }
      return this.updates.filter(({ update_id }) => update_id >= offset).slice(0, limit);
    },
    sendMessage: (params) => this.#record({ ...params, shown: this.#show(params) }),
    sendPhoto: (params) => this.#record({ ...params, kind: "photo" }),
    sendDocument: (params) => this.#record({ ...params, kind: "document" }),
    editMessageText: (params) => {
      const message =
        this.sent.find(({ message_id }) => message_id === params.message_id) ??
        refuse(400, "Bad Request: message to edit not found");
      if (message.text === params.text && !message.reply_markup) refuse(400, "Bad Request: message is not modified");
      return Boolean(
        Object.assign(message, { text: params.text, shown: this.#show(params), reply_markup: params.reply_markup }),
      );
    },
    setMessageReaction: ({ reaction }) =>
      REACTIONS.includes(reaction[0].emoji) || refuse(400, "Bad Request: REACTION_INVALID"),
    sendChatAction: () => true,
    answerCallbackQuery: () => true,
    getFile: ({ file_id }) =>
      this.files.has(file_id)
        ? { file_id, file_path: this.localPaths?.[file_id] ?? file_id }
        : refuse(400, "Bad Request: file is too big"),
  };
}

/** A hub with a bot called "tg", whose approver is user 1. */
export const startTelegramWorld = (options, config) => telegramWorld((world) => world.startHub(), options, config);

/** The same, with the hub in the test's own process. */
export const serveTelegramWorld = (options, config) => telegramWorld((world) => world.serve(), options, config);

async function telegramWorld(start, options = {}, config = {}) {
  const telegram = await FakeTelegram.start();
  onTestFinished(() => telegram.close());
  const sources = { tg: { type: "telegram", apiRoot: telegram.apiRoot, ...options } };
  const world = await createWorld({ sources, ...config }, { TELEGRAM_BOT_TOKEN: TOKEN });
  await start(world);
  await world.call("allow", { source: "tg", id: "1", role: "approver" });
  const shown = (chat) =>
    telegram
      .sentTo(chat)
      .map((message) => message.shown)
      .join("\n---\n");
  return { world, telegram, shown };
}
