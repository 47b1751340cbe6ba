import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { jetstream, jetstreamManager } from "@nats-io/jetstream";
import { Objm } from "@nats-io/obj";
import { connect } from "@nats-io/transport-node";
import { expect, onTestFinished, test, vi } from "vitest";
import { describeWith, works } from "../../support/needs.ts";
import {
  ack,
  createWorld,
  eventsOf,
  freePort,
  serveWorld,
  startWorld,
  tempFolder,
  textsOf,
} from "../../support/world.ts";

const SERVER = ["nats-server", "/usr/sbin/nats-server"].find((command) => works(command, "--version"));
const subject = "switchboard.ci";
const IS_LONG = import.meta.env.MODE === "long";

async function natsNode(more = "", env = {}, store = "") {
  const [folder, port] = [tempFolder(), await freePort()];
  writeFileSync(
    join(folder, "conf"),
    `listen: "127.0.0.1:${port}"\nserver_name: n${port}\njetstream { store_dir: "${folder}"\n${store} }\n${more}`,
  );
  let child;
  const node = {
    url: `nats://127.0.0.1:${port}`,
    log: "",
    async start() {
      node.log = "";
      child = spawn(SERVER, ["-c", join(folder, "conf")], { env: { PATH: process.env.PATH, ...env } });
      child.stderr.on("data", (text) => (node.log += text));
      await expect.poll(() => node.log).toContain("Server is ready");
    },
    kill: () => child.kill("SIGKILL") && once(child, "exit"),
  };
  onTestFinished(() => node.kill());
  await node.start();
  return node;
}

async function clientOf({ url }) {
  const connection = await connect({ servers: url });
  onTestFinished(() => connection.close());
  return connection;
}

const fleet = (url, more) => ({ fleet: { type: "nats", url, subject, ...more } });
const isUp = (world) =>
  expect
    .poll(async () => (await world.status()).sources[0], { timeout: 60_000 })
    .toEqual({ name: "fleet", type: "nats", detail: expect.any(String) });

async function startEdge(url, { start = serveWorld, secrets, ...more } = {}) {
  const sources = { ...fleet(url, { consume: false, ...more }), hook: { type: "webhook", secretEnv: "HOOK" } };
  const edge = await start(
    { sources, routes: [{ source: ["http", "hook"], forward: "fleet" }] },
    { HOOK: "hook-secret", ...secrets },
  );
  await isUp(edge);
  return edge;
}

async function startWorker(url, { start = serveWorld, ...more } = {}) {
  const worker = await start({ sources: fleet(url, more) });
  await isUp(worker);
  return worker;
}

const duplicatesOf = async (world) => Number(/duplicates: (\d+)/.exec((await world.status()).sources[0].detail)[1]);

/** Acknowledges what a session gets, until it has had `n` events, it is closed, or the test ends. */
async function acknowledgeAll(session, n = Infinity) {
  let isOver = false;
  onTestFinished(() => (isOver = true));
  for (let done = 0; done < n; ) {
    await vi.waitUntil(() => isOver || eventsOf(session).length > done, { timeout: 400_000, interval: 10 });
    if (isOver) return;
    const fresh = eventsOf(session).slice(done);
    done += fresh.length;
    await ack(session, ...fresh);
  }
}

