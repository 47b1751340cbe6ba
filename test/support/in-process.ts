import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createHome, findHome } from "../../src/config/home.ts";
import { controlMethods } from "../../src/hub/control/control.ts";
import { addEvent } from "../../src/hub/delivery/inbox.ts";
import { Hub } from "../../src/hub/hub.ts";
import { runTool } from "../../src/hub/tools/run-tool.ts";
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
    this.hub = new Hub(this.home, () => this.time);
  }

  async settle() {
    for (let i = 0; i < 3; i++) await this.hub.core.db.write(() => {});
  }

  async pass(ms) {
    this.time += ms;
    this.hub.tick();
    await this.settle();
  }

  async add(text, address = {}, extra = {}) {
    const { core } = this.hub;
    const { id } = await core.db.write(() =>
      addEvent(core, { source: "test", text, address: { lane: "direct", ...address }, ...extra }),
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
    client.session = (await this.hub.join(client.info, { call }, announced)).session;
    await this.settle();
  }

  async leave(client) {
    this.hub.leave(client.session);
    await this.settle();
  }

  async tool(client, name, input = {}) {
    const result = await runTool(name, input, { hub: this.hub, session: client.session, key: `call ${++this.#made}` });
    await this.settle();
    return result;
  }

  control(name, params = {}) {
    return invoke(
      controlMethods(this.hub, () => {}),
      name,
      params,
    );
  }

  state = (id) => this.hub.core.events.stateOf(id);
  told = (chat) => this.hub.core.outbox.after(chat, 1000, 0).map(({ body }) => sourceText(body.passages));

  restart() {
    this.hub.beginStop();
    this.hub.core.db.close();
    this.hub = new Hub(this.home, () => this.time);
  }

  close() {
    this.hub.beginStop();
    this.hub.core.db.close();
    rmSync(this.home.root, { recursive: true });
  }
}
