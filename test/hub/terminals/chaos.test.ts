import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { connect } from "node:net";
import { join, resolve } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { DAY, MINUTE } from "../../../src/base/units.ts";
import { startTelegramWorld } from "../../support/fake-telegram.ts";
import { describeWith, works } from "../../support/needs.ts";
import { ack, createWorld, quiet } from "../../support/world.ts";

const IS_LONG = import.meta.env.MODE === "long";
const ROUNDS = IS_LONG ? 200 : 20;
const SEED = Number(process.env.CHAOS_SEED ?? 1);

/** Gives the processes that start from now on a clock that `setClock` moves. */
function useJumpingClock(world) {
  Object.assign(world.env, {
    CLOCK_OFFSET_FILE: join(world.root, "offset"),
    NODE_OPTIONS: `--require ${resolve("test/support/jumping-clock.cjs")}`,
  });
  setClock(world, 0);
}

function setClock({ env }, offset) {
  writeFileSync(`${env.CLOCK_OFFSET_FILE}.next`, String(offset));
  renameSync(`${env.CLOCK_OFFSET_FILE}.next`, env.CLOCK_OFFSET_FILE);
}

/** Two sessions, three chats and steady traffic, with a record of all that must hold. */
class Storm {
  sent = { http: [], tg1: [], tg2: [] };
  firstSeen = { http: [], tg1: [], tg2: [] };
  settled = new Set();
  returned = [];
  replied = [];
  denied = new Set();
  sessions = [];
  everySession = [];
  running = true;

  constructor({ world, telegram }) {
    Object.assign(this, { world, telegram });
  }

  async openSession() {
    const session = await this.world.session("app", { join: false });
    this.sessions.push(session);
    this.everySession.push(session);
    this.#work(session).catch(() => {});
  }

  async #work(session) {
    for (;;) {
      const { content, meta } = await session.nextEvent(2 ** 31 - 1);
      if (!meta.event_id) continue;
      if (this.settled.has(meta.event_id)) this.returned.push(content);
      this.note(content);
      const byReply = content.startsWith("tg1");
      const settle = () =>
        byReply
          ? session.callTool("reply", { chat_id: meta.chat_id, text: `re ${content}`, event_ids: [meta.event_id] })
          : ack(session, { meta });
      // As Claude would, it tries again when the disk is full.
      while ((await settle()).isError) await quiet(100);
      this.settled.add(meta.event_id);
      if (byReply) this.replied.push(`re ${content}`);
    }
  }

  note(content) {
    const list = this.firstSeen[content.split(" ")[0]];
    if (!list.includes(content)) list.push(content);
  }

  async sendTraffic() {
    for (let n = 0; this.running; n++) {
      for (const person of n % 4 === 0 ? [1, 2] : [])
        this.sent[`tg${person}`].push(this.telegram.say(person, `tg${person} ${n}`).text);
      const post = () => this.world.post(`http ${n}`, { headers: { "idempotency-key": n } }).catch(() => ({}));
      while ((await post()).status !== 200) await quiet(50);
      this.sent.http.push(`http ${n}`);
      await quiet(50);
    }
  }

  hubPid = () =>
    this.world.status().then(
      ({ hub }) => hub.pid,
      () => quiet(50).then(this.hubPid),
    );

  faults = {
    killHub: async () => process.kill(await this.hubPid(), "SIGKILL"),
    killSession: async (n) => {
      await this.sessions.splice(n % 2, 1)[0].close("SIGKILL");
      await this.openSession();
    },
    killBoth: (n) => Promise.all([this.faults.killHub(), this.faults.killSession(n)]),
    stallReader: async (n) => {
      const resume = this.sessions[n % 2].stall();
      await quiet(n).then(resume);
    },
    slowClients: () => {
      for (const start of [
        "",
        "POST / HT",
        "POST / HTTP/1.1\r\nHost: localhost\r\nX-Sender: dev\r\nContent-Length: 99\r\n\r\nhalf",
      ]) {
        const socket = connect({ port: this.world.port, host: "127.0.0.1", allowHalfOpen: true }).on("error", () => {});
        socket.write(start);
        onTestFinished(() => socket.destroy());
      }
    },
    platform: (n) => {
      const fault = [{ error_code: 429, parameters: { retry_after: 1 } }, { error_code: 502 }, "reset", "hang"][n % 4];
      this.telegram.faults[n % 3 ? "sendMessage" : "getUpdates"] = [fault];
    },
    // With a file size limit of 0, every write fails as on a full disk.
    fullDisk: async (n) => {
      const pid = await this.hubPid();
      spawnSync("prlimit", [`--pid=${pid}`, "--fsize=0:"]);
      await quiet(n);
      spawnSync("prlimit", [`--pid=${pid}`, "--fsize=unlimited:"]);
    },
    clockJump: (n) => setClock(this.world, ((n % 5) - 2) * DAY),
    prompt: async (n) => {
      const { requestId } = this.sessions[n % 2].requestPermission();
      await expect.poll(async () => JSON.stringify(await this.world.call("audit", { limit: 50 }))).toContain(requestId);
      this.telegram.say(2, `yes ${requestId}`);
      this.telegram.press(2, `1:${requestId}:allow`);
      if (n % 3 === 0) return;
      this.denied.add(requestId);
      this.telegram.say(1, `no ${requestId}`);
    },
  };
}

