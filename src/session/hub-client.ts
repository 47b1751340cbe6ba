import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf, SECOND, within } from "../base/index.ts";
import type { Home } from "../config/home.ts";
import { connectIfRunning, connectOrStart, HubLink } from "../link/connect.ts";
import { LinkClosed, method, type ParamsOf, type Peer, type ResultOf } from "../link/peer.ts";
import type {
  AnsweredPrompt,
  HubApi,
  SessionApi,
  SessionInfo,
  SessionState,
  ToolResult,
} from "../link/session-messages.ts";
import { noParams, toSession } from "../link/session-messages.ts";
import { OUR_VERSIONS } from "../link/versions.ts";
import type { ChannelEvent } from "../protocol/event.ts";

const LOOK_AGAIN_MS = 500;
const AFTER_FAILURE_MS = 5 * SECOND;
const TELL_MS = 2 * SECOND;
const TRIES_PER_CALL = 4;

export interface Claude {
  push(events: ChannelEvent[]): Promise<void>;
  verdict(answer: AnsweredPrompt): Promise<void>;
  halt(): boolean;
}

/** A session's side of the link. It outlasts any number of hubs. */
export class HubClient {
  /** Events that Claude has been given here and has not settled. */
  readonly #pushed = new Set<string>();
  /** Calls that no hub has stored yet, in order. */
  readonly #undelivered: ((peer: Peer<HubApi>) => Promise<void>)[] = [];
  #delivering = false;
  #peer?: Peer<HubApi>;
  #connecting?: Promise<Peer<HubApi> | undefined>;
  #mayStartHub: boolean;

  constructor(
    private readonly home: Home,
    /** Change it with `update`. */
    public info: SessionInfo,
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

  update(change: Partial<SessionState>): void {
    this.info = { ...this.info, ...change };
    // If this is lost, the next join carries it.
    this.#peer?.call("update", this.info).catch(() => {});
  }

  /** Starts the hub if need be, and outlasts its crash. */
  async callTool(name: string, input: unknown): Promise<ToolResult> {
    const key = randomUUID();
    for (let tries = 1; ; tries++) {
      try {
        // The first may only share an attempt that was not allowed to start the hub.
        const peer = (await this.#connect(true)) ?? (await this.#connect(true));
        if (!peer) throw new LinkClosed();
        const result = await peer.call("tool", { key, name, input });
        this.forget(result.settled);
        return result;
      } catch (error) {
        if (!(error instanceof LinkClosed) || tries === TRIES_PER_CALL) throw error;
      }
    }
  }

  /** For hooks, which must never hold Claude up: undefined if the hub is down, slow or failing. */
  async tell<Name extends keyof HubApi>(
    name: Name,
    params: ParamsOf<HubApi[Name]>,
  ): Promise<ResultOf<HubApi[Name]> | undefined> {
    return this.#peer && within(TELL_MS, this.#peer.call(name, params)).catch(() => undefined);
  }

  /** For what must arrive, however long the hub is away. */
  deliver<Name extends "prompt" | "closePrompt">(name: Name, params: ParamsOf<HubApi[Name]>): void {
    this.#undelivered.push(async (peer) => void (await peer.call(name, params)));
    void this.#flush();
  }

  wasPushed(id: string): boolean {
    return this.#pushed.has(id);
  }

  forget(settled: readonly string[] = []): void {
    for (const id of settled) this.#pushed.delete(id);
  }

  async #flush(): Promise<void> {
    if (this.#delivering) return;
    this.#delivering = true;
    while (this.#peer?.isOpen && this.#undelivered[0]) {
      await this.#undelivered[0](this.#peer).then(
        () => this.#undelivered.shift(),
        () => delay(LOOK_AGAIN_MS),
      );
    }
    this.#delivering = false;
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
    const peer = new HubLink<HubApi>(socket, this.home, this.#methods());
    try {
      await peer.call("greet", { versions: OUR_VERSIONS });
      const announced = this.info;
      const { name, settled } = await peer.call("join", { session: announced, pushed: [...this.#pushed] });
      this.#peer = peer;
      this.forget(settled);
      if (this.info !== announced) this.update({});
      this.info = { ...this.info, name };
    } catch (error) {
      peer.close();
      throw error;
    }
    void this.#flush();
    return peer;
  }

  #methods(): SessionApi {
    return {
      push: method(toSession.push, ({ events }) => {
        const fresh = events.filter(({ meta }) => !meta.event_id || !this.#pushed.has(meta.event_id));
        for (const { meta } of fresh) if (meta.event_id) this.#pushed.add(meta.event_id);
        return this.claude.push(fresh);
      }),
      verdict: method(toSession.verdict, (answer) => this.claude.verdict(answer)),
      halt: method(noParams, () => this.claude.halt()),
      stopping: method(noParams, () => {
        this.#mayStartHub = false;
      }),
    };
  }
}
