import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { findHome } from "../../src/config/home.ts";
import { FORMAT_1 } from "../../src/hub/db/migrations/format-1.ts";
import { openSqlite } from "../../src/hub/db/sqlite.ts";
import { makeBackup, restoreBackup } from "../../src/hub/home/backup.ts";
import { fireIfDue } from "../../src/sources/schedule/source.ts";
import { readTimetable } from "../../src/sources/schedule/timetable.ts";
import { Bench } from "./in-process.ts";
import { platforms } from "./memory-chat.mjs";
import { obeyEvents } from "./obedient-model.ts";
import { createStandIn } from "./stand-in.ts";
import { tempFolder } from "./world.ts";

/** Just after the first release wrote test/hub/db/first-release/rows.sql. It is 09:02 UTC. */
const UPGRADED_AT = 1798275750000;
const NIGHTLY = readTimetable("0 2 * * *", "UTC");

/**
 * A hub in this process, upgraded from a home of the first release, with the projects app, api and docs.
 * Ann approves in a chat, Bob may talk there, and Dev approves over HTTP but never reads his mailbox.
 */
export class Team {
  /** The first is a prompt that the first release sent, and that is still to be closed. */
  sent = [{ to: "ann", text: "an old prompt", edits: [] }];
  /** The id of each event that the hub has accepted, and its text. */
  accepted = new Map();
  /** Whether Ann says yes to each prompt that she gets. */
  isApproving = true;
  /** What the model does instead of its next step, if anything. */
  intervene = () => {};
  /** A weak reference to the driver of each process, by its pid. */
  drivers = new Map();
  #sources = {};
  #answered = new Set();
  #dated = new Set();
  #said = 100;

  static async upgrade() {
    const team = new Team(await createStandIn(), tempFolder());
    onTestFinished(() => team.hub.stop().then(() => team.bench.close()));
    await team.#start();
    await team.bench.control("allow", { source: "chat", id: "bob", role: "member" });
    return team;
  }

  constructor(claude, root) {
    Object.assign(this, { claude, root });
    obeyEvents(claude.model, (taken) => this.intervene(taken));
    const project = (name) => {
      mkdirSync(join(root, name));
      return [name, { path: join(root, name), default: name === "app", confine: false }];
    };
    const source = (name) => {
      const key = randomUUID();
      this.#sources[name] = { sent: this.sent, download: async () => Buffer.from("a picture") };
      platforms.set(key, this.#sources[name]);
      return [name, { type: "module", module: resolve("test/support/memory-chat.mjs"), options: { key } }];
    };
    const config = {
      projects: Object.fromEntries(["app", "api", "docs"].map(project)),
      hosting: { command: claude.command },
      sources: Object.fromEntries(["chat", "ci", "nightly"].map(source)),
      routes: [
        { source: "ci", event: "passed", drop: true },
        { source: "ci", to: "api" },
        { source: "nightly", to: "docs" },
      ],
    };
    this.bench = new Bench(config, (home) => writeReleasedDatabase(home, root));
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

  async build(kind, text) {
    const { id } = await this.#sources.ci.context.acceptEvent({ kind, text, subject: "main", keys: [{ key: text }] });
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
      const unsent = this.hub.outbox.pendingChats().filter(({ chat }) => chat.startsWith("chat:"));
      const fetching = [...this.hub.lifecycle.tallies.in("queued")].filter(({ address }) => address.fetching);
      return [...busy.map(({ session }) => session.name), ...unsent, ...fetching];
    };
    await expect.poll(unfinished, { interval: 5 }).toEqual([]);
  }

  files = () => readdirSync(this.bench.home.files).map((name) => join(this.bench.home.files, name));

  /** The database closes before the hub can store anything about its end. */
  reboot() {
    return this.#start();
  }

  async move() {
    const [backup, from, to] = [join(this.root, "backup"), this.bench.home, findHome(join(this.root, "moved"))];
    await this.hub.stop();
    await makeBackup(from, backup);
    await restoreBackup(backup, to);
    await this.#start(() => {
      rmSync(from.root, { recursive: true });
      this.bench.home = to;
    });
  }

  async #start(meanwhile) {
    const ended = this.hub.hosting.stop();
    this.bench.restart(meanwhile);
    await ended;
    await this.hub.applySettings();
    await this.hub.sources.loaded();
    this.hub.start();
  }

  async #approve() {
    for (const message of this.isApproving ? this.sent : []) {
      const [, id] = /Reply "yes (\w+)"/.exec(message.text) ?? [];
      if (!id || this.#answered.has(message)) continue;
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
