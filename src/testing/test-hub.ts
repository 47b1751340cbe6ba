import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { writeText } from "../base/index.ts";
import { createHome, findHome, type Home } from "../config/home.ts";
import { addSecrets } from "../config/secrets.ts";
import type { ControlApi } from "../hub/api/control.ts";
import { CLI_PATH, connectIfRunning, connectOrStart } from "../link/connect.ts";
import { type ParamsOf, Peer, type ResultOf } from "../link/peer.ts";
import { type Simulator, simulate } from "./simulator.ts";

const PATIENCE_MS = 20_000;

/** Repeats `look` until it gives something truthy. */
export async function eventually<Found>(what: string, look: () => Found | Promise<Found>): Promise<NonNullable<Found>> {
  for (const end = performance.now() + PATIENCE_MS; performance.now() < end; await delay(25)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Waited in vain for ${what}.`);
}

/** A real hub in a temporary home. */
export class TestHub {
  readonly folder: string = mkdtempSync(join(tmpdir(), "switchboard-test-"));
  readonly home: Home = findHome(join(this.folder, "home"));
  protected readonly command: string = CLI_PATH;
  readonly #sessions: Simulator[] = [];

  constructor(config: object, secrets: Record<string, string> = {}) {
    createHome(this.home);
    writeText(this.home.config, JSON.stringify({ http: { port: 0 }, ...config }));
    addSecrets(this.home, secrets);
  }

  /** Starts the hub if need be. */
  async call<Name extends keyof ControlApi>(
    name: Name,
    params: ParamsOf<ControlApi[Name]>,
  ): Promise<ResultOf<ControlApi[Name]>> {
    const peer = new Peer<ControlApi>(await connectOrStart(this.home));
    return peer.call(name, params).finally(() => peer.close());
  }

  async session(): Promise<Simulator> {
    const args = [this.command, "mcp", "--listen", "always", "--name", "test"];
    const env = { SWITCHBOARD_HOME: this.home.root };
    const session = await simulate({ command: process.execPath, args, cwd: this.folder, env });
    this.#sessions.push(session);
    await session.callTool("get_event", { event_id: "none" });
    return session;
  }

  async kill(): Promise<void> {
    const socket = await connectIfRunning(this.home);
    if (!socket) return;
    const peer = new Peer<ControlApi>(socket);
    process.kill((await peer.call("status", {})).hub.pid, "SIGKILL");
    await peer.closed;
  }

  async close(): Promise<void> {
    await Promise.all(this.#sessions.map((session) => session.close()));
    await this.kill();
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
