import { setTimeout as delay } from "node:timers/promises";
import { HOUR, MINUTE, messageOf, Refusal, SECOND } from "../../../base/index.ts";
import { isWithin, parseChatId } from "../../../hub/access/index.ts";
import type { Hub } from "../../../hub/hub.ts";
import type { OutboxRow } from "../../../hub/outbox/outbox.ts";
import { excerpt } from "../../../protocol/event.ts";
import { browserOf, chatOf, mayOpen, sessionOf } from "../browser.ts";
import { type PostPush, postToPublic } from "./endpoint.ts";
import { type Subscription, Subscriptions } from "./subscriptions.ts";

const RETRY_MS = [5 * SECOND, 30 * SECOND, 5 * MINUTE];
/** How long a push service keeps a push for a phone that is off. A prompt expires after as long. */
const KEEP_MS = 12 * HOUR;
const AT_ONCE = 100;
/** Push services want a way to reach the sender, and Apple's refuses `localhost`. */
const NO_CONTACT = "mailto:switchboard@example.com";

type Uses = Pick<Hub, "db" | "now" | "log" | "settings" | "access" | "signIns" | "outbox" | "approvals" | "isStopping">;

/** What a notification shows. It appears on a lock screen, so it holds nothing that Claude or a sender wrote. */
export interface Notice {
  title: string;
  /** A notification replaces an earlier one with the same tag. */
  tag: string;
  /** The fragment of the console's address that a tap opens. */
  hash: string;
}

/** Sends a Web Push to each subscribed browser when the web chat gets a prompt or a report. */
export class Notifier {
  readonly #subscriptions: Subscriptions;
  /** By chat, the last message that was looked at. */
  readonly #seen = new Map<string, number>();

  /** Only tests give the last two. */
  constructor(
    private readonly hub: Uses,
    private readonly post: PostPush = postToPublic,
    private readonly retryMs: readonly number[] = RETRY_MS,
  ) {
    this.#subscriptions = new Subscriptions(hub);
    const start = hub.outbox.lastId();
    hub.outbox.changes.listen((chat) => {
      if (parseChatId(chat).source !== hub.settings.webSource) return;
      for (;;) {
        const rows = hub.outbox.after(chat, AT_ONCE, this.#seen.get(chat) ?? start);
        for (const row of rows) this.#announce(row);
        if (rows.length < AT_ONCE) return;
      }
    });
  }

  #announce(row: OutboxRow): void {
    this.#seen.set(row.chat, row.id);
    const notice = noticeFor(row);
    if (!notice) return;
    for (const { signIn } of this.#subscriptions.all()) this.#deliver(signIn, row, notice).catch(this.hub.log.warn);
  }

  async #deliver(signIn: string, row: OutboxRow, notice: Notice): Promise<void> {
    const { db, log } = this.hub;
    for (const pause of [...this.retryMs, undefined]) {
      const subscriber = this.#isWanted(signIn, row) && this.#subscriptions.find(signIn);
      if (!subscriber) return;
      const status = await this.#send(subscriber.subscription, notice).catch((error: Error) => error);
      if (status === 404 || status === 410) return db.write((tx) => this.#subscriptions.remove(tx, signIn));

      const failure = describeFailure(status);
      if (failure !== subscriber.failure) {
        if (failure) log.warn(`A push to the browser ${signIn} failed. ${failure}`);
        db.writeLater((tx) => this.#subscriptions.setFailure(tx, signIn, failure));
      }
      const mayPass = typeof status === "number" ? status === 429 || status >= 500 : !(status instanceof Refusal);
      if (!mayPass || pause === undefined) return;
      await delay(pause, undefined, { ref: false });
    }
  }

  /** Asked before each try, as their access may have changed since the last. */
  #isWanted(signIn: string, { chat, prompt }: OutboxRow): boolean {
    const account = browserOf(this.hub, this.hub.signIns.find(signIn))?.account;
    if (!account || this.hub.isStopping()) return false;
    if (!isWithin(chat, chatOf(account)) || !mayOpen(account, sessionOf(chat))) return false;
    return prompt === null || this.hub.approvals.prompts.openFor(account).some(({ id }) => id === prompt);
  }

  async #send(subscription: Subscription, notice: Notice): Promise<number> {
    const [host] = this.hub.settings.config.http.publicHosts;
    const { generateRequestDetails } = await import("web-push");
    const { endpoint, headers, body } = generateRequestDetails(subscription, JSON.stringify(notice), {
      vapidDetails: { subject: host ? `https://${host}` : NO_CONTACT, ...(await this.#subscriptions.keys()) },
      TTL: KEEP_MS / SECOND,
      urgency: "high",
    });
    return this.post({ endpoint, headers, body });
  }
}

function describeFailure(status: number | Error): string | null {
  if (typeof status !== "number") return messageOf(status);
  return status < 300 ? null : `The push service answered ${status}.`;
}

/** Undefined for a message that should not buzz a phone. */
function noticeFor({ id, kind, chat, prompt, body }: OutboxRow): Notice | undefined {
  if (body.silent || (kind !== "prompt" && kind !== "report")) return undefined;
  const who = body.from ? excerpt(body.from.name, 60) : "Switchboard";
  if (kind === "prompt")
    return { title: `${who} is waiting for your answer`, tag: `prompt ${prompt}`, hash: `#chat?prompt=${prompt}` };
  const hash = body.run ? `#runs?id=${body.run}` : `#chat?${new URLSearchParams({ session: sessionOf(chat) })}`;
  return { title: `A report from ${who}`, tag: `report ${id}`, hash };
}
