import { once } from "node:events";
import { createServer } from "node:http";
import { WebSocketServer } from "ws";

export const SLACK_SECRETS = { SLACK_BOT_TOKEN: "xoxb-fake-bot-token", SLACK_APP_TOKEN: "xapp-fake-app-token" };
export const BOT_USER = "UBOT1";

const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const shown = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");

/** Socket Mode and the Web API on loopback. Events with no open socket are kept only in history. U1's direct channel is DU1. */
export class FakeSlack {
  messages = [];
  calls = [];
  unacked = new Set();
  /** Whether each of the next posts is rate limited. */
  limited = [];
  /** Runs before each call is answered. It may wait, and may return an HTTP status or one of Slack's errors to answer with. */
  before = () => undefined;
  /** The methods whose caller hung up before the answer. */
  cancelled = [];
  /** Slack may give fewer messages than were asked for. */
  pageSize = 3;
  connections = 0;
  #clock = 0;
  #server = createServer((request, response) => this.#serve(request, response));
  #sockets = new WebSocketServer({ server: this.#server }).on("connection", (socket) => {
    this.connections++;
    socket.on("error", () => {}).on("message", (data) => this.unacked.delete(JSON.parse(data).envelope_id));
    socket.send('{"type":"hello"}');
  });

  static async start() {
    const fake = new FakeSlack();
    await once(fake.#server.listen(0, "127.0.0.1"), "listening");
    fake.origin = `127.0.0.1:${fake.#server.address().port}`;
    return fake;
  }

  close() {
    for (const socket of this.#sockets.clients) socket.terminate();
    this.#server.close().closeAllConnections();
  }

  send(type, payload) {
    const socket = [...this.#sockets.clients].findLast(({ readyState }) => readyState === 1);
    const envelope_id = `envelope${Math.random()}`;
    if (socket && type !== "disconnect") this.unacked.add(envelope_id);
    socket?.send(JSON.stringify({ type, envelope_id, payload }));
  }

  post(message) {
    this.#clock = Math.max(this.#clock + 1, Date.now() * 1000);
    const stored = { ts: `${this.#clock}`.replace(/\d{6}$/, ".$&"), ...message };
    this.messages.push(stored);
    const parent = this.messages.find(({ ts }) => ts === message.thread_ts);
    if (parent) parent.latest_reply = stored.ts;
    this.send("events_api", { event: { type: "message", ...stored } });
    if (stored.text?.includes(`<@${BOT_USER}>`)) this.send("events_api", { event: { type: "app_mention", ...stored } });
    return stored;
  }

  say = (user, text, more) => this.post({ user, text, channel: `D${user}`, ...more });
  sentIn = (channel) => this.messages.filter((message) => message.channel === channel && message.user === BOT_USER);
  callsOf = (name) => this.calls.filter(({ method }) => method === name);

  get driver() {
    const press = (value) => (id) =>
      this.send("interactive", {
        type: "block_actions",
        user: { id },
        channel: { id: `D${id}` },
        actions: [{ value }],
      });
    const buttonsOf = ({ blocks }) =>
      Object.fromEntries((blocks?.[1]?.elements ?? []).map(({ text, value }) => [text.text, press(value)]));
    return {
      entry: { type: "slack", apiRoot: `http://${this.origin}/api` },
      secrets: SLACK_SECRETS,
      people: { approver: "U1", member: "U2", stranger: "U3" },
      say: (person, text) => void this.say(person, escaped(text)),
      sentTo: (person) =>
        this.sentIn(`D${person}`).map((message) => ({ text: shown(message.text), buttons: buttonsOf(message) })),
      failSend: (successes) => this.limited.push(...Array(successes).fill(false), true),
      close: () => this.close(),
    };
  }

  async #serve(request, response) {
    const raw = Buffer.concat(await request.toArray().catch(() => [])).toString();
    const method = request.url.split("/").at(-1);
    const params = Object.fromEntries(new URLSearchParams(raw));
    const token = request.headers.authorization?.slice(7);
    this.calls.push({ ...params, method, raw });
    response.on("close", () => response.writableEnded || this.cancelled.push(method));
    const status = await this.before(method, params);
    if (typeof status === "number") return response.writeHead(status, { "retry-after": "1" }).end();
    if (typeof status === "string") return response.end(JSON.stringify({ ok: false, error: status }));
    if (response.destroyed) return;
    if (method === "upload") return response.end("OK");
    if (method === "download")
      return response.end(token === SLACK_SECRETS.SLACK_BOT_TOKEN ? "file bytes" : "<!DOCTYPE html>");
    if (method === "chat.postMessage" && this.limited.shift())
      return response.writeHead(429, { "retry-after": "1" }).end();
    const isRightToken =
      token === SLACK_SECRETS[method === "apps.connections.open" ? "SLACK_APP_TOKEN" : "SLACK_BOT_TOKEN"];
    const result = isRightToken
      ? this.#answer(method, { ...params, blocks: params.blocks && JSON.parse(params.blocks) })
      : { error: "invalid_auth" };
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ ok: !result.error, ...result }));
  }

  #answer(method, { channel, ts, text, blocks, thread_ts, ...params }) {
    if (text?.length > 4000) return { error: "msg_too_long" };
    if (blocks?.[0]?.text.text.length > 3000) return { error: "invalid_blocks" };
    const inChannel = this.messages.filter((message) => message.channel === channel);
    const size = Math.min(this.pageSize, params.limit ?? 100);
    const page = (messages) => {
      const from = Number(params.cursor ?? 0);
      // A thread's root is listed whatever its age.
      const unread = messages.filter((message) => message.ts > (params.oldest ?? "0") || message.ts === ts);
      return {
        messages: unread.slice(from, from + size),
        response_metadata: { next_cursor: from + size < unread.length ? `${from + size}` : "" },
      };
    };
    const answers = {
      "auth.test": () => ({ user_id: BOT_USER, bot_id: "B1", user: "test-bot", team: "Test" }),
      "apps.connections.open": () => ({ url: `ws://${this.origin}` }),
      "conversations.open": () => ({ channel: { id: `D${params.users}` } }),
      "conversations.history": () =>
        page(inChannel.filter((message) => !message.thread_ts || message.subtype === "thread_broadcast").reverse()),
      "conversations.replies": () => page(inChannel.filter((message) => message.thread_ts === ts || message.ts === ts)),
      "users.info": () => ({ user: { name: params.user.toLowerCase() } }),
      "chat.postMessage": () => ({
        ts: this.post({ user: BOT_USER, bot_id: "B1", channel, text, blocks, thread_ts }).ts,
      }),
      "chat.update": () =>
        Object.assign(inChannel.find((message) => message.ts === ts) ?? { error: "message_not_found" }, {
          text,
          blocks,
        }),
      "chat.postEphemeral": () => ({}),
      "reactions.add": () => (/^[\w+-]+$/.test(params.name) ? {} : { error: "invalid_name" }),
      "files.info": () => ({
        file: { url_private: params.file === "elsewhere" ? "http://127.0.0.1:1/x" : `http://${this.origin}/download` },
      }),
      "files.getUploadURLExternal": () => ({ upload_url: `http://${this.origin}/upload`, file_id: "F1" }),
      "files.completeUploadExternal": () => ({ files: [] }),
    };
    return answers[method]?.() ?? { error: "unknown_method" };
  }
}
