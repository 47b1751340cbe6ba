import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connectIfRunning } from "../../src/link/connect.ts";
import { Peer } from "../../src/link/peer.ts";
import { describeWith, works } from "../support/needs.ts";
import { ack, CLI, createWorld, eventsOf, isRunning, quiet, startWorld, textsOf } from "../support/world.ts";

test("24 sessions started at once give one hub, and each event reaches one of them", { timeout: 120_000 }, async () => {
  const world = await createWorld({ delivery: { window: 0 } });
  const sessions = await Promise.all(Array.from({ length: 24 }, () => world.session("app", { join: false })));
  await expect
    .poll(async () => new Set((await world.status()).sessions.map(({ name }) => name)).size, { timeout: 90_000 })
    .toBe(24);
  await world.sender("dev");
  const ids = [];
  for (let i = 0; i < 48; i++)
    ids.push((await world.post(`event ${i}`, { path: i % 2 ? `/?to=app-${2 + (i % 23)}` : "/" })).id);
  await expect
    .poll(() =>
      sessions
        .flatMap(eventsOf)
        .map(({ meta }) => meta.event_id)
        .sort(),
    )
    .toEqual(ids.sort());
  expect(readFileSync(world.home.log, "utf8").match(/"started"/g)).toHaveLength(1);
});

test.each(["stdin", "SIGINT", "SIGHUP", "SIGTERM"])(
  "a session exits by itself on %s, and the hub lives on",
  async (how) => {
    const world = await createWorld();
    const session = await world.session();
    expect(await session.close(how, 10_000)).toBe(0);
    expect((await world.status()).hub.running).toBe(true);
  },
);

test("a session exits when its parent is killed, though its stdin stays open", async () => {
  const world = await createWorld();
  const script = `console.log(require("child_process").spawn(process.execPath, [${JSON.stringify(CLI)}, "mcp"], { stdio: [3, "ignore", "ignore"] }).pid); setInterval(() => {}, 1000)`;
  const parent = spawn(process.execPath, ["-e", script], {
    env: world.env,
    stdio: ["ignore", "pipe", "ignore", "pipe"],
  });
  const pid = Number(String(await once(parent.stdout, "data")));
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "t", version: "0" } };
  parent.stdio[3].write(
    `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params })}\n{"jsonrpc":"2.0","method":"notifications/initialized"}\n`,
  );
  await expect.poll(async () => (await world.status()).sessions.length).toBe(1);
  parent.kill("SIGKILL");
  await expect.poll(() => isRunning(pid)).toBe(false);
});

test.each(["hub", "session", "both"])(
  "SIGKILL of the %s under load loses nothing accepted, and returns nothing confirmed",
  async (victim) => {
    const world = await startWorld({ delivery: { window: 5 } });
    const [accepted, confirmed, returned] = [new Set(), new Set(), []];
    let running = true;
    const work = async (session) => {
      for (;;) {
        const { meta } = await session.nextEvent();
        if (!meta.event_id) continue;
        if (confirmed.has(meta.event_id)) returned.push(meta.event_id);
        if (!(await ack(session, { meta })).isError) confirmed.add(meta.event_id);
      }
    };
    const start = async () => {
      const session = await world.session();
      work(session).catch(() => {});
      return session;
    };
    const posters = Array.from({ length: 4 }, async () => {
      while (running) {
        const { status, id } = await world.post("load").catch(() => ({}));
        if (status === 200) accepted.add(id);
        await quiet(15);
      }
    });

    const sessions = [await start()];
    for (let round = 0; round < 2; round++) {
      const before = confirmed.size;
      await expect.poll(() => confirmed.size).toBeGreaterThan(before + 30);
      await Promise.all([
        victim !== "session" && world.killHub(),
        victim !== "hub" && quiet(5).then(() => sessions.at(-1).close("SIGKILL")),
      ]);
      if (victim !== "hub") sessions.push(await start());
    }
    running = false;
    await Promise.all(posters);
    await expect
      .poll(async () => (await world.status()).events, { timeout: 40_000 })
      .toMatchObject({ queued: 0, pushed: 0, seen: 0, parked: 0 });
    const delivered = new Set(sessions.flatMap(eventsOf).map(({ meta }) => meta.event_id));
    expect([[...accepted].filter((id) => !delivered.has(id)), returned]).toEqual([[], []]);
    for (const events of sessions.map(eventsOf))
      expect(new Set(events.map(({ meta }) => meta.event_id)).size).toBe(events.length);
  },
);

test("after stop the hub stays down until it is needed, and the session keeps what it held", async () => {
  const world = await startWorld();
  const claude = await world.session();
  await world.post("held");
  await claude.nextEvent();
  await world.cli("stop");
  await quiet(1500);
  expect((await world.json("status")).hub).toMatchObject({ running: false, pid: null });
  expect((await claude.callTool("inbox")).text).toContain("held");
  await world.cli("restart");
  await world.post("next");
  await expect.poll(() => textsOf(claude)).toEqual(["held", "next"]);
});

test("a second hub leaves the first alone, and the state is private", async () => {
  const world = await startWorld();
  const { pid } = (await world.status()).hub;
  expect(await world.run(["hub"])).toMatchObject({ code: 3, stderr: expect.stringContaining("already running") });
  expect((await world.status()).hub.pid).toBe(pid);
  for (const path of [world.home.root, world.home.socket, world.home.database])
    expect(statSync(path).mode & 0o077).toBe(0);
});

