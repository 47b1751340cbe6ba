import type { Route } from "../../config/sources.ts";
import { manifestOf } from "../../sources/catalog.ts";
import { assign, type Tx } from "../db/index.ts";
import { withReleaseHint } from "../events/accept.ts";
import { type Address, type Body, type EventRow, packAddress, unpackAddress } from "../events/index.ts";
import { applyRoute, findRoute } from "../events/routes.ts";
import type { RoutingParts } from "./layer.ts";

const AT_ONCE = 500;
/** Where the routes that the whole queue follows are saved. No source has an empty name. */
const APPLIED = ["", "routes"] as const;

export type ReroutingUses = Pick<RoutingParts, "db" | "settings" | "lifecycle" | "sourceState" | "digests">;

/** Keeps what waits in step with today's routes. The queue is read once for each change to them, a page a commit. */
export class Rerouting {
  /** `before` is the `seq` at which the next page starts, or 0 if there is none. */
  readonly #pass: { at?: { routes: readonly Route[]; before: number } } = {};
  /** The events that have come back to the queue, and whether the owner sent them there. */
  readonly #returned = new Map<string, boolean>();
  /** Events after this `seq` came under today's routes, and need no second look when they return. */
  #lastOldSeq = Number.POSITIVE_INFINITY;

  constructor(private readonly uses: ReroutingUses) {
    uses.lifecycle.onMove.add((_tx, moves, { type }) => {
      const isAsked = type === "retry" || type === "release";
      for (const { before, event } of moves) {
        const mayBeOutdated = before.state !== "queued" && event.seq <= this.#lastOldSeq;
        if (event.state === "queued" && (isAsked || mayBeOutdated)) this.#returned.set(event.id, isAsked);
      }
    });
  }

  /** Returns whether the whole queue follows today's routes. Until it does, nothing may be pushed. */
  catchUp(tx: Tx): boolean {
    const { db, settings, lifecycle, sourceState, digests } = this.uses;
    const { routes } = settings.config;
    if (!settings.usable) return true;
    if (this.#returned.size > 0) {
      const returned = lifecycle.events.findAll(this.#returned.keys());
      const free = returned.filter((event) => this.#returned.get(event.id) || isUnbegun(event));
      this.#reroute(tx, free, false);
      for (const event of free) this.#reroute(tx, digests.membersOf(event), false);
      this.#returned.clear();
    }

    let { before } = this.#pass.at?.routes === routes ? this.#pass.at : { before: Number.MAX_SAFE_INTEGER };
    if (before === 0) return true;
    this.#lastOldSeq = lifecycle.events.lastSeq;
    if (JSON.stringify(sourceState.load(...APPLIED)) === JSON.stringify(routes)) before = 0;
    else {
      const page = lifecycle.events.latest({ state: "queued", before, limit: AT_ONCE });
      this.#reroute(tx, page.filter(isUnbegun), true);
      before = page[AT_ONCE - 1]?.seq ?? 0;
      // A pass that is cut short leaves a mixture, which matches no routes.
      sourceState.save(tx, ...APPLIED, before === 0 ? routes : undefined);
    }
    assign(tx, this.#pass, "at", { routes, before });
    if (before > 0) tx.afterCommit(() => db.writeLater(() => {}));
    return before === 0;
  }

  #reroute(tx: Tx, events: EventRow[], mayDrop: boolean): void {
    const { lifecycle, digests } = this.uses;
    const outdated = new Map<string, EventRow>();
    const moved = new Map<EventRow, Address>();
    for (const event of events) {
      const change = event.state === "queued" && this.#changeFor(event, mayDrop);
      if (!change) continue;
      const digest = change.address.digest ? lifecycle.events.find(change.address.digest) : undefined;
      if (digest && !(digest.state === "queued" && (isUnbegun(digest) || this.#returned.get(digest.id)))) continue;
      if (digest) outdated.set(digest.id, digest);
      const { body, reason } = change;
      const address = { ...change.address, digest: undefined };
      if (reason) lifecycle.apply(tx, [event], { type: "filter", reason, readdress: address });
      else moved.set(body ? lifecycle.rewrite(tx, event, body) : event, address);
    }
    lifecycle.apply(tx, [...moved.keys()], { type: "requeue", readdress: (event) => moved.get(event) });
    for (const digest of outdated.values()) digests.dissolve(tx, digest);
  }

  /** Undefined if today's routes would leave the event as it is. */
  #changeFor(event: EventRow, mayDrop: boolean): { address: Address; body?: Body; reason?: string } | undefined {
    const { settings, lifecycle } = this.uses;
    const { source } = event;
    const stored = lifecycle.events.content(event);
    const sent = this.#addressAsSent(event);
    if (!stored || sent.own) return undefined;
    const { textAt = 0, meta } = stored;
    const whole = (meta.truncated && lifecycle.events.fullText(event)) || stored.content;
    const oldPrompt = whole.slice(0, textAt);
    const text = whole.slice(textAt);
    const kind = (!sent.chat && event.kind) || undefined;
    const routed = { source, kind, address: sent, text, readPayload: () => lifecycle.events.payload(event) };
    // A person has been told that their message is kept, and what is urgent as sent may have been released by hand.
    const { route, dropped } = findRoute(settings.config.routes, routed, mayDrop && !sent.chat && !sent.urgent);
    const address = applyRoute(route, sent, source);
    if (dropped) return { address, reason: withReleaseHint(dropped, event.id) };

    const prompt = route?.prompt ? settings.maskOurs(`${route.prompt}\n\n`) : "";
    // Cleaning may have changed the old prompt's length, and then the start of the event's own text is not known.
    if (prompt === oldPrompt || (oldPrompt && !oldPrompt.endsWith("\n\n")))
      return isSameRoute(address, unpackAddress(event.address)) ? undefined : { address };
    const { truncated: _, ...kept } = meta;
    return { address, body: { ...stored, content: prompt + text, meta: kept, textAt: prompt.length || undefined } };
  }

  #addressAsSent({ address: packed, source }: EventRow): Address {
    const { to, urgent, isToRouted, isUrgentRouted, ...rest } = unpackAddress(packed);
    // Release 0.2 did not record who chose, so there a target is the sender's wherever a sender can name one.
    const entry = this.uses.settings.sourceEntry(source);
    const senderMayChoose =
      !entry || manifestOf(entry).federates || (rest.chat && ["web", "module"].includes(entry.type));
    const isSendersChoice = senderMayChoose && !isToRouted;
    return { ...rest, to: isSendersChoice ? to : undefined, urgent: isUrgentRouted ? undefined : urgent };
  }
}

/** Release 0.2 did not record who chose, which by itself changes nothing. */
function isSameRoute(a: Address, b: Address): boolean {
  const unrecorded = { isToRouted: undefined, isUrgentRouted: undefined };
  return packAddress({ ...a, ...unrecorded }) === packAddress({ ...b, ...unrecorded });
}

function isUnbegun({ address }: EventRow): boolean {
  const { project, begun } = unpackAddress(address);
  return !project && !begun;
}
