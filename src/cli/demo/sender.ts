import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import * as z from "zod";

const messageSchema = z.object({ text: z.string(), request_id: z.string().optional() });
export type Message = z.output<typeof messageSchema>;

/** The demo's person, who talks to the hub over HTTP as its curl lines do. */
export class Sender {
  /** What the hub sends them: replies, prompts and reports. It fails when `signal` fires. */
  readonly messages: AsyncGenerator<Message, undefined>;

  constructor(
    readonly url: string,
    private readonly token: string,
    private readonly signal: AbortSignal,
  ) {
    this.messages = this.#read();
  }

  /** Resolves with the hub's answer. */
  async post(text: string): Promise<string> {
    const response = await fetch(this.url, { method: "POST", body: text, headers: { "x-sender": this.token } });
    return (await response.text()).trim();
  }

  async *#read(): AsyncGenerator<Message, undefined> {
    const { url, token, signal } = this;
    const { body } = await fetch(`${url}/events?format=json`, { headers: { "x-sender": token }, signal });
    if (!body) return;
    for await (const line of createInterface({ input: Readable.fromWeb(body).on("error", () => {}) })) {
      if (line.startsWith("data: ")) yield messageSchema.parse(JSON.parse(line.slice(6)));
    }
  }
}