test.each([
  [["mcp", "list"], false],
  [["-p", "hi", "--dangerously-load-development-channels", "server:switchboard"], false],
  [["--dangerously-load-development-channels", "server:other"], false],
  [["--dangerously-load-development-channels", "server:other", "server:switchboard"], true],
])("under a shell under `claude %j`, listening is %s", async (flags, listening) => {
  const world = await createWorld();
  const [claude, script] = [join(world.root, "claude"), join(world.root, "spawn.cjs")];
  symlinkSync(process.execPath, claude);
  writeFileSync(
    script,
    `require("child_process").spawn('"${process.execPath}" "${CLI}" mcp; true', { shell: true, stdio: "inherit" })`,
  );
  const session = await world.session("app", { command: claude, commandArgs: [script, ...flags], join: false });
  if (listening) await expect.poll(async () => (await world.status()).sessions).toHaveLength(1);
  else {
    // Starting a hub opens its log at once.
    await session.listTools();
    expect(existsSync(world.home.log), "a session that is not listening starts no hub").toBe(false);
    await world.serve();
  }
  await expect.poll(async () => (await world.status()).sessions).toMatchObject([{ listening }]);
  await session.close("stdin", 5000);
});

test("with the port busy, tools work, status explains, and the hub binds once it is free", async () => {
  const world = await createWorld();
  const squatter = createServer().listen(world.port, "127.0.0.1");
  onTestFinished(() => squatter.close());
  const claude = await world.session();
  expect((await claude.callTool("inbox")).text).toContain(`Port ${world.port} is in use`);
  expect(await world.cli("status")).toContain("set http.port");
  squatter.close();
  await expect.poll(async () => (await world.get("/healthz")).status).toBe(200);
  expect((await world.status()).faults).toEqual([]);
});

test("a broken config is reported and the last good one stays, across a restart too", async () => {
  const world = await startWorld({ http: { allowAnonymous: true } });
  writeFileSync(world.home.config, '{\n  "http": { "port": 1 \n');
  await expect
    .poll(async () => (await world.status()).faults)
    .toEqual([expect.stringMatching(/config.json, line 3.*last good/)]);
  await world.cli("restart");
  expect((await world.post("still here", { as: null })).status).toBe(200);
  world.writeConfig({});
  await expect.poll(async () => (await world.post("closed now", { as: null })).status).toBe(403);
});

test("a config that was never good opens nothing, and the session still answers", async () => {
  const world = await createWorld({ htp: {} });
  const claude = await world.session();
  expect((await claude.callTool("inbox")).text).toContain('"htp" is not a setting');
  expect((await world.status()).http).toEqual({});
});

test("a client of another link version is told what to run, and rubbish on the socket harms nobody", async () => {
  const world = await startWorld();
  const rubbish = await connectIfRunning(world.home);
  await once(rubbish.resume().end("not json\n"), "close");
  const peer = new Peer(await connectIfRunning(world.home));
  await peer.call("greet", { versions: { link: 999, release: "9.0.0" } });
  const session = {
    id: "x",
    name: "x",
    pid: 1,
    project: "/",
    listening: true,
    reason: "",
    ready: true,
    repositories: [],
  };
  await expect(peer.call("join", { session, pushed: [] })).rejects.toThrow(/9\.0\.0.*switchboard restart/);
  peer.close();
});

describeWith(
  "the right to mount a tmpfs",
  works("unshare", "--mount", "mount", "-t", "tmpfs", "none", "/mnt"),
  "a full disk",
  () => {
    test("gets a clear 503, loses nothing, and heals", async () => {
      const world = await createWorld();
      // The small disk exists only for the hub. We reach into it through /proc.
      const script = 'mount -t tmpfs -o size=3m none "$1" && cp "$2" "$1/config.json" && exec "$3" "$4" hub';
      const config = join(world.root, "config.json");
      writeFileSync(config, JSON.stringify({ http: { port: world.port, allowAnonymous: true } }));
      const hub = spawn(
        "unshare",
        ["--mount", "sh", "-c", script, "sh", world.home.root, config, process.execPath, CLI],
        { env: world.env },
      );
      onTestFinished(() => hub.kill("SIGKILL"));
      await once(hub.stdout, "data");
      const inside = `/proc/${hub.pid}/root${world.home.root}`;
      const accepted = [(await world.post("before", { as: null })).id];
      execFileSync("sh", ["-c", `cat /dev/zero > ${inside}/filler 2>/dev/null; true`]);

      expect(await world.post("x".repeat(50_000), { as: null })).toMatchObject({
        status: 503,
        error: expect.stringMatching(/disk.*is full/),
      });
      expect((await world.get(`/events/${accepted[0]}`, null)).state).toBe("queued");
      rmSync(`${inside}/filler`);
      accepted.push((await world.post("after", { as: null })).id);
      for (const id of accepted) expect((await world.get(`/events/${id}`, null)).state).toBe("queued");
      expect((await world.get("/metrics", null)).text).toMatch(
        /state="queued",source="http"} 2\n[\s\S]*switchboard_faults 0/,
      );
    });
  },
);
