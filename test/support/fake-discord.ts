import { once } from "node:events";
import { createServer } from "node:http";
import MarkdownIt from "markdown-it";
import { WebSocketServer } from "ws";

export const DISCORD_TOKEN = "fake.discord.token";
export const BOT_ID = "900";

const markdown = new MarkdownIt();
const textOf = ({ type, children, content }) =>
  children?.map(textOf).join("") ?? (/break$/.test(type) ? "\n" : content);
/** The words that a reader sees, with one line break between blocks. */
const shown = (content) =>
  markdown
    .parse(content, {})
    .filter((token) => token.content)
    .map((token) => textOf(token).replace(/\n$/, ""))
    .join("\n");
const refuse = (status, code, message, more) => {
  throw { status, body: { code, message, ...more } };
};

/** Discord's gateway and REST API on loopback. A person's direct channel is their id with a 0 after it. */
export class FakeDiscord {
  messages = [];
  calls = [];
  channels = new Map();
  /** What the next sends do: undefined, "limit", or "lose" to post but drop the answer. */
  sendFaults = [];
  /** Runs before each call is answered. It may wait, and may return an HTTP status, a proxy's `page` or an error's `code`. */
  before = () => undefined;
  /** The routes whose caller hung up before the answer. */
  cancelled = [];
  /** The roles of every server. */
  roles = [];
  identifies = 0;
  resumes = 0;
  identifiesLeft = 1000;
  /** If set, the close code that answers an identify. */
  refuseWith = undefined;
  #session;
  #serial = 0n;
  #server = createServer((request, response) => this.#serve(request, response));
  #sockets = new WebSocketServer({ server: this.#server }).on("connection", (socket) => this.#greet(socket));

