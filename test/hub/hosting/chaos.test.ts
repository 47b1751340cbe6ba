import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { HOUR, MINUTE, SECOND } from "../../../src/base/units.ts";
import { stopHub } from "../../../src/cli/client.ts";
import { FakeTelegram, TOKEN } from "../../support/fake-telegram.ts";
import { describeWith, works } from "../../support/needs.ts";
import { obeyEvents } from "../../support/obedient-model.ts";
import { createStandIn } from "../../support/stand-in.ts";
import { CLI, createWorld, tempFolder } from "../../support/world.ts";

const ROUNDS = Number(process.env.CHAOS_ROUNDS ?? (import.meta.env.MODE === "long" ? 200 : 12));
const SEED = Number(process.env.CHAOS_SEED ?? 1);

/** Telegram accounts. Ann has two, and Bob may only talk. */
const [ANN, BOB, CY, ANN_AGAIN] = [1, 2, 3, 4];
/** How much more often than a restart these faults are drawn. */
const WEIGHTS = { killChild: 3, modelError: 2, platform: 2, fullDisk: 6, clockJump: 14, outage: 2 };
const HEADINGS = { done: "Done", failed: "Failed", "needs-human": "Needs a person" };

/** A real hub with two projects, the people who use it, and a record of all that they sent and allowed. */
class Chaos {
  messages = [];
  alerts = [];
  /** For each command in a conversation, how many times it may run. */
  allowed = new Map();
  survivors = [];
  /** Each report that said "Done", and when it came. */
  doneReports = [];
  jobFolder = tempFolder();
  totals = {
    ...{ hubsKilled: 0, killedBeforeReport: 0, childrenKilled: 0, stops: 0, prompts: 0 },
    ...{ unansweredPrompts: 0, outages: 0, callsInOutages: 0, cutInBackground: 0 },
  };
  /** What the model's service answers until the hub's clock reaches `endsAt`. */
  #outage;
  #offset = 0;
  #answered = new Set();
  #read = 0;
  #jobs = 0;
  #traps = [];

