import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import * as z from "zod";
import { DAY, messageOf, SECOND } from "../../../base/index.ts";
import { ForgeError } from "../../../forges/api.ts";
import type { Receipt, SourceContext } from "../../source.ts";
import type { Health } from "../health.ts";
import { type Interpreted, interpret } from "../interpret.ts";
import type { ReadOptions } from "../provider.ts";
import { Details } from "./details.ts";
import { handOver } from "./replies.ts";

const WAITING = "waiting for details";
/** Gitea waits 5 seconds for the answer to a webhook. */
const ANSWER_MS = 2 * SECOND;
const RETRY_MS = 30 * SECOND;

const keys = z.array(z.object({ key: z.string(), keepMs: z.number().optional() }));
const waitingSchema = z.object({ kind: z.string(), payload: z.unknown(), keys, at: z.number() });
type Waiting = z.output<typeof waitingSchema>;

/** Keeps each delivery on disk while its details are fetched, as a forge neither waits long nor sends it again. */
export class WaitingDeliveries {
  readonly #ids: Set<string>;
  readonly #busy = new Set<string>();
  readonly #stopping = new AbortController();

  constructor(
    private readonly options: ReadOptions,
    private readonly context: SourceContext,
    private readonly health: Health,
  ) {
    this.#ids = new Set(z.array(z.string()).default([]).parse(context.load(WAITING)));
  }

  async add(delivery: Omit<Waiting, "at">): Promise<Receipt> {
    const id = `delivery ${randomUUID()}`;
    this.#ids.add(id);
    this.#busy.add(id);
    await this.#save(id, { ...delivery, at: Date.now() });
    const receipt = await Promise.race([this.#complete(id), delay(ANSWER_MS, undefined, { ref: false })]);
    return receipt ?? { state: "queued" };
  }

  /** Takes up what an earlier hub left, and what could not be finished. */
  async run(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => this.#stopping.abort(), { once: true });
    while (!signal.aborted) {
      for (const id of this.#ids) if (!this.#busy.has(id)) await this.#complete(id);
      await delay(RETRY_MS, undefined, { signal }).catch(() => {});
    }
  }

  async #complete(id: string): Promise<Receipt | undefined> {
    this.#busy.add(id);
    try {
      const waiting = waitingSchema.safeParse(this.context.load(id)).data;
      const receipts: Receipt[] = [];
      for (const each of waiting ? await this.#read(waiting) : [])
        receipts.push(await handOver(this.options, this.context, this.health, each));
      this.#stopping.signal.throwIfAborted();
      this.#ids.delete(id);
      await this.#save(id, undefined);
      return receipts[0];
    } catch (error) {
      if (!this.#stopping.signal.aborted) this.health.report("details", `A delivery is waiting. ${messageOf(error)}`);
      return undefined;
    } finally {
      this.#busy.delete(id);
    }
  }

  async #read({ kind, payload, keys, at }: Waiting): Promise<Interpreted[]> {
    const details = new Details(this.options, this.context, this.#stopping.signal);
    const read = (): Interpreted | undefined => interpret(this.options, structuredClone(payload), kind);
    let bare = read();
    if (!bare) return [];
    let found: Interpreted[] | undefined;
    let fault: string | undefined;
    try {
      if (bare.reading.refused || bare.reading.isOwnRequest) {
        await details.learnOwnId(bare.reading.repository);
        bare = read() ?? bare;
      }
      if (bare.reading.failedRun) await details.addLogs(bare);
      else found = await details.readComments({ kind, payload }, bare);
    } catch (error) {
      this.#stopping.signal.throwIfAborted();
      // Whether it is for Claude may depend on what is missing.
      if (error instanceof ForgeError && error.retryMs && Date.now() - at < DAY) throw error;
      fault = `Its details could not be fetched. ${messageOf(error)}`;
      (bare.message ?? bare.event).text += `\n${fault}`;
    }
    this.health.report("details", fault);
    const all = found ?? [bare];
    if (all[0]) all[0].event.keys = keys;
    return all;
  }

  async #save(id: string, waiting: Waiting | undefined): Promise<void> {
    await Promise.all([this.context.save(id, waiting), this.context.save(WAITING, [...this.#ids])]);
  }
}
