// Each hostile input, with its sizes: the stated limit, then ten times the size at which it is known to do harm.
// `play` resolves with the outcome of each thing that it sent. What an attack does in `prepare` is not measured.
// `isStranger` marks input that passes no signature or token, which has tighter bounds.
import { setTimeout as delay } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { repeat } from "../harness.mjs";
import { FORGED, post, send, signed } from "./client.mjs";

const MIB = 2 ** 20;
const UPLOAD = 25 * MIB;
const PROSE = "Some **bold** words, a [link](https://example.com) and `code`, in an otherwise plain sentence.\n\n";

const many = (n, make) => Array.from({ length: n }, (_, i) => make(i));
const fill = (length, pattern) => pattern.repeat(Math.ceil(length / pattern.length)).slice(0, length);
function wrap(start, size, pattern, end = "") {
  const room = size - start.length - end.length;
  const middle = Buffer.alloc(room - (room % Buffer.byteLength(pattern)), pattern);
  return Buffer.concat([Buffer.from(start), middle, Buffer.from(end)]);
}
const longText = (mebibytes, line) => wrap('{"log":"', mebibytes * MIB, line, '"}');
const deliver = (port, body, source = "ci") => post(port, `/hooks/${source}`, body, signed(body));

let messages = 0;
/** The fake platform hands over `n` messages in one go, as a real one does after a poll. */
function say(port, n, make) {
  const list = many(n, (i) => ({ id: `m${++messages}`, sender: { id: "ann" }, text: "hi", ...make(i) }));
  return post(port, "/hooks/chat", JSON.stringify(list));
}

async function reply(claude, chat_id, text, event_ids = []) {
  const result = await claude.callTool("reply", { chat_id, text, event_ids });
  return result.isError ? "refused" : /^\w+/.exec(result.text)[0];
}

/** Keeps connections open for a while, and then says how the hub had answered each. */
async function hold(connections, meanwhile = delay(2000)) {
  await meanwhile;
  const outcomes = await Promise.all(connections.map(({ status }) => Promise.race([status, "open"])));
  for (const { socket } of connections) socket.destroy();
  return outcomes;
}

const markdown = (sizes, make) => ({ sizes, play: ({ claude }, n) => reply(claude, "chat:ann", make(n)) });

