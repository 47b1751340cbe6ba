import { count, groupBy } from "../../base/index.ts";
import type { Tx } from "../db/index.ts";
import { type EventRow, firstLine, type Queue, unpackAddress } from "../events/index.ts";
import type { MessageParts } from "../outbox/layer.ts";

/** Bounds the work of one transaction. A larger backlog makes several digests. */
const MAX_MEMBERS = 5000;
const MAX_KINDS = 12;
/** A batch was asked for, so Claude gets more of it than of a storm. */
const SHOWN = { batch: 40, storm: 5 };

/**
 * A digest is one event that stands for many from one source. Its members stay queued and can be claimed one by one,
 * but none is pushed, and those that are left are settled when the digest is.
 */
export class Digests {
  readonly onStorm = new Set<(tx: Tx, source: string, n: number) => void>();

  constructor(private readonly uses: Pick<MessageParts, "lifecycle" | "acceptor">) {
    const { lifecycle } = uses;
    lifecycle.onMove.add((tx, moves, { type, reason }) => {
      const events = moves.map(({ event }) => event);
      const digests = events.filter(isDigest);
      if (type === "settle" || type === "filter") {
        for (const each of digests)
          lifecycle.apply(tx, this.membersOf(each), { type, reason: reason ?? `Settled with the digest ${each.id}.` });
      } else if (type === "requeue" || type === "refund") this.#retireEmpty(tx, digests);
      else if (type === "supersede") {
        const ids = new Set(events.flatMap(({ address }) => unpackAddress(address).digest ?? []));
        if (ids.size > 0) this.#retireEmpty(tx, lifecycle.events.findAll(ids));
      }
    });
  }

  make(tx: Tx, queues: ReadonlySet<Queue>, why: "batch" | "storm"): void {
    const { lifecycle, acceptor } = this.uses;
    const members = lifecycle.events.oldestIn(queues, MAX_MEMBERS);
    const [first] = members;
    if (!first) return;
    const { source } = first;
    const shared = unpackAddress(first.address);
    const { id } = acceptor.store(tx, {
      source,
      kind: "digest",
      prompt: this.#promptsOf(members.slice(-SHOWN[why])),
      text: this.#describe(members, why),
      meta: { count: members.length },
      payload: { event_ids: members.map((member) => member.id) },
      subject: `digest ${source}`,
      // As urgent, it is never itself part of a digest.
      address: { ...shared, avoid: undefined, batchSeconds: undefined, urgent: true, own: "digest" },
    });
    lifecycle.apply(tx, members, { type: "requeue", readdress: { digest: id } });
    if (why === "storm") for (const listener of this.onStorm) listener(tx, source, members.length);
  }

  membersOf(event: EventRow): EventRow[] {
    return isDigest(event) ? this.uses.lifecycle.events.oldestIn(this.#queuesOf(event), MAX_MEMBERS) : [];
  }

  /** Lets a waiting digest's members wait by themselves again. */
  dissolve(tx: Tx, digest: EventRow): void {
    const { lifecycle } = this.uses;
    const members = this.membersOf(digest).filter(({ state }) => state === "queued");
    lifecycle.apply(tx, members, { type: "requeue", readdress: { digest: undefined } });
    lifecycle.apply(tx, [digest], { type: "supersede", reason: "The routes of its events have changed." });
  }

  /** A waiting digest whose members have all gone would only bring stale news. */
  #retireEmpty(tx: Tx, digests: EventRow[]): void {
    const waiting = digests.filter(({ state }) => state === "queued" || state === "parked");
    const empty = waiting.filter((digest) => this.#queuesOf(digest).length === 0);
    this.uses.lifecycle.apply(tx, empty, { type: "supersede", reason: "None of its events is waiting any more." });
  }

  #queuesOf({ id }: EventRow): Queue[] {
    const { tallies } = this.uses.lifecycle;
    return [...tallies.in("queued"), ...tallies.in("parked")].filter(({ address }) => address.digest === id);
  }

  /** The routes' instructions, which these members open with. */
  #promptsOf(members: EventRow[]): string {
    const contents = members.flatMap((member) => this.uses.lifecycle.events.content(member) ?? []);
    return [...new Set(contents.map(({ content, textAt = 0 }) => content.slice(0, textAt)))].join("").trim();
  }

  #describe(members: EventRow[], why: "batch" | "storm"): string {
    const { events } = this.uses.lifecycle;
    const kinds = [...groupBy(members, ({ kind }) => kind ?? "no kind")].sort(([, a], [, b]) => b.length - a.length);
    const others = kinds.slice(MAX_KINDS).flatMap(([, each]) => each).length;
    const counts = kinds.slice(0, MAX_KINDS).map(([kind, each]) => `${each.length} ${kind}`);
    if (others > 0) counts.push(`${others} others`);
    const newest = members.slice(-SHOWN[why]).reverse();
    return [
      `${count(members.length, "event")} from ${members[0]?.source}${why === "storm" ? ", too many to push one by one" : ""}: ${counts.join(", ")}.`,
      `${newest.length < members.length ? `The newest ${newest.length}` : "Newest first"}:`,
      ...newest.map((member) => `- ${member.id}: ${firstLine(events, member)}`),
      "Settling this digest settles them all. get_event reads one, and this digest's payload lists their ids.",
    ].join("\n");
  }
}

const isDigest = ({ kind, address }: EventRow): boolean => kind === "digest" && unpackAddress(address).own === "digest";
