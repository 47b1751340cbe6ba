import { count, forbidden, invalid, KIB, notFound, takingTurns, unavailable } from "../../base/index.ts";
import { isContainer, LARGE_BYTES, valueAt, writePayload } from "../../base/json.ts";
import { cutToBytes } from "../../protocol/event.ts";
import { assign } from "../db/index.ts";
import { DAMAGED, holderOf } from "../events/index.ts";
import { mayTouch, type ToolHandler, type ToolUses } from "./tool.ts";

const PAGE_BYTES = 32 * KIB;

const nextTurn = takingTurns();

export function ackTool({ db, lifecycle, held, runs }: ToolUses): ToolHandler<"ack"> {
  return async ({ event_ids, outcome, summary }, { session }) => {
    // With a summary, its report may go out at once.
    if (summary) await session.driver?.recordEdits?.();
    return db.write((tx) => {
      const events = lifecycle.events.findAll(event_ids).filter((event) => mayTouch(lifecycle.events, session, event));
      runs.conclude(tx, session, held.settle(tx, session, events), outcome, summary);
      // Claude has weighed them in choosing the outcome, unless they concern an event that is still open.
      if (outcome && lifecycle.events.heldBy(session.id).length === 0) assign(tx, session, "refusals", []);
      const settled = events.map(({ id }) => id);
      const unknown = [...new Set(event_ids)].filter((id) => !settled.includes(id));
      const failure =
        unknown.length > 0 ? ` Unknown ids: ${unknown.join(", ")}. The inbox tool lists what is open.` : "";
      return { text: `Settled ${count(settled.length, "event")}.${failure}`, failed: unknown.length > 0, settled };
    });
  };
}

export function getEventTool({ db, lifecycle, held }: ToolUses): ToolHandler<"get_event"> {
  const { events } = lifecycle;
  return async ({ event_id: id, path, offset = 0 }, { session }) => {
    // Each read loads the whole payload, and Claude may ask for many at once.
    if ((events.find(id)?.size ?? 0) > LARGE_BYTES) await nextTurn();
    const row = events.find(id);
    if (!row || !mayTouch(events, session, row))
      throw notFound(`There is no event ${id}. Settled events are kept for a limited time.`);
    if (row.state === "filtered")
      throw forbidden(`Event ${id} was filtered, so its content is withheld. Only the hub's owner can release it.`);
    const event = events.content(row);
    if (!event) throw unavailable(DAMAGED);
    if (row.session === session.id && row.state === "pushed")
      db.writeLater((tx) => {
        const stillHeld = events.findAll([id]).filter((current) => holderOf(current) === session.id);
        held.see(tx, session, stillHeld, true);
      });

    const text = path
      ? fieldOf(events.payload(row), path)
      : (events.payloadText(row) ?? events.fullText(row) ?? event.content);
    const { length } = text;
    if (offset > length) throw invalid(`offset is past the end, which is ${length}.`);
    const page = cutToBytes(text.slice(offset, offset + PAGE_BYTES + 1), PAGE_BYTES);
    const end = offset + page.length;
    const { truncated: _cutInPush, ...meta } = event.meta;
    const head = JSON.stringify({ ...meta, state: row.state, ...(end < length && { next_offset: end, length }) });
    const more = end < length ? `\n[continues: call get_event with offset ${end}]` : "";
    return { text: `${head}\n${page}${more}` };
  };
}

function fieldOf(payload: unknown, path: string): string {
  if (payload === undefined) throw invalid("This event is plain text and has no fields. Leave out path.");
  const value = valueAt(payload, path);
  if (value !== undefined) return typeof value === "string" ? value : writePayload(value);
  const parent = valueAt(payload, path.replace(/\.?[^.]*$/, ""));
  const near = isContainer(parent) ? parent : payload;
  const keys = isContainer(near) ? Object.keys(near).slice(0, 100) : [];
  throw notFound(`The payload has no ${path}. Nearby fields: ${keys.join(", ").slice(0, 4 * KIB)}`);
}