describeWith("Linux's prlimit", works("prlimit", "--version"), "chaos", () => {
  test(`${ROUNDS} rounds of faults (seed ${SEED}) lose nothing, return nothing, keep order and approve nothing`, {
    timeout: 900_000,
  }, async () => {
    const storm = new Storm(await startTelegramWorld({}, { delivery: { window: 5 } }));
    const { world, telegram } = storm;
    onTestFinished(() => (storm.running = false));
    await world.sender("dev");
    await world.call("allow", { source: "tg", id: "2" });
    useJumpingClock(world);
    await world.cli("restart");
    await Promise.all([storm.openSession(), storm.openSession()]);

    const traffic = storm.sendTraffic();
    const names = Object.keys(storm.faults);
    const plan = fc.sample(fc.noBias(fc.tuple(fc.constantFrom(...names), fc.nat(600))), {
      seed: SEED,
      numRuns: ROUNDS,
    });
    for (const [round, [name, n]] of plan.entries()) {
      // Even a short run meets every kind.
      await storm.faults[names[round] ?? name](n);
      const enough = storm.sent.http.length + 2 + (n % 3);
      await expect.poll(() => storm.sent.http.length, { timeout: 60_000 }).toBeGreaterThanOrEqual(enough);
    }
    storm.running = false;
    await traffic;
    telegram.faults = {};
    await world.cli("restart");

    const missing = () =>
      Object.entries(storm.sent).flatMap(([chat, texts]) =>
        texts.filter((text) => !storm.firstSeen[chat].includes(text)),
      );
    const parked = new Set();
    await expect
      .poll(
        async () => {
          for (const { summary } of await world.call("listEvents", { state: "parked", limit: 1000 }))
            parked.add(summary);
          return missing().filter((text) => !parked.has(text));
        },
        { timeout: 120_000, interval: 100 },
      )
      .toEqual([]);
    for (const [chat, seen] of Object.entries(storm.firstSeen))
      expect(seen).toEqual(storm.sent[chat].filter((text) => seen.includes(text)));
    expect(storm.returned).toEqual([]);

    await expect
      .poll(() => storm.replied.filter((text) => !telegram.sent.some(({ shown }) => shown.endsWith(text))), {
        timeout: 60_000,
      })
      .toEqual([]);
    const verdicts = storm.everySession.flatMap((session) => session.verdicts);
    expect(verdicts.filter(({ behavior, requestId }) => behavior !== "deny" || !storm.denied.has(requestId))).toEqual(
      [],
    );
    expect(storm.everySession.flatMap(({ violations }) => violations)).toEqual([]);
    console.log(
      `${Object.values(storm.sent).flat().length} messages, ${storm.replied.length} replies, ${verdicts.length} verdicts, ${parked.size} parked.`,
    );
  });

  test("votes, remembered approvals and time-outs outlast SIGKILL of the hub", { timeout: 900_000 }, async () => {
    const rules = [
      { input: "deploy*", quorum: 2 },
      { input: "wait*", denyAfterMinutes: 10 },
    ];
    const world = await createWorld({ permissions: { rules } });
    useJumpingClock(world);
    await world.startHub();
    for (const name of ["ann", "bob"])
      await world.call("addSender", { name, token: name, role: "approver", person: name });
    const claude = await world.session("app", { args: ["--hooks"] });
    const ask = (command) => {
      const tool_input = JSON.stringify({ command });
      const prompt = claude.requestPermission({ preview: tool_input });
      const call = { event: "PermissionRequest", tool_name: "Bash", tool_input };
      claude.callTool("hook", call, { asHook: true }).catch(() => {});
      return prompt;
    };
    const crash = () => world.killHub().then(() => claude.callTool("inbox"));
    const say = async (as, text) => (await world.post(text, { as }).catch(() => ({}))).reply;
    const isOpen = async ({ requestId }) =>
      (await world.call("listApprovals")).prompts.some((prompt) => prompt.requestId === requestId);
    const opened = async (prompt) => {
      await expect.poll(() => isOpen(prompt)).toBe(true);
      return prompt;
    };
    await say("ann", `always ${(await opened(ask("npm test"))).requestId}`);

    const delays = fc.sample(fc.nat(8), { seed: SEED, numRuns: ROUNDS / 10 });
    for (const [round, delay] of delays.entries()) {
      const [deploy, wait] = await Promise.all([opened(ask(`deploy ${round}`)), opened(ask(`wait ${round}`))]);
      expect(await say("ann", `yes ${deploy.requestId}`)).toContain("1 of 2");
      await crash();
      expect(await isOpen(wait)).toBe(true);
      setClock(world, (round + 1) * 11 * MINUTE);
      expect([await wait.verdict, await ask("npm test").verdict, await isOpen(deploy)]).toEqual([
        "deny",
        "allow",
        true,
      ]);

      // This crash comes before, while or after the deciding vote is delivered. Bob repeats it until it has arrived.
      await Promise.all([quiet(delay).then(() => say("bob", `yes ${deploy.requestId}`)), crash()]);
      await expect
        .poll(() => say("bob", `yes ${deploy.requestId}`).then(() => isOpen(deploy)), {
          timeout: 30_000,
          interval: 100,
        })
        .toBe(false);
      expect(await deploy.verdict).toBe("allow");
      const rows = await world.call("audit", { limit: 99, search: `Allow sent by ann and bob. Bash: deploy ${round}` });
      expect(rows).toHaveLength(1);
    }
    expect([claude.verdicts.length, claude.violations]).toEqual([1 + 3 * delays.length, []]);
  });

  test("memory stays flat under steady traffic", { timeout: 900_000 }, async () => {
    const world = await createWorld({ delivery: { window: 0 } });
    // With V8's default heap, uncollected garbage alone swings the size by 40 MB.
    world.env.NODE_OPTIONS = "--max-old-space-size=64 --max-semi-space-size=2";
    await world.startHub();
    await world.sender("dev");
    const claude = await world.session();
    const pids = [(await world.status()).hub.pid, claude.pid];
    const agent = new Agent({ keepAlive: true });
    onTestFinished(() => agent.destroy());
    const post = async () => {
      const outgoing = request(world.url, { method: "POST", agent, headers: { "x-sender": "dev" } });
      const [answer] = await once(outgoing.end("x".repeat(16_000)), "response");
      await answer.toArray();
    };
    const memoryAfter = async (batches) => {
      for (let batch = 0; batch < batches; batch++) {
        await Promise.all(Array.from({ length: 100 }, post));
        await expect.poll(() => claude.events.length, { interval: 2 }).toBe(100);
        await ack(claude, ...claude.events.splice(0));
      }
      return pids.map((pid) => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024);
    };
    // A process that kept the bodies would grow by 64 MB even in the short run.
    const [warm, later] = [await memoryAfter(IS_LONG ? 100 : 20), await memoryAfter(IS_LONG ? 400 : 40)];
    console.log(`MB in the hub and the session: ${warm.map(Math.round)}, then ${later.map(Math.round)}.`);
    for (const i of [0, 1]) expect(later[i] - warm[i]).toBeLessThan(40);
  });
});