/** The attacks of one group are played against one hub, one after another. */
export const ATTACKS = [
  {
    "Reply of nested emphasis, characters": markdown(
      [200_000, 600_000],
      (n) => fill(n / 2, "*a ") + fill(n / 2, "a* "),
    ),
    "Reply of prose, characters": markdown([200_000, 1_990_000], (n) => fill(n, PROSE)),
    "Reply of nested quotes, characters": markdown([200_000, 120_000], (n) => fill(n, ">")),
  },
  {
    "Prompt for a file with emoji and hidden characters, KiB": {
      sizes: [256, 5120],
      async play({ port, claude }, n) {
        const content = fill(n * 1024 - 100, "const warning = 1; // ⚠️ \u200b 👩‍💻 ");
        const preview = JSON.stringify({ file_path: "a.ts", content });
        const { requestId, verdict } = claude.requestPermission({ toolName: "Write", preview });
        await delay(1000);
        await post(port, "/", `no ${requestId}`, { "X-Sender": "approver" });
        return verdict;
      },
    },
  },
  {
    "Unfinished 25 MiB uploads with no secret": {
      isStranger: true,
      sizes: [30, 300],
      play({ port }, n) {
        const [body, headers] = [Buffer.alloc(UPLOAD - 1, "x"), { ...FORGED, "Content-Length": UPLOAD }];
        return hold(many(n, () => send(port, "POST /hooks/ci", headers, body)));
      },
    },
    "Form of `&a&a` with no secret, MiB": {
      isStranger: true,
      sizes: [25, 240],
      play: ({ port }, n) => post(port, "/hooks/ci", wrap("payload=", n * MIB, "&a"), FORGED),
    },
    "Form of escapes with no secret, which Gitea's signature makes us decode, MiB": {
      isStranger: true,
      sizes: [25],
      play: ({ port }, n) =>
        post(port, "/hooks/gitea", wrap("payload=", n * MIB, "a%20+"), { "X-Gitea-Signature": "0".repeat(64) }),
    },
    "Three gzip bodies with no secret, MiB each when expanded": {
      isStranger: true,
      sizes: [25, 250],
      play({ port }, n) {
        const body = Buffer.concat(Array(n).fill(gzipSync(Buffer.alloc(MIB))));
        return Promise.all(many(3, () => post(port, "/hooks/ci", body, { ...FORGED, "Content-Encoding": "gzip" })));
      },
    },
    "Idle connections": {
      isStranger: true,
      sizes: [1000, 10_000],
      play: async ({ port }, n) =>
        hold((await repeat(n / 100, () => delay(15).then(() => many(100, () => send(port))))).flat(), delay(300)),
    },
  },
  {
    "Verified `[{},{},…]`, items": {
      sizes: [300_000, 8_000_000, 20_000_000],
      play: ({ port }, n) => deliver(port, wrap("[", 3 * (n - 1) + 1, "{},", "{}]")),
    },
    "Verified form of `&a&a`, MiB": {
      sizes: [25, 240],
      play: ({ port }, n) => deliver(port, wrap("payload=", n * MIB, "&a")),
    },
  },
  {
    "Verified JSON of one long text, MiB": {
      sizes: [5, 25, 250],
      play: ({ port }, n) => deliver(port, longText(n, "a line of a log. ")),
    },
    "Verified JSON of one long text with symbols and escapes, MiB": {
      sizes: [25],
      play: ({ port }, n) => deliver(port, longText(n, '✓ a \\"line\\" of a log\\n')),
    },
    "Verified JSON of one long text in Japanese, under a route that reads it, MiB": {
      sizes: [25],
      play: ({ port }, n) => deliver(port, longText(n, "日本語のログ\\n"), "routed"),
    },
    "Verified long text that is not JSON, MiB": {
      sizes: [25],
      play: ({ port }, n) => deliver(port, wrap("", n * MIB, "a line of a log\n")),
    },
    "Verified long texts of 25 MiB at once": {
      sizes: [3, 30],
      play({ port }, n) {
        const body = longText(25, "a line of a log. ");
        const headers = signed(body);
        return Promise.all(many(n, () => post(port, "/hooks/ci", body, headers)));
      },
    },
    "Verified long texts of 25 MiB, gzipped, at once": {
      sizes: [3, 30],
      play({ port }, n) {
        const body = longText(25, "a line of a log. ");
        const [small, headers] = [gzipSync(body), { ...signed(body), "Content-Encoding": "gzip" }];
        return Promise.all(many(n, () => post(port, "/hooks/ci", small, headers)));
      },
    },
    "Claude's reads of a long text of 25 MiB, whole and by field": {
      sizes: [1, 10],
      async play({ hub, port, claude }, n) {
        await deliver(port, longText(25, "a line of a log. "), "routed");
        const [{ id: event_id }] = await hub.call("listEvents", { source: "routed", limit: 1 });
        const read = async (path, offset) => (await claude.callTool("get_event", { event_id, path, offset })).isError;
        const failures = await Promise.all(many(n, (i) => [read(undefined, i * MIB), read("log", i * MIB)]).flat());
        return failures.map((hasFailed) => (hasFailed ? "refused" : "read"));
      },
    },
  },
  {
    "Stalled `/events` streams, sent ten replies of 1,000,000 characters": {
      sizes: [64, 400],
      async play({ port, claude }, n) {
        const streams = many(n, () => send(port, "GET /events", { "X-Sender": "bench" }));
        await Promise.all(streams.map(({ status }) => status));
        const replies = await repeat(10, () => reply(claude, "http:bench", fill(1_000_000, "a line of text\n")));
        return [...(await hold(streams, delay(500))), ...replies];
      },
    },
  },
  {
    "Stalled requests for an event that has ten replies of 1,000,000 characters": {
      sizes: [40, 400],
      async play({ port, claude }, n) {
        const headers = { "X-Sender": "bench" };
        const { id } = await (await fetch(`http://127.0.0.1:${port}`, { method: "POST", headers, body: "hi" })).json();
        await repeat(10, () => reply(claude, "http:bench", fill(1_000_000, "a line of text\n"), [id]));
        return hold(many(n, () => send(port, `GET /events/${id}`, headers)));
      },
    },
  },
  {
    "One stranger's button presses": {
      isStranger: true,
      sizes: [30, 1200],
      play: ({ port }, n) => say(port, n, () => ({ press: "eve", data: "allow:1" })),
    },
    Strangers: {
      isStranger: true,
      sizes: [30, 1200],
      play: ({ port }, n) => say(port, n, (i) => ({ sender: { id: `stranger${n}x${i}` } })),
    },
    "Chats whose `typing` and `send` throw": {
      sizes: [1, 10],
      async play({ port, claude }, n) {
        await say(port, n, (i) => ({ thread: `broken${n}x${i}` }));
        return Promise.all(many(n, (i) => reply(claude, `chat:ann/broken${n}x${i}`, "hi")));
      },
    },
    "Voice notes that never download": {
      sizes: [3, 30],
      play: ({ port }, n) =>
        say(port, n, (i) => ({ thread: `voice${n}x${i}`, attachments: [{ id: "a", kind: "voice" }] })),
    },
    "Filtered payloads, 300 MiB in all, MiB each": {
      sizes: [1, 10],
      play: ({ port }, n) =>
        repeat(300 / n, () => deliver(port, wrap(`{"${++messages}":"`, n * MIB, "x ", '"}'), "dropped")),
    },
  },
];
