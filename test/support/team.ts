import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { SECOND } from "../../src/base/units.ts";
import { findHome } from "../../src/config/home.ts";
import { FORMAT_1 } from "../../src/hub/db/migrations/format-1.ts";
import { openSqlite } from "../../src/hub/db/sqlite.ts";
import { makeBackup, restoreBackup } from "../../src/hub/home/backup.ts";
import { Listener } from "../../src/server/listener.ts";
import { fireIfDue } from "../../src/sources/schedule/source.ts";
import { readTimetable } from "../../src/sources/schedule/timetable.ts";
import { git } from "./git.ts";
import { startGitea } from "./gitea.ts";
import { Bench } from "./in-process.ts";
import { platforms } from "./memory-chat.mjs";
import { obeyEvents } from "./obedient-model.ts";
import { createStandIn } from "./stand-in.ts";
import { freePort, quiet, tempFolder } from "./world.ts";

/** Just after the first release wrote test/hub/db/first-release/rows.sql. It is 09:02 UTC. */
const UPGRADED_AT = 1798275750000;
const NIGHTLY = readTimetable("0 2 * * *", "UTC");
const WORKFLOW = "name: CI\non: pull_request\njobs:\n  unit:\n    runs-on: test\n    steps:\n      - run: exit 1\n";
const SECRET = "the-webhook-secret";
/** It only ends a wait that hangs. */
const PATIENCE_MS = 90 * SECOND;

export const APP = "/repos/alice/app";
export const LIMITS = { maxSessions: 2, maxWorkspaces: 3 };

/**
 * A hub in this process, upgraded from a home of the first release, with the projects app, api and docs.
 * The first is a clone of a repository on a real Gitea, which the hub hears from by webhook and by polling.
 * Ann and Cy approve in chats, Bob may talk in his, and Dev approves over HTTP but never reads his mailbox.
 */
export class Team {
  /** The first is a prompt that the first release sent, and that is still to be closed. */
  sent = [{ to: "ann", text: "an old prompt", edits: [] }];
  /** The id of each event that the hub has accepted, and its text. */
  accepted = new Map();
  /** Whether Ann says yes to each command that she is asked about. */
  isApproving = true;
  /** While it is set, every commit fails as SQLite's does on a full disk. */
  isDiskFull = false;
  /** The most turns that were seen to work at once. */
  mostTurns = 0;
  starts = 0;
  /** What the model does instead of its next step, if anything. */
  intervene = () => {};
  /** A weak reference to the driver of each process of the present hub, by its pid. */
  drivers = new Map();
  #sources = {};
  #answered = new Set();
  #dated = new Set();
  #said = 100;
  #listener;

