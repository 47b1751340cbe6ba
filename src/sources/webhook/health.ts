import * as z from "zod";
import { HOUR } from "../../base/index.ts";
import type { SourceContext } from "../source.ts";

const LAST_GOOD = "last good delivery";

/** Why a request was refused, and how surely it came from the service and not from a stranger. */
export interface Cause {
  text: string;
  /** "stray": nothing suggests the service. "plausible": it has the service's headers. "verified": it has the secret. */
  origin: (typeof ORIGINS)[number];
}
const ORIGINS = ["stray", "plausible", "verified"] as const;

/**
 * Decides what `status` says about a webhook source. Anyone can send a bad request, so refusals are a fault only while
 * no good delivery arrives. The wording of a fault stays the same as they go on, since each change is logged.
 */
export class Health {
  #lastGood: number | undefined;
  #lastSaved = 0;
  #refused?: { cause: Cause; count: number; isFault: boolean };
  readonly #faults = new Map<string, string>();

  constructor(
    private readonly context: Pick<SourceContext, "connected" | "fault" | "load" | "save">,
    /** What the source does, such as "POST /hooks/ci". */
    private readonly activity: string,
  ) {
    this.#lastGood = z.number().safeParse(context.load(LAST_GOOD)).data;
  }

  accepted(now: number): void {
    this.#lastGood = now;
    this.#refused = undefined;
    this.show();
    if (now - this.#lastSaved < HOUR / 6) return;
    this.#lastSaved = now;
    // The delivery itself is stored, and losing this time does no harm.
    this.context.save(LAST_GOOD, now).catch(() => {});
  }

  refused(cause: Cause, now: number): void {
    const before = this.#refused ?? { cause, count: 0, isFault: false };
    const isSurer = ORIGINS.indexOf(cause.origin) > ORIGINS.indexOf(before.cause.origin);
    const isFault =
      this.#lastGood === undefined ||
      cause.origin === "verified" ||
      (cause.origin === "plausible" && now - this.#lastGood > HOUR);
    const surest = isSurer ? cause : before.cause;
    this.#refused = { cause: surest, count: before.count + 1, isFault: isFault || before.isFault };
    this.show();
  }

  /** Records a fault in another part of the source, such as polling. Undefined says that the part works. */
  report(part: string, fault: string | undefined): void {
    if (fault) this.#faults.set(part, fault);
    else this.#faults.delete(part);
    this.show();
  }

  show(): void {
    const refused = this.#refused;
    const time = this.#lastGood && `${new Date(this.#lastGood).toJSON().slice(0, 16).replace("T", " ")} UTC`;
    const faults = [...this.#faults.values()];
    if (refused?.isFault) {
      const history = time ? `The last good one came at ${time}.` : "No good one has come yet.";
      faults.push(`Deliveries are being refused. ${refused.cause.text} ${history}`);
    }
    const refusals = refused && `${refused.count} refused since. ${refused.cause.text}`;
    const detail = [this.activity, time && `last good delivery ${time}`, refusals];
    if (faults.length > 0) this.context.fault(faults.join(" "));
    else this.context.connected(detail.filter(Boolean).join("; "));
  }
}
