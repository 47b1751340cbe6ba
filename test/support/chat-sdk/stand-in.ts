import { generateKeyPairSync, sign } from "node:crypto";
import { once } from "node:events";
import { symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";

/** The folder that scripts/install-adapters filled. */
export const ADAPTERS = process.env.SWITCHBOARD_TEST_ADAPTERS;

export const KEYS = generateKeyPairSync("rsa", { modulusLength: 2048 });

/** A token as a platform signs them, with the key "k1". */
export function signedToken(claims) {
  const now = Math.floor(Date.now() / 1000);
  const content = [
    { alg: "RS256", typ: "JWT", kid: "k1" },
    { iat: now, exp: now + 3600, ...claims },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${content}.${sign("sha256", Buffer.from(content), KEYS.privateKey).toString("base64url")}`;
}

/**
 * A platform that calls a webhook, and has an API to send with. A subclass gives `entry`, `secrets`, `people`,
 * `answer` for its API, `headersFor` to sign a webhook, and the bodies of webhooks in `message` and `press`.
 */
export class StandIn {
  /** What the bot has posted: `{ id, chat, text, buttons }`, where `buttons` is data by label. */
  sent = [];
  requests = [];
  /** The answer to the next send after `successes` more. */
  failure;
  /** Where the hub listens, for as long as it is known to. */
  hook;
  #ids = 0;
  #deliveries = Promise.resolve();
  #server = createServer(async (request, response) => {
    const { method, headers } = request;
    const url = new URL(request.url, this.url);
    const text = Buffer.concat(await request.toArray()).toString();
    const body = text && headers["content-type"]?.includes("json") ? JSON.parse(text) : text;
    const call = { method, path: decodeURIComponent(url.pathname), query: url.searchParams, headers, body };
    this.requests.push(call);
    const [status, answer] = this.answer(call) ?? [404, { error: { code: 404, message: "Not found" } }];
    response.writeHead(status, { "content-type": "application/json" });
    response.end(typeof answer === "string" ? answer : JSON.stringify(answer));
  });

  static async start() {
    const standIn = new this();
    await once(standIn.#server.listen(0, "127.0.0.1"), "listening");
    standIn.url = `http://127.0.0.1:${standIn.#server.address().port}`;
    return standIn;
  }

  nextId() {
    return ++this.#ids;
  }

  /** Records a message, unless a failure is due. */
  record(message, answer) {
    if (this.failure && this.failure.successes-- === 0) return this.failure.answer;
    this.sent.push(message);
    return [200, answer];
  }

  prepareHome(home) {
    symlinkSync(resolve(ADAPTERS, "node_modules"), join(home, "node_modules"));
    if (!this.signsInFor) return;
    const signIn = new URL(`sign-in.mjs?to=${this.url}`, import.meta.url);
    writeFileSync(join(home, "adapter.mjs"), `import "${signIn}";\nexport * from "${this.signsInFor}";\n`);
  }

  /** One try at a webhook. Resolves with its status. */
  async post(payload, headers) {
    const body = JSON.stringify(payload);
    const response = await fetch(this.hook.url, {
      method: "POST",
      body,
      headers: { "content-type": "application/json", ...(headers ?? this.headersFor(body)) },
    });
    await response.arrayBuffer();
    return response.status;
  }

  /** Repeats a webhook until it is answered with 200, after those before it. The hub may be killed meanwhile. */
  deliver(payload) {
    this.#deliveries = this.#deliveries.then(async () => {
      while (this.#server.listening) {
        const { hook } = this;
        const answer = hook && (await this.post(payload).catch((error) => error.cause?.code));
        if (answer === 200) return;
        // A connection may be reset by a hub that still runs. Only a refused one shows that it has gone.
        if (answer === "ECONNREFUSED" && this.hook === hook) this.hook = undefined;
        await delay(25);
      }
    });
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  get driver() {
    return {
      entry: this.entry,
      secrets: this.secrets,
      people: this.people,
      removesButtons: this.removesButtons,
      prepareHome: (home) => this.prepareHome(home),
      hubStarted: ({ url, source }) => {
        this.hook = { url: `${url}/hooks/${source}` };
      },
      say: (person, text) => this.deliver(this.message(person, text)),
      sentTo: (person) => this.sentTo(person),
      failSend: (successes) => {
        this.failure = { successes, answer: [503, { error: { code: 503, message: "Unavailable" } }] };
      },
      close: () => this.close(),
    };
  }

  /** A card of buttons counts as part of the message above it. */
  sentTo(person) {
    const messages = [];
    for (const { text, buttons } of this.sent.filter(({ chat }) => chat === this.chatOf(person))) {
      if (!buttons) messages.push({ text: this.shown(text) });
      for (const [label, data] of Object.entries(buttons ?? {})) {
        messages.at(-1).buttons ??= {};
        messages.at(-1).buttons[label] = (presser) => this.deliver(this.press(presser, data, label));
      }
    }
    return messages;
  }

  /** The text that a person sees. */
  shown(text) {
    return text.replace(/^```\n|\n```$/gm, "");
  }
}