  static async upgrade() {
    const [gitea, root] = [await startGitea(), tempFolder()];
    await gitea.alice.call("POST", `${APP}/contents/.gitea/workflows/ci.yml`, { content: btoa(WORKFLOW) });
    git(root, "clone", "-q", gitea.remote, "app");
    const port = await freePort();
    await gitea.addHook(`http://127.0.0.1:${port}/hooks/forge`, SECRET);
    const team = new Team(await createStandIn(), root, gitea, port);
    onTestFinished(() => team.#stop().then(() => team.bench.close()));
    await team.#start();
    await team.until("the first poll", () => team.hub.db.get("select 1 from source_state where source = 'forge'"));
    await team.bench.control("allow", { source: "chat", id: "cy", role: "approver", person: "cy" });
    await team.bench.control("allow", { source: "chat", id: "bob", role: "member" });
    return team;
  }

  constructor(claude, root, gitea, port) {
    Object.assign(this, { claude, root, gitea });
    obeyEvents(claude.model, (taken) => this.intervene(taken));
    const project = (name) => {
      mkdirSync(join(root, name), { recursive: true });
      const more = name === "app" && { default: true, allowedTools: "Bash", followUps: 2 };
      return [name, { path: join(root, name), confine: false, ...more }];
    };
    const source = (name) => {
      const key = randomUUID();
      this.#sources[name] = { sent: this.sent, download: async () => Buffer.from("a picture") };
      platforms.set(key, this.#sources[name]);
      return [name, { type: "module", module: resolve("test/support/memory-chat.mjs"), options: { key } }];
    };
    const forge = {
      ...{ type: "gitea", apiRoot: gitea.apiRoot, secretEnv: "S", replyTokenEnv: "T", authors: "alice" },
      ...{ poll: true, pollSeconds: 2, repo: "alice/app", tokenEnv: "T", events: "workflow_run.completed.failure" },
    };
    const config = {
      http: { port },
      projects: Object.fromEntries(["app", "api", "docs"].map(project)),
      hosting: { command: claude.command, ...LIMITS },
      sources: { ...Object.fromEntries(["chat", "alerts", "nightly"].map(source)), forge },
      routes: [
        { source: "alerts", event: "resolved", drop: true },
        { source: "alerts", to: "api" },
        { source: "forge", to: "app" },
        { source: "nightly", to: "docs" },
      ],
    };
    this.bench = new Bench(config, (home) => {
      writeReleasedDatabase(home, root);
      writeFileSync(home.secrets, `S=${SECRET}\nT=${gitea.alice.token}\n`, { mode: 0o600 });
    });
    this.bench.time = UPGRADED_AT;
  }

  get hub() {
    return this.bench.hub;
  }

  /** What a person has been sent in the chat. */
  shown = (person) => this.sent.filter(({ to }) => to === person).map(({ text }) => text.replace(/\\(?=\W)/g, ""));

  async say(person, text, more) {
    const message = { id: String(++this.#said), sender: { id: person }, text, ...more };
    const receipt = await this.#sources.chat.context.accept(message);
    if (receipt?.id) this.accepted.set(receipt.id, text);
  }

  async alert(kind, text) {
    const { id } = await this.#sources.alerts.context.acceptEvent({
      kind,
      text,
      subject: "main",
      keys: [{ key: text }],
    });
    this.accepted.set(id, text);
  }

  /** Moves the clock at one stroke. The schedule's own loop waits in real time, so its rule is called from here. */
  async pass(ms) {
    // Files are pruned by the time of their writing, which the system takes from the real clock.
    for (const path of this.files().filter((each) => !this.#dated.has(each))) {
      utimesSync(path, new Date(this.bench.time), new Date(this.bench.time));
      this.#dated.add(path);
    }
    await this.bench.pass(ms);
    await fireIfDue(this.#sources.nightly.context, NIGHTLY, "nightly outcome=done summary", this.bench.time);
    await this.hub.pruneOld();
  }

  /** Resolves once no session has anything to do, every file is fetched and every message is sent. */
  async rest() {
    const unfinished = async () => {
      await this.#approve();
      await this.bench.settle();
      const drivers = this.hub.registry.all.flatMap(({ kind, driver }) => (kind === "hosted" && driver) || []);
      for (const driver of drivers) if (driver.session.pid) this.drivers.set(driver.session.pid, new WeakRef(driver));
      const busy = drivers.filter(({ session, phase }) => session.busy || phase !== "running");
      this.mostTurns = Math.max(this.mostTurns, drivers.filter(({ session }) => session.busy).length);
      const unsent = this.hub.outbox.pendingChats().filter(({ chat }) => chat.startsWith("chat:"));
      const fetching = [...this.hub.lifecycle.tallies.in("queued")].filter(({ address }) => address.fetching);
      return [...busy.map(({ session }) => session.name), ...unsent, ...fetching];
    };
    await expect.poll(unfinished, { interval: 20, timeout: PATIENCE_MS }).toEqual([]);
    await this.hub.workspaces.idle();
  }

  /** Lets time pass, while no turn works, until `look` finds something. Resolves with that. */
  async until(what, look) {
    for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await quiet(200)) {
      await this.rest();
      const found = await look();
      if (found) return found;
      await this.pass(10 * SECOND);
    }
    throw new Error(`There is no sign of ${what}. Ann was last told:\n${this.shown("ann").slice(-6).join("\n--\n")}`);
  }

  /** Holds up the model's next step, which `begin` brings about, for as long as `act` takes. */
  async whileClaudeThinks(begin, act) {
    let goOn;
    this.intervene = () => new Promise((resolve) => (goOn = resolve));
    await begin();
    await expect.poll(() => goOn, { timeout: PATIENCE_MS }).toBeDefined();
    this.intervene = () => {};
    await act();
    goOn();
  }

  files = () => readdirSync(this.bench.home.files).map((name) => join(this.bench.home.files, name));

  /** The database closes before the hub can store anything about its end. */
  reboot() {
    return this.#start();
  }

  async whileStopped(act) {
    await this.#stop();
    await act();
    await this.#start();
  }

  async move() {
    const [backup, from, to] = [join(this.root, "backup"), this.bench.home, findHome(join(this.root, "moved"))];
    await this.#stop();
    await makeBackup(from, backup);
    await restoreBackup(backup, to);
    await this.#start(() => {
      rmSync(from.root, { recursive: true });
      this.bench.home = to;
    });
  }

  #stop() {
    this.#listener?.close();
    return this.hub.stop();
  }

  async #start(meanwhile) {
    this.#listener?.close();
    const ended = this.hub.hosting.stop();
    this.bench.restart(meanwhile);
    await ended;
    await this.hub.applySettings();
    await this.hub.sources.loaded();
    this.hub.db.beforeCommit(() => {
      if (this.isDiskFull) throw Object.assign(new Error("database or disk is full"), { code: "SQLITE_FULL" });
    });
    this.#listener = new Listener(this.hub);
    await this.#listener.sync();
    this.hub.start();
    this.drivers.clear();
    this.starts++;
  }

  async #approve() {
    for (const message of this.isApproving ? this.sent : []) {
      const [, id] = /Reply "yes (\w+)"/.exec(message.text) ?? [];
      if (!id || message.to !== "ann" || !message.text.includes("true ") || this.#answered.has(message)) continue;
      this.#answered.add(message);
      await this.say("ann", `yes ${id}`);
    }
  }
}

/** Without what belongs to NATS, which this team does not use. Its terminal session has ended. */
function writeReleasedDatabase(home, root) {
  const rows = readFileSync("test/hub/db/first-release/rows.sql", "utf8").replaceAll("/projects/", `${root}/`);
  const file = openSqlite(home.database);
  file.exec(`begin; ${FORMAT_1}; ${rows}; pragma user_version = 1;
    delete from events where source in ('fleet', 'hook');
    delete from kept where owner = 'Out' or owner like 'fleet%';
    update outbox set progress = '["1001"]' where key = 'prompt 1 chat:ann';
    update sessions set pid = 0; commit`);
  file.close();
}