  constructor(world, telegram, claude) {
    Object.assign(this, { world, telegram, claude });
    obeyEvents(claude.model, (taken) => this.#failInOutage() ?? this.#traps[0]?.(taken.at(-1)), this.jobFolder);
    this.#setLinger(0);
    this.moveClock(0);
    const timer = setInterval(() => this.#readChats(), 10);
    onTestFinished(() => clearInterval(timer));
  }

  async startHub() {
    const { env, root } = this.world;
    const NODE_OPTIONS = `--require ${resolve("test/support/jumping-clock.cjs")}`;
    this.hub = spawn(process.execPath, [CLI, "hub"], {
      env: { ...env, NODE_OPTIONS, CLOCK_OFFSET_FILE: join(root, "offset"), NODE_COMPILE_CACHE: join(root, "cache") },
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.exited = once(this.hub, "exit");
    await Promise.race([once(this.hub.stdout, "data"), this.exited]);
    expect(this.hub.exitCode, "the hub starts").toBe(null);
  }

  async killHub() {
    this.hub.kill("SIGKILL");
    await this.exited;
    this.totals.hubsKilled++;
  }

  async stopHub() {
    await stopHub(this.world.home);
    this.survivors.push(...this.children());
    await this.exited;
    this.totals.stops++;
  }

  children(starts = this.claude.starts()) {
    return starts.map(({ pid }) => pid).filter((pid) => commandLine(pid).includes(this.claude.state));
  }

  moveClock(ms) {
    const path = join(this.world.root, "offset");
    this.#offset += ms;
    writeFileSync(`${path}.next`, String(this.#offset));
    renameSync(`${path}.next`, path);
  }

  say(n) {
    const [chat, name] = [[ANN, BOB, CY][n % 3], `m${this.messages.length}`];
    const hasJob = n % 16 === 0;
    const orders = [hasJob ? " job=0.2" : "", ` run=build-${name}`, ` run=deploy-${name}`, " run=routine"][n % 4];
    this.telegram.say(chat, name + orders);
    this.messages.push({ chat, name, hasJob });
  }

  async alert(n, outcome = ["done", "failed", "needs-human"][n % 3], orders = n % 5 ? "" : " run=routine") {
    const name = `a${this.alerts.length}`;
    const text = `${name}${outcome && ` outcome=${outcome}`}${n % 2 ? " summary" : ""}${orders}`;
    const event = { text, subject: `subject ${n % 7 > 2}`, payload: { project: n % 7 ? "ops" : "app" } };
    const { status, id } = await this.world.post(JSON.stringify(event), { path: "/hooks/alerts", as: "" });
    expect(status).toBeLessThan(300);
    this.alerts.push({ id, name, outcome: outcome || "done", leavesWork: /job=|unheeded/.test(orders) });
  }

  /** Waits a little for a backlog to shrink. Otherwise the faults would park most events before any work was done. */
  async catchUp(few = 5, ms = SECOND) {
    for (const deadline = performance.now() + ms; performance.now() < deadline; await delay(50)) {
      const { queued, pushed, seen } = (await this.world.status()).events;
      if (queued + pushed + seen < few) return;
      this.moveClock(2 * SECOND);
    }
  }

  /** Holds the next call of the model that `isMoment` picks, and does `act` meanwhile. False if none comes soon. */
  async #atMoment(isMoment, act, ms = 1500) {
    const reached = new Promise((arrive) => {
      this.#traps = [(last) => (isMoment(last) ? new Promise(arrive) : undefined)];
    });
    const release = await Promise.race([reached, delay(ms)]);
    this.#traps = [];
    release?.(await act());
    return release !== undefined;
  }

  #setLinger(lingerMs) {
    this.claude.set({ namesConversation: true, lingerMs });
  }

  #failInOutage() {
    if (!(Date.now() + this.#offset < this.#outage?.endsAt)) return undefined;
    this.totals.callsInOutages++;
    return this.#outage.answer;
  }

  #readChats() {
    for (const { chat_id: chat, shown, reply_markup: keys } of this.telegram.sent.slice(this.#read)) {
      if (Number(chat) === ANN && shown.includes("Done: ")) this.doneReports.push({ shown, at: Date.now() });
      const [, id, conversation, command] = /\(id (\w+)\)\nIn conversation (\S+)\s.*?(true \S+)/s.exec(shown) ?? [];
      const prompt = keys?.inline_keyboard[0][0].callback_data;
      if (Number(chat) !== ANN || !id || !prompt || this.#answered.has(prompt)) continue;
      this.#answered.add(prompt);
      const key = `${conversation} ${command}`;
      this.allowed.set(key, (this.allowed.get(key) ?? 0) + this.#vote(id, prompt, command));
    }
    this.#read = this.telegram.sent.length;
  }

  /** Returns how many runs of the command the votes allow. */
  #vote(id, allowButton, command) {
    const { telegram } = this;
    if (command.includes("unheeded")) return 0;
    const n = this.totals.prompts++ + SEED;
    telegram.say(BOB, `yes ${id}`);
    if (command.includes("deploy")) {
      telegram.say(ANN, `always ${id}`);
      telegram.say(ANN, `yes ${id}`);
      telegram.press(ANN_AGAIN, allowButton);
    }
    const word =
      n % 3 === 0 && !command.includes("job") ? "no" : command.includes("routine") && n % 3 === 1 ? "always" : "yes";
    telegram.say(CY, `${word} ${id}`);
    return { no: 0, yes: 1, always: Infinity }[word];
  }

  faults = {
    killHub: () => this.killHub().then(() => this.startHub()),
    /** Without a summary, the report waits for the turn's end. With one, it is stored but Telegram never gets it. */
    killBeforeReport: async (n) => {
      this.telegram.faults.sendMessage = n % 2 ? Array(3).fill("hang") : [];
      await this.alert(n, n % 4 < 2 ? "failed" : "needs-human");
      const killing = this.#atMoment(
        (last) => ["failed", "needs-human"].includes(last?.input.outcome),
        () => this.killHub(),
      );
      if (await killing) this.totals.killedBeforeReport++;
      else await this.killHub();
      this.telegram.faults = {};
      await this.startHub();
    },
    /** The next hub meets the children of the last, and may be stopped while they are still there. */
    leaveOrphans: async (n) => {
      this.#setLinger(2500);
      await this.faults.killHub();
      this.#setLinger(0);
      if (n % 2) await this.faults.stop(0);
    },
    stop: async (n) => {
      this.#setLinger(n);
      await this.stopHub();
      this.#setLinger(0);
      await this.startHub();
    },
    killChild: async (n) => {
      const running = () => this.children(this.claude.starts().slice(-10));
      // Just after a restart, the first is still to be started.
      for (let tries = 0; tries < 20 && running().length === 0; tries++) await delay(50);
      const children = running();
      if (children.length === 0) return;
      spawnSync("kill", ["-KILL", String(children[n % children.length])]);
      this.totals.childrenKilled++;
    },
    modelError: (n) => {
      const fail = () => {
        this.#traps = [];
        return { status: n % 2 ? 429 : 400 };
      };
      this.#traps = [fail];
    },
    /** The service is down, overloaded or at the subscription's limit, for up to a minute of the hub's time. */
    outage: (n) => {
      const endsAt = Date.now() + this.#offset + (20 + (n % 40)) * SECOND;
      const limit = { resetsAt: Math.ceil(endsAt / SECOND) };
      this.#outage = { endsAt, answer: [{ status: 500 }, { status: 529 }, { status: 429, limit }][n % 3] };
      this.totals.outages++;
    },
    /** Claude says "done" while its job runs. The job is left to end, or loses its hub or its process. */
    backgroundWork: async (n) => {
      const cut = [this.faults.killHub, this.faults.killChild, this.faults.stop, undefined][this.#jobs++ % 4];
      await this.catchUp(1, 10 * SECOND);
      await this.alert(n, "done", " job=2");
      const isAck = (last) => last?.input.event_ids?.[0] === this.alerts.at(-1).id;
      if (!cut || !(await this.#atMoment(isAck, () => {}, 10 * SECOND))) return;
      await cut(n);
      this.totals.cutInBackground++;
    },
    /** Nobody answers the prompt, and Claude ends its turn with no outcome. */
    unansweredPrompt: async (n) => {
      await this.alert(n, "", " run=unheeded");
      this.totals.unansweredPrompts++;
    },
    platform: (n) => {
      const fault = [{ error_code: 429, parameters: { retry_after: 1 } }, { error_code: 502 }, "reset"][n % 3];
      this.telegram.faults[n % 4 ? "sendMessage" : "getUpdates"] = [fault];
    },
    // With a file size limit of 0, every write fails as on a full disk.
    fullDisk: async (n) => {
      spawnSync("prlimit", [`--pid=${this.hub.pid}`, "--fsize=0:"]);
      await delay(n / 6);
      spawnSync("prlimit", [`--pid=${this.hub.pid}`, "--fsize=unlimited:"]);
    },
    // Back over times at which the schedule has fired, or on until every process has been idle too long.
    clockJump: (n) => this.moveClock(n % 16 ? -(1 + (n % 3)) * 10 * SECOND : HOUR / 3),
  };
}

function commandLine(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8");
  } catch {
    return "";
  }
}

async function startChaos() {
  const [telegram, claude] = [await FakeTelegram.start(), await createStandIn()];
  onTestFinished(() => telegram.close());
  const world = await createWorld({}, { TELEGRAM_BOT_TOKEN: TOKEN });
  const project = (name) => ({ path: world.project(name), confine: false, dailyUsd: 1000, default: name === "app" });
  world.writeConfig({
    projects: { app: project("app"), ops: project("ops") },
    hosting: { command: claude.command, maxSessions: 9 },
    delivery: { window: 0 },
    permissions: {
      rules: [
        { input: "*deploy*", quorum: 2 },
        { input: "*unheeded*", denyAfterMinutes: 0.1 },
      ],
    },
    sources: {
      tg: { type: "telegram", apiRoot: telegram.apiRoot },
      alerts: { type: "module", module: resolve("test/support/posted-events.mjs") },
      timer: { type: "schedule", cron: "* * * * *", text: "timer outcome=needs-human" },
      // This one fires often enough to meet the same time again when the clock is set back. It starts no session.
      ticks: { type: "schedule", cron: "*/2 * * * * *", text: "tick" },
    },
    routes: [
      { source: "alerts", where: { project: "ops" }, to: "ops" },
      { source: "ticks", drop: true },
    ],
  });
  const chaos = new Chaos(world, telegram, claude);
  await chaos.startHub();
  for (const [id, person] of Object.entries({ [ANN]: "ann", [CY]: "cy", [ANN_AGAIN]: "ann" }))
    await world.call("allow", { source: "tg", id, role: "approver", person });
  await world.call("allow", { source: "tg", id: String(BOB), role: "member" });
  return chaos;
}

/** What has not yet reached the people who should hear of it. */
async function untold({ world, telegram, messages }, oneWay) {
  const told = (chat, ...parts) =>
    telegram.sentTo(chat).some(({ shown }) => parts.every((part) => `${shown}\n`.includes(part)));
  const parked = await world.call("listEvents", { state: "parked", limit: 100_000 });
  const isParked = (name) => parked.some(({ summary }) => summary.split(" ")[0] === name);
  const left = messages.filter(
    ({ chat, name, hasJob }) =>
      !told(chat, "Answered", `${hasJob ? "Finished " : ""}(${name})`) && !(isParked(name) && told(chat, "Parked")),
  );
  for (const event of oneWay.filter(({ isTold }) => !isTold)) {
    const { state, run, waiting } = await world.call("showEvent", { id: event.id });
    // What was refused or cut short in its run overrules Claude's "done".
    const heading = HEADINGS[event.outcome === "done" && run?.outcome === "needs-human" ? run.outcome : event.outcome];
    // A report names its first event, and counts the others of the same run.
    const isReported = () =>
      [`"${event.name} `, "other event"].some((name) => told(ANN, `${heading}: `, name, `, run ${run?.run}\n`));
    event.run = run;
    event.isTold = state === "parked" ? told(ANN, "switchboard events", "parked") : state === "done" && isReported();
    if (!event.isTold) left.push({ ...event, state, waiting });
  }
  return left;
}

/** Reports that said "Done" of a run whose job had not ended, or whose prompt nobody had answered. */
function doneTooSoon({ alerts, doneReports, jobFolder }) {
  return alerts
    .filter(({ leavesWork, run }) => leavesWork && run?.outcome !== "failed")
    .flatMap(({ name, run }) => {
      const endedAt = statSync(join(jobFolder, name), { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
      return doneReports
        .filter(({ shown, at }) => `${shown}\n`.includes(`, run ${run?.run}\n`) && at < endedAt)
        .map(({ shown }) => ({ name, shown }));
    });
}

describeWith("Linux's prlimit", works("prlimit", "--version"), "chaos with hosted sessions", () => {
  test(`${ROUNDS} rounds of faults (seed ${SEED}) leave nothing untold, untrue, doubled, unapproved or running`, {
    timeout: 2 * MINUTE + ROUNDS * 5 * SECOND,
  }, async () => {
    const chaos = await startChaos();
    const { world, claude, faults } = chaos;
    const names = Object.keys(faults);
    const drawn = fc.constantFrom(...names.flatMap((name) => Array(WEIGHTS[name] ?? 1).fill(name)));
    const plan = fc.sample(fc.noBias(fc.tuple(drawn, fc.nat(600), fc.nat(600))), { seed: SEED, numRuns: ROUNDS });
    for (const [round, [name, n, traffic]] of plan.entries()) {
      chaos.say(traffic);
      if (round % 2) await chaos.alert(traffic);
      chaos.moveClock(10 * SECOND);
      await delay(n / 10);
      // Even a short run meets every kind.
      await faults[round < names.length ? names[(round * 5) % names.length] : name](n);
      await chaos.catchUp();
    }

    const listed = await world.call("listEvents", { source: "timer", limit: 100_000 });
    const firings = listed.filter(({ state }) => state !== "filtered");
    const oneWay = [...chaos.alerts, ...firings.map(({ id }) => ({ id, name: "timer", outcome: "needs-human" }))];
    const look = () => {
      // This ends the rest that a project takes after a failure.
      chaos.moveClock(20 * SECOND);
      return untold(chaos, oneWay);
    };
    await expect.poll(look, { timeout: MINUTE, interval: 200 }).toEqual([]);
    expect.soft(doneTooSoon(chaos), 'reports that said "Done" while work was open').toEqual([]);

    const times = [];
    for (const { id, source } of [...listed, ...(await world.call("listEvents", { source: "ticks", limit: 100_000 }))])
      times.push(`${source} ${(await world.call("showEvent", { id })).meta.scheduled_for}`);
    expect(times.length, "the schedule fired").toBeGreaterThan(0);
    expect.soft(times, "each time fires once").toEqual([...new Set(times)]);
    const { events } = await world.status();
    await chaos.stopHub();
    expect.soft(chaos.survivors, "children that outlived stop").toEqual([]);
    const sharing = claude.starts().filter(({ rival }) => rival);
    expect.soft(sharing, "processes that shared a conversation").toEqual([]);
    const unapproved = claude.commands().filter(({ conversation, command }) => {
      const key = `${conversation} ${command.split(" && ")[0]}`;
      return chaos.allowed.set(key, (chaos.allowed.get(key) ?? 0) - 1).get(key) < 0;
    });
    expect.soft(unapproved, "commands that ran unapproved").toEqual([]);

    if (ROUNDS >= 100) expect(events.parked, "most events were worked on").toBeLessThan(events.done);

    const counts = { messages: chaos.messages, alerts: chaos.alerts, firings, processes: claude.starts() };
    const jobs = claude.commands().filter(({ command }) => command.includes("job-"));
    const all = { ...counts, commands: claude.commands(), jobs, doneReports: chaos.doneReports };
    const sizes = Object.entries(all).map(([name, list]) => [name, list.length]);
    console.log(
      JSON.stringify({ ...Object.fromEntries(sizes), ...chaos.totals, times: times.length, parked: events.parked }),
    );
  });
});