describeWith("nats-server and openssl", SERVER && works("openssl", "version"), "across machines", () => {
  test("over TLS, with the docs' least-privilege config: replies come back, large payloads arrive, prompts stay local", async () => {
    const [cert, key] = ["cert", "key"].map((name) => join(tempFolder(), name));
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost".split(" ");
    const names = ["-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"];
    execFileSync("openssl", [...request, ...names, "-keyout", key, "-out", cert], { stdio: "ignore" });
    const permissions = /```hcl\n([\s\S]*?)```/.exec(readFileSync("docs/nats.md", "utf8"))[1];
    const nats = await natsNode(`tls { cert_file: "${cert}", key_file: "${key}" }\n${permissions}`, {
      EDGE_PASSWORD: "edge-pass",
      WORKER_PASSWORD: "worker-pass",
    });
    const edge = await startEdge(nats.url, {
      user: "edge",
      passwordEnv: "P",
      tls: { caFile: `~/../../${relative(tmpdir(), cert)}` },
      secrets: { P: "edge-pass" },
    });
    const worker = await createWorld();
    await worker.serve();
    const flags = ["--url", nats.url, "--subject", subject, "--user", "worker", "--ca", cert];
    const add = (password) => worker.run(["source", "add", "nats", "fleet", ...flags, "--token", password]);
    expect((await add("wrong-pass")).stderr).toMatch(/Authorization.*Nothing was saved/i);
    expect((await add("worker-pass")).stderr).toBe("");
    const [claude, stream] = [await worker.session(), await edge.stream()];

    const waiting = edge.post("status?", { path: "/?wait=40" });
    const { meta } = await claude.nextEvent();
    expect(meta).toMatchObject({ via: "fleet", origin: "http", user: "dev", next: "reply" });
    await expect.poll(async () => (await edge.get(`/events/${meta.event_id}`)).state).toBe("forwarded");
    const { requestId } = claude.requestPermission();
    await claude.callTool("reply", { chat_id: meta.chat_id, text: "looking", event_ids: [] });
    await claude.callTool("reply", { chat_id: meta.chat_id, text: "green" });
    expect(await waiting).toMatchObject({ id: meta.event_id, state: "done", reply: "green" });
    expect(stream.text).toMatch(/looking[\s\S]*green/);

    await edge.post(`yes ${requestId}`);
    await claude.nextEvent();
    expect([claude.verdicts, stream.text.includes(requestId)]).toEqual([[], false]);

    const body = JSON.stringify({ log: "x".repeat(3_000_000), last: "the end" });
    const { id } = await edge.http("POST", "/hooks/hook", { body, headers: { authorization: "Bearer hook-secret" } });
    await claude.nextEvent();
    expect((await claude.callTool("get_event", { event_id: id, path: "last" })).text).toContain("the end");
    expect(nats.log).not.toContain("Violation");
  });

  test("with NATS down the edge keeps accepting, and drains afterwards in order", async () => {
    const nats = await natsNode();
    const [edge, worker] = [await startEdge(nats.url), await startWorker(nats.url)];
    const claude = await worker.session();
    await nats.kill();
    for (const text of ["one", "two", "three"])
      expect(await edge.post(text)).toMatchObject({ status: 200, state: "queued" });
    await expect.poll(() => edge.cli("status")).toContain("Events are kept here");
    expect((await (await edge.session()).callTool("inbox", { take: true })).text).toMatch(/^No open events/);
    await nats.start();
    await expect.poll(() => textsOf(claude), { timeout: 40_000 }).toEqual(["one", "two", "three"]);
  });

  test("any program can publish; a malformed message blocks nothing; a worker takes only what it has room for", async () => {
    const nats = await natsNode();
    const [idle, worker] = [await startWorker(nats.url, { ackSeconds: 8 }), await startWorker(nats.url)];
    const connection = await clientOf(nats);
    const bad = [
      "not json",
      '{"v":2,"text":"x"}',
      '{"v":1,"object":"gone"}',
      '{"v":1,"text":"x","results":"$JS.API.STREAM.DELETE.x"}',
    ];
    const good = Array.from({ length: 25 }, (_, i) =>
      JSON.stringify({ v: 1, text: `job ${i}`, meta: { n: i, image_path: "/etc/passwd" } }),
    );
    for (const message of [...bad, ...good]) await jetstream(connection).publish(subject, message);

    const inProgress = new Set();
    connection.subscribe("$JS.ACK.>", {
      callback: (_error, signal) => signal.string() === "+WPI" && inProgress.add(signal.subject),
    });
    await connection.flush();
    const claude = await worker.session();
    // Each message that is held is reported as work in progress, so that NATS does not offer it again.
    await expect.poll(() => [eventsOf(claude).length, inProgress.size]).toEqual([20, 20]);
    expect(claude.events[0].meta).toEqual({
      event_id: expect.any(String),
      via: "fleet",
      ts: expect.any(String),
      next: "ack",
      n: "0",
    });
    expect([(await idle.json("events")).length, await worker.status()]).toMatchObject([
      0,
      { events: { pushed: 20, queued: 0, filtered: 4 } },
    ]);

    await worker.end(claude);
    const other = await idle.session("other");
    await acknowledgeAll(other, 25);
    expect(textsOf(other).toSorted()).toEqual(good.map((message) => JSON.parse(message).text).toSorted());
    await expect.poll(() => duplicatesOf(idle)).toBeGreaterThanOrEqual(20);
  });

  test("a large message arrives whole, with or without a payload, and one past a limit is filtered or left for later", async () => {
    const nats = await natsNode("max_payload: 2MB");
    const worker = await serveWorld({ sources: fleet(nats.url), limits: { uploadBytes: 5 * 2 ** 20 } });
    const claude = await worker.session();
    await isUp(worker);
    const connection = await clientOf(nats);
    const publish = (message) => jetstream(connection).publish(subject, JSON.stringify({ v: 1, ...message }));
    const objects = await new Objm(connection).create("switchboard_ci");
    for (const mebibytes of [11, 9]) {
      const [name, filler] = [`of${mebibytes}`, "x".repeat(mebibytes * 2 ** 20)];
      const large = { v: 1, ...(mebibytes === 9 ? { text: filler } : { text: name, payload: filler }) };
      await objects.putBlob({ name }, Buffer.from(JSON.stringify(large)));
      await publish({ object: name });
    }
    const long = `${"x".repeat(1_500_000)} the end`;
    await publish({ id: "text", text: long });
    await publish({ id: "payload", text: "short", payload: { long } });

    await expect.poll(() => eventsOf(claude).length).toBe(2);
    const endOf = async (input) => (await claude.callTool("get_event", { offset: 1_500_000, ...input })).text.slice(-8);
    expect([await endOf({ event_id: "text" }), await endOf({ event_id: "payload", path: "long" })]).toEqual([
      " the end",
      " the end",
    ]);
    await expect
      .poll(() => worker.call("listEvents", { state: "filtered", limit: 9 }))
      .toMatchObject([{ reason: expect.stringContaining("over 8 MiB") }]);
    expect((await worker.call("listEvents", { limit: 9 })).length).toBe(3);
    await worker.configure({ sources: fleet(nats.url) });
    await expect
      .poll(async () => (await worker.call("listEvents", { limit: 9 })).map(({ summary }) => summary))
      .toContain("of11");
  });

  test("many events that no worker can take hold up no other, are reported, and go to a session that opens", async () => {
    const nats = await natsNode();
    const worker = await startWorker(nats.url);
    const js = jetstream(await clientOf(nats));
    const publish = (event) => js.publish(subject, JSON.stringify({ v: 1, ...event }));
    const unwanted = [{ to: "nobody" }, ...Array(IS_LONG ? 3000 : 100).fill({ repository: "acme/gone" })];
    await Promise.all(unwanted.map((address) => publish({ text: "unwanted", ...address })));
    // Three other workers have passed them on already.
    const consumer = await js.consumers.get("switchboard_ci", "workers_switchboard_ci");
    for (let offers = 0; offers < 3; offers++) {
      const offered = [];
      for await (const message of await consumer.fetch({ max_messages: unwanted.length })) offered.push(message);
      for (const message of offered) message.nak();
    }
    await publish({ text: "for later", to: "later" });
    await publish({ text: "wanted" });

    const claude = await worker.session();
    await expect.poll(() => textsOf(claude)).toEqual(["wanted"]);
    const later = await worker.session("later");
    await expect
      .poll(async () => (await worker.status()).faults, { timeout: 40_000, interval: 100 })
      .toEqual([expect.stringMatching(/No worker has taken \d+ events, (?=.*named nobody).*a session in acme\/gone/)]);
    await expect.poll(() => textsOf(later), { timeout: 40_000 }).toEqual(["for later"]);
  }, 120_000);

  test("a message over the stream's max_msg_size arrives, and one that NATS cannot hold is parked", async () => {
    const nats = await natsNode();
    const connection = await clientOf(nats);
    const { streams } = await jetstreamManager(connection);
    await streams.add({ name: "own", subjects: [subject], max_msg_size: 2000 });
    const [edge, worker] = [await startEdge(nats.url), await startWorker(nats.url)];
    const claude = await worker.session();
    const large = "x".repeat(5000);
    await edge.post(large);
    expect((await claude.nextEvent()).content).toBe(large);

    await streams.update("OBJ_switchboard_ci", { max_msg_size: 2000 });
    const { id } = await edge.post(large);
    await edge.post("small");
    expect((await claude.nextEvent()).content).toBe("small");
    await expect
      .poll(() => edge.call("showEvent", { id }))
      .toMatchObject({ state: "parked", reason: expect.stringContaining("Raise the limits") });
  });

  test.each([
    ["bucket", "", 100_000],
    ["server", "", undefined, "max_file_store: 300000"],
    ["account", "accounts { a { jetstream { max_file: 300000 }, users: [{ user: a }] } }\nno_auth_user: a"],
  ])(
    "a large event that a full %s refuses is parked, and holds up no other",
    async (_name, limit, max_bytes, store) => {
      const nats = await natsNode(`max_payload: 20000\n${limit}`, {}, store);
      if (max_bytes) await new Objm(await clientOf(nats)).create("switchboard_ci", { max_bytes });
      const edge = await startEdge(nats.url);
      const [large, small] = [await edge.post("x".repeat(500_000)), await edge.post("small")];
      const stateOf = async ({ id }) => (await edge.call("showEvent", { id })).state;
      await expect.poll(() => stateOf(large)).toBe("parked");
      // Early 2.9 servers go on counting purged chunks against their own limit.
      if (!store) await expect.poll(() => stateOf(small)).toBe("forwarded");
    },
  );

  test("an event waits for room in a full stream, and one that fits passes it", async () => {
    const nats = await natsNode();
    const { streams } = await jetstreamManager(await clientOf(nats));
    await streams.add({ name: "own", subjects: [subject], max_bytes: 3000, discard: "new" });
    const edge = await startEdge(nats.url);
    const [large, small] = [await edge.post("x".repeat(5000)), await edge.post("small")];
    const stateOf = async ({ id }) => (await edge.call("showEvent", { id })).state;
    await expect.poll(() => Promise.all([large, small].map(stateOf))).toEqual(["queued", "forwarded"]);
    await streams.update("own", { max_bytes: -1 });
    await expect.poll(() => stateOf(large)).toBe("forwarded");
  });

  test("a leaf node with its own JetStream is asked for one replica", async () => {
    const port = await freePort();
    await natsNode(`leafnodes { listen: "127.0.0.1:${port}" }`);
    const leaf = await natsNode(`leafnodes { remotes: [{ url: "nats://127.0.0.1:${port}" }] }`);
    const connection = await clientOf(leaf);
    expect(connection.info.cluster).toBeTruthy();
    await startWorker(leaf.url);
    const { config } = await (await jetstreamManager(connection)).streams.info("switchboard_ci");
    expect(config.num_replicas).toBe(1);
  });

  test("every event survives the killing of an edge, a worker and a cluster node", { timeout: 400_000 }, async () => {
    const routes = await Promise.all([0, 1, 2].map(freePort));
    const cluster = (port) =>
      `cluster { name: c, listen: "127.0.0.1:${port}", routes: ${JSON.stringify(routes.map((each) => `nats://127.0.0.1:${each}`))} }`;
    const nodes = await Promise.all(routes.map((port) => natsNode(cluster(port))));
    const urls = nodes.map(({ url }) => url);
    await expect.poll(() => nodes.map(({ log }) => log).join(), { timeout: 60_000 }).toContain("metadata leader");
    const edges = [await startEdge(urls, { start: startWorld }), await startEdge(urls)];
    const workers = [];
    for (const start of [startWorld, serveWorld, serveWorld])
      workers.push(await startWorker(urls, { start, ackSeconds: 3 }));
    const sessions = await Promise.all(workers.map((worker) => worker.session()));
    for (const session of sessions) acknowledgeAll(session).catch(() => {});

    const accepted = new Map();
    const delivered = () => sessions.flatMap(eventsOf);
    const each = IS_LONG ? 3400 : 100;
    let next = 0;
    /** Posts more events, and causes the fault once the first of them are through. */
    async function inTraffic(fault) {
      const [first, end] = [next, next + each];
      const posting = Array.from({ length: 16 }, async (_, lane) => {
        while (next < end) {
          const text = `event ${next++}`;
          const post = () => edges[lane % 2].post(text, { headers: { "idempotency-key": text } });
          accepted.set((await vi.waitFor(post, { timeout: 60_000, interval: 100 })).id, text);
        }
      });
      await expect.poll(() => delivered().length, { timeout: 120_000 }).toBeGreaterThan(first + each / 10);
      await fault();
      await Promise.all(posting);
    }
    await inTraffic(() => edges[0].killHub().then(() => edges[0].startHub()));
    await inTraffic(() => sessions[0].close("SIGKILL").then(() => workers[0].killHub()));
    await inTraffic(() => nodes[0].kill());

    const doneAtEdges = async () =>
      (await Promise.all(edges.map((edge) => edge.status()))).reduce((sum, { events }) => sum + events.done, 0);
    await expect.poll(doneAtEdges, { timeout: 240_000, interval: 200 }).toBe(next);
    expect(new Map(delivered().map(({ meta, content }) => [meta.event_id, content]))).toEqual(accepted);
    if (!IS_LONG) return;
    const repeats = delivered().length - next;
    const counted = await Promise.all([...edges, ...workers.slice(1)].map(duplicatesOf));
    expect(counted.reduce((sum, n) => sum + n)).toBeGreaterThanOrEqual(repeats);
    console.log(`${next} events: ${repeats} delivered twice; the hubs counted ${counted.join(", ")}.`);
  });
});
