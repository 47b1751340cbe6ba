import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../base/errors.ts";
import { SECOND } from "../base/units.ts";
import type { Home } from "../config/home.ts";
import { connectIfRunning, connectOrStart } from "../link/connect.ts";
import { LinkClosed, method, Peer } from "../link/peer.ts";
import {
  type HubApi,
  noParams,
  pushParams,
  type SessionApi,
  type SessionInfo,
  type ToolResult,
  verdictParams,
} from "../link/session-messages.ts";
import { OUR_VERSIONS } from "../link/versions.ts";
import type { ChannelEvent } from "../protocol/event.ts";
import type { PermissionRequest, Verdict } from "../protocol/permission.ts";

const LOOK_AGAIN_MS = 500;
const AFTER_FAILURE_MS = 5 * SECOND;
const TRIES_PER_CALL = 4;

export interface Claude {
  push(events: ChannelEvent[]): Promise<void>;
  sendVerdict(verdict: Verdict): Promise<void>;
}

/** A session's side of the link. It outlasts any number of hubs. */
export class HubClient {
  /** Events that Claude has been given here and has not settled. */
  readonly #pushed = new Set<string>();
  /** Prompts that no hub has stored yet. */
  readonly #unsentPrompts = new Map<string, PermissionRequest>();
  #peer?: Peer<HubApi>;
  #connecting?: Promise<Peer<HubApi> | undefined>;
  #mayStartHub: boolean;

  constructor(
    private readonly home: Home,
    private info: SessionInfo,
    private readonly claude: Claude,
  ) {
    this.#mayStartHub = info.listening;
  }

  async stayConnected(): Promise<never> {
    let lastFailure = "";
    for (;;) {
      try {
        const peer = await this.#connect(this.#mayStartHub);
        await (peer ? peer.closed : delay(LOOK_AGAIN_MS));
      } catch (error) {
        if (messageOf(error) !== lastFailure) console.error(`switchboard: ${messageOf(error)}`);
        lastFailure = messageOf(error);
        await delay(error instanceof LinkClosed ? LOOK_AGAIN_MS : AFTER_FAILURE_MS);
      }
    }
  }

  update(change: Partial<Pick<SessionInfo, "ready" | "repositories" | "branch">>): void {
    this.info = { ...this.info, ...change };
    // If this is lost, the next join carries it.
    this.#peer?.call("update", this.info).catch(() => {});
  }

  async callTool(name: string, input: unknown): Promise<ToolResult> {
    const key = randomUUID();
    for (let tries = 1; ; tries++) {
      try {
        const peer = (await this.#connect(true)) ?? (await this.#connect(true));
        if (!peer) throw new LinkClosed();
        const result = await peer.call("tool", { key, name, input });
        this.#forget(result.settled);
        return result;
      } catch (error) {
        if (!(error instanceof LinkClosed) || tries === TRIES_PER_CALL) throw error;
      }
    }
  }

  relay(request: PermissionRequest): void {
    this.#unsentPrompts.set(randomUUID(), request);
    this.#sendPrompts();
  }

  #sendPrompts(): void {
    for (const [key, request] of this.#unsentPrompts) {
      this.#peer?.call("prompt", { key, request }).then(
        () => this.#unsentPrompts.delete(key),
        (error: unknown) => {
          if (!(error instanceof LinkClosed)) setTimeout(() => this.#sendPrompts(), AFTER_FAILURE_MS);
        },
      );
    }
  }

  #connect(mayStart: boolean): Promise<Peer<HubApi> | undefined> {
    if (this.#peer?.isOpen) return Promise.resolve(this.#peer);
    this.#connecting ??= this.#join(mayStart).finally(() => {
      this.#connecting = undefined;
    });
    return this.#connecting;
  }

  async #join(mayStart: boolean): Promise<Peer<HubApi> | undefined> {
    const socket = await (mayStart ? connectOrStart(this.home) : connectIfRunning(this.home));
    if (!socket) return undefined;
    this.#mayStartHub = this.info.listening;
    const peer = new Peer<HubApi>(socket, this.#methods());
    try {
      await peer.call("greet", { versions: OUR_VERSIONS });
      const announced = this.info;
      const { name, settled } = await peer.call("join", { session: announced, pushed: [...this.#pushed] });
      this.#peer = peer;
      this.#forget(settled);
      if (this.info !== announced) this.update({});
      this.info = { ...this.info, name };
    } catch (error) {
      peer.close();
      throw error;
    }
    this.#sendPrompts();
    return peer;
  }

  #methods(): SessionApi {
    return {
      push: method(pushParams, ({ events }) => {
        const fresh = events.filter(({ meta }) => !meta.event_id || !this.#pushed.has(meta.event_id));
        for (const { meta } of fresh) if (meta.event_id) this.#pushed.add(meta.event_id);
        return this.claude.push(fresh);
      }),
      verdict: method(verdictParams, (verdict) => this.claude.sendVerdict(verdict)),
      stopping: method(noParams, () => {
        this.#mayStartHub = false;
      }),
    };
  }

  #forget(settled: readonly string[] = []): void {
    for (const id of settled) this.#pushed.delete(id);
  }
}