  static async start() {
    const fake = new FakeDiscord();
    await once(fake.#server.listen(0, "127.0.0.1"), "listening");
    fake.origin = `127.0.0.1:${fake.#server.address().port}`;
    return fake;
  }

  close() {
    for (const socket of this.#sockets.clients) socket.terminate();
    this.#server.close().closeAllConnections();
  }

  disconnect(code) {
    this.#session.socket.close(code);
  }

  dispatch(t, d) {
    if (!this.#session) return;
    const frame = JSON.stringify({ op: 0, t, d, s: this.#session.log.length + 1 });
    this.#session.log.push(frame);
    if (this.#session.socket.readyState === 1) this.#session.socket.send(frame);
  }

  say(author, content, more = {}) {
    const id = String((BigInt(Date.now() - 1420070400000) << 22n) + ++this.#serial);
    const message = {
      id,
      type: 0,
      channel_id: `${author}0`,
      author: { id: author, username: `user${author}` },
      content,
      timestamp: new Date().toJSON(),
      ...more,
    };
    this.messages.push(message);
    this.dispatch("MESSAGE_CREATE", message);
    return message;
  }

  press(user, custom_id) {
    this.dispatch("INTERACTION_CREATE", {
      id: String(++this.#serial),
      token: "t",
      application_id: BOT_ID,
      type: 3,
      user: { id: user },
      data: { custom_id },
    });
  }

  sentIn = (channel) =>
    this.messages.filter(({ channel_id, author }) => channel_id === channel && author.id === BOT_ID);

  get driver() {
    const buttonsOf = ({ components }) =>
      Object.fromEntries(
        (components?.[0]?.components ?? []).map(({ label, custom_id }) => [
          label,
          (user) => this.press(user, custom_id),
        ]),
      );
    return {
      entry: { type: "discord", apiRoot: `http://${this.origin}/api` },
      secrets: { DISCORD_BOT_TOKEN: DISCORD_TOKEN },
      people: { approver: "1", member: "2", stranger: "3" },
      say: (person, text) => void this.say(person, text),
      sentTo: (person) =>
        this.sentIn(`${person}0`).map((message) => ({
          text: shown(message.content),
          buttons: buttonsOf(message),
        })),
      failSend: (successes) => this.sendFaults.push(...Array(successes), "limit", "lose"),
      close: () => this.close(),
    };
  }

  #greet(socket) {
    const send = (frame) => socket.send(JSON.stringify(frame));
    send({ op: 10, d: { heartbeat_interval: 40_000 } });
    socket
      .on("error", () => {})
      .on("message", (data) => {
        const { op, d } = JSON.parse(data);
        if (op === 1) send({ op: 11 });
        if (op === 2) {
          this.identifies++;
          if (this.refuseWith || d.token !== DISCORD_TOKEN) return socket.close(this.refuseWith ?? 4004);
          this.#session = { id: `session${this.identifies}`, socket, log: [] };
          this.dispatch("READY", {
            session_id: this.#session.id,
            resume_gateway_url: `ws://${this.origin}`,
            user: { id: BOT_ID },
            guilds: [],
          });
        }
        if (op === 6) {
          if (d.session_id !== this.#session?.id) return send({ op: 9, d: false });
          this.resumes++;
          this.#session.socket = socket;
          for (const frame of this.#session.log.slice(d.seq)) socket.send(frame);
          this.dispatch("RESUMED", {});
        }
      });
  }

  async #serve(request, response) {
    const url = new URL(request.url, "http://x");
    const raw = Buffer.concat(await request.toArray().catch(() => [])).toString();
    const body = JSON.parse(
      (request.headers["content-type"]?.includes("multipart") ? /payload_json"\r\n\r\n(.*)/.exec(raw)[1] : raw) || "{}",
    );
    const route = `${request.method} ${decodeURIComponent(url.pathname).replace("/api/v10", "")}`;
    const answer = (status, value, headers) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
    this.calls.push({ route, body, raw });
    response.on("close", () => response.writableEnded || this.cancelled.push(route));
    const status = await this.before(route, url.searchParams);
    if (status?.page) return response.writeHead(status.page, { "content-type": "text/html" }).end("<h1>Blocked</h1>");
    if (status?.code) return answer(403, status);
    if (typeof status === "number") return answer(status, { retry_after: 0.3 }, { "retry-after": "0.3" });
    if (response.destroyed) return;
    try {
      if (route.startsWith("GET /cdn/")) return response.end(`bytes of ${route.slice(9)}`);
      if (!/interactions|webhooks/.test(route) && request.headers.authorization !== `Bot ${DISCORD_TOKEN}`)
        refuse(401, 0, "401: Unauthorized");
      const fault = /^POST .*messages$/.test(route) && this.sendFaults.shift();
      if (fault === "limit") return answer(429, { retry_after: 0.3 }, { "retry-after": "0.3" });
      const result = this.#route(route, body, url.searchParams);
      if (fault === "lose") refuse(502, 0, "Bad Gateway");
      answer(200, result);
    } catch (error) {
      answer(error.status ?? 500, error.body);
    }
  }

  #threads(isListed) {
    const lastIn = (id) => this.messages.findLast(({ channel_id }) => channel_id === id)?.id ?? null;
    const threads = [...this.channels.values()].filter((channel) => channel.type === 11 && isListed(channel));
    return { threads: threads.map((thread) => ({ ...thread, last_message_id: lastIn(thread.id) })), members: [] };
  }

  #route(route, body, query) {
    const [, channel, id] = /\/channels\/(\d+)(?:\/messages\/(\d+))?/.exec(route) ?? [];
    if (body.content?.length > 2000 || body.nonce?.length > 25) refuse(400, 50035, "Invalid Form Body");
    if (route === "GET /users/@me") return { id: BOT_ID, username: "test-bot" };
    if (route === "GET /gateway/bot")
      return {
        url: `ws://${this.origin}`,
        shards: 1,
        session_start_limit: {
          total: 1000,
          remaining: this.identifiesLeft,
          reset_after: 3_600_000,
          max_concurrency: 1,
        },
      };
    if (route === "POST /users/@me/channels") return { id: `${body.recipient_id}0` };
    if (/^GET \/guilds\/\d+\/roles$/.test(route)) return this.roles;
    if (route.endsWith("/threads/active")) return this.#threads(({ archived }) => !archived);
    if (route.endsWith("/threads/archived/public"))
      return this.#threads(({ archived, parent_id }) => archived && parent_id === channel);
    if (route === `GET /channels/${channel}`) return this.channels.get(channel) ?? { id: channel, type: 0 };
    if (route === `GET /channels/${channel}/messages`) {
      const all = this.messages.filter((each) => each.channel_id === channel);
      const limit = Math.min(100, query.get("limit"));
      const page = query.has("before")
        ? all.filter((each) => BigInt(each.id) < BigInt(query.get("before"))).slice(-limit)
        : all.filter((each) => BigInt(each.id) > BigInt(query.get("after"))).slice(0, limit);
      return page.reverse().map(({ guild_id: _notInHistory, ...message }) => message);
    }
    if (route === `POST /channels/${channel}/messages`) {
      return (
        (body.enforce_nonce && this.messages.find(({ nonce }) => nonce === body.nonce)) ||
        this.say(BOT_ID, body.content ?? "", { ...body, channel_id: channel })
      );
    }
    const isAsked = (each) => each.id === id && each.channel_id === channel;
    const message = id && (this.messages.find(isAsked) ?? refuse(404, 10008, "Unknown Message"));
    return route.startsWith("PATCH") ? Object.assign(message, body) : (message ?? {});
  }
}
