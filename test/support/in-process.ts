import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createHome, findHome } from "../../src/config/home.ts";
import { OWNER_AT_CLI } from "../../src/hub/access/principal.ts";
import { controlMethods } from "../../src/hub/api/control.ts";
import { createHub } from "../../src/hub/hub.ts";
import { invoke } from "../../src/link/peer.ts";
import { sourceText } from "../../src/text/passage.ts";

/** The real hub and database in this process, with a clock that the test moves. */
export class Bench {
  time = Date.UTC(2030, 0, 1);
  home = findHome(mkdtempSync(join(tmpdir(), "sb-")));
  #made = 0;

  constructor(config = {}, prepare = () => {}) {
    createHome(this.home);
    writeFileSync(this.home.config, JSON.stringify(config));
    prepare(this.home);
    this.hub = createHub(this.home, () => this.time);
  }

  async settle() {
    for (let i = 0; i < 3; i++) await this.hub.db.write(() => {});
  }

  async pass(ms) {
    this.time += ms;
    this.hub.tick();
    await this.settle();
  }

  async add(text, address = {}, extra = {}) {
    const { id } = await this.hub.db.write((tx) =>
      this.hub.acceptor.accept(tx, { source: "test", text, address: { lane: "direct", ...address }, ...extra }),
    );
    return id;
  }

  async join(project, more = {}) {
    const id = `s${++this.#made}`;
    const info = {
      id,
      name: project,
      pid: process.pid,
      project: `/${project}`,
      listening: true,
      reason: "",
      ready: true,
      repositories: [],
      hooks: "none",
      ...more,
    };
    const client = { info, events: [], notices: [], verdicts: [] };
    await this.rejoin(client);
    return client;
  }

  async rejoin(client) {
    const call = async (method, params) => {
      if (method === "verdict") client.verdicts.push(params);
      for (const event of params.events ?? []) (event.meta.notice ? client.notices : client.events).push(event);
    };
    const announced = client.events.map(({ meta }) => meta.event_id);
    client.driver = (await this.hub.terminals.join(client.info, { call }, announced)).driver;
    client.session = client.driver.session;
    await this.settle();
  }

  async leave(client) {
    this.hub.terminals.leave(client.driver);
    await this.settle();
  }

  async tool(client, name, input = {}, key = `call ${++this.#made}`) {
    const result = await this.hub.runTool(name, input, { session: client.session, key });
    await this.settle();
    return result;
  }

  control(name, params = {}) {
    return invoke(
      controlMethods(this.hub, () => {}),
      name,
      params,
      OWNER_AT_CLI,
    );
  }

  state = (id) => this.hub.lifecycle.events.find(id)?.state;
  told = (chat) => this.hub.outbox.after(chat, 1000, 0).map(({ body }) => sourceText(body.passages));

  /** `meanwhile` runs while no hub has the database open. */
  restart(meanwhile = () => {}) {
    void this.hub.stop();
    this.hub.db.close();
    meanwhile();
    this.hub = createHub(this.home, () => this.time);
  }

  close() {
    void this.hub.stop();
    this.hub.db.close();
    rmSync(this.home.root, { recursive: true });
  }
}

/** A bench with the HTTP approver "dev", which ends with the test. */
export async function startBench(config = {}) {
  const bench = new Bench(config);
  onTestFinished(() => bench.close());
  await bench.control("addSender", { name: "dev", role: "approver" });
  return bench;
}

export const texts = (client) => client.events.map(({ content }) => content);
