// What Switchboard costs in Claude's context, and in the time that a hosted session takes to reach the model.
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { CLI, FAKE_CHAT, Hub, median, repeat } from "../harness.mjs";
import { round, show } from "../report.mjs";

export async function context() {
  for (const [name, sources] of [
    ["", {}],
    [", with a chat source", { chat: FAKE_CHAT }],
  ]) {
    const hub = await Hub.start({ sources });
    const child = spawn(process.execPath, [CLI, "mcp"], { env: hub.env, cwd: hub.root });
    const lines = createInterface({ input: child.stdout });
    const call = async (method, params) => {
      child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: method, method, params })}\n`);
      return JSON.parse(await once(lines, "line")).result;
    };
    const clientInfo = { name: "bench", version: "0" };
    const { instructions } = await call("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
    const { tools } = await call("tools/list", {});
    child.kill();
    hub.stop();
    show(`Instructions and tools${name}`, `${round(Buffer.byteLength(instructions + JSON.stringify(tools)))} bytes`);
  }
}

/** Needs the real client, and a machine or namespace with no network, so that nothing leaves it. */
export async function hosted() {
  const claude = process.env.SWITCHBOARD_TEST_CLAUDE;
  const isOffline = Object.values(networkInterfaces()).every((addresses) =>
    addresses.every(({ internal }) => internal),
  );
  if (!claude || !isOffline) return show("Hosted sessions", "Skipped: see docs/performance.md");
  await compareStarts(claude, "unconfined", { confine: false }, 5);
  await compareStarts(claude, "in a new workspace and the sandbox", {}, 0);
}

async function compareStarts(claude, name, settings, warmMessages) {
  const model = await startModel();
  const hub = await Hub.start();
  hub.cli("stop");
  const path = mkdtempSync(join(tmpdir(), "switchboard-bench-"));
  if (settings.confine !== false) makeRepository(path, hub.env);
  const config = {
    http: { port: 0 },
    hosting: { command: claude },
    projects: { app: { path, dailyUsd: 1000, ...settings } },
  };
  writeFileSync(join(hub.root, "config.json"), JSON.stringify(config));
  Object.assign(hub.env, {
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: "sk-ant-dummy-key-for-an-offline-test",
    DISABLE_AUTOUPDATER: "1",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  });
  hub.cli("restart");
  await hub.status();
  const post = (body) =>
    fetch(`http://127.0.0.1:${hub.port}/?wait=60`, { method: "POST", headers: { "x-sender": "bench" }, body });
  const pids = async () => (await hub.status()).projects[0].conversations.flatMap(({ pid }) => pid || []);

  /** A cold start, and then more messages to the same process. */
  const measure = async (send) => {
    const [cold, ...warm] = await repeat(1 + warmMessages, async () => {
      const began = performance.now();
      await send();
      const ms = model.calledAt - began;
      await delay(300);
      return ms;
    });
    return { cold, warm: median(warm) };
  };
  const rounds = await repeat(21, async () => {
    const ours = await measure(() => post("hello"));
    const [pid] = await pids();
    const listed = (file) => readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0").slice(0, -1);
    const args = listed("cmdline").slice(1);
    if (settings.confine !== false && !args.join().includes('"sandbox":{"enabled":true'))
      throw new Error("The sandbox does not work here. See: switchboard doctor");
    args[args.indexOf("--session-id") + 1] = randomUUID();
    const env = Object.fromEntries(listed("environ").map((entry) => entry.split(/=(.*)/s)));
    const direct = driveDirectly(claude, args, { env, cwd: readlinkSync(`/proc/${pid}/cwd`) });
    const theirs = await measure(direct.send);
    await direct.end();
    await post("/new");
    while ((await pids()).length > 0) await delay(50);
    await delay(300);
    return { ours, theirs };
  });
  hub.stop();
  model.close();
  rmSync(path, { recursive: true });
  for (const start of warmMessages > 0 ? ["cold", "warm"] : ["cold"]) {
    const [ours, theirs] = ["ours", "theirs"].map((side) => median(rounds.map((each) => each[side][start])));
    const added = `${round(ours - theirs)} ms, or ${round((100 * (ours - theirs)) / theirs)}%`;
    show(
      `POST to the model's first call, ${name}, ${start}, against \`claude -p\``,
      `${round(ours)} against ${round(theirs)} ms: adds ${added}`,
    );
  }
}

function makeRepository(cwd, env) {
  for (let i = 0; i < 1000; i++) writeFileSync(join(cwd, `${i}.txt`), `${i}\n`.repeat(200));
  const script = "git init -q -b main && git add -A && git -c user.name=b -c user.email=b@b.test commit -qm first";
  execFileSync("sh", ["-c", script], { cwd, env });
}

/** The least that a program must do with these flags. It serves no tools, and checks nothing before it writes. */
function driveDirectly(command, args, options) {
  let [child, onResult] = [];
  const write = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const start = () => {
    child = spawn(command, args, options);
    createInterface({ input: child.stdout }).on("line", (line) => {
      const { type, request, request_id } = JSON.parse(line);
      if (type === "result") onResult();
      if (request?.subtype !== "mcp_message") return;
      const serverInfo = { name: "none", version: "0" };
      const result = { protocolVersion: "2025-11-25", capabilities: {}, serverInfo };
      const response = { mcp_response: { jsonrpc: "2.0", id: request.message.id ?? 0, result } };
      write({ type: "control_response", response: { subtype: "success", request_id, response } });
    });
    write({
      type: "control_request",
      request_id: "1",
      request: { subtype: "initialize", sdkMcpServers: ["switchboard"] },
    });
  };
  return {
    send: () =>
      new Promise((resolve) => {
        onResult = resolve;
        if (!child) start();
        write({ type: "user", uuid: randomUUID(), client_composed: true, message: { role: "user", content: "hello" } });
      }),
    end: () => once(child.kill() && child, "exit"),
  };
}

/** Answers every call with "ok", and notes when the conversation's own call came. */
async function startModel() {
  const server = createServer(async (request, response) => {
    const arrivedAt = performance.now();
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
    if (!body.stream) return response.writeHead(404).end("{}");
    if (body.tools?.some(({ name }) => name === "Bash")) model.calledAt = arrivedAt;
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: randomUUID(), type: "message", role: "assistant", model: body.model, content: [], usage };
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
      { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "ok" } },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
      { type: "message_stop" },
    ])
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const model = { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
  return model;
}
