import { Refusal } from "../../base/errors.ts";
import { isContainer, valueAt } from "../../base/json.ts";
import { KIB } from "../../base/units.ts";
import { cutToBytes } from "../../protocol/event.ts";
import type { ToolHandler } from "./call.ts";

const PAGE_BYTES = 32 * KIB;

export const getEvent: ToolHandler<"get_event"> = (
  { event_id: id, path, offset = 0 },
  { hub: { core, custody }, session },
) => {
  const row = core.events.find(id);
  if (!row) throw new Refusal("not-found", `There is no event ${id}. Settled events are kept for a limited time.`);
  if (row.state === "filtered")
    throw new Refusal("forbidden", `Event ${id} was filtered, so its content is withheld. ${row.reason}`);
  const { event, fullText, payload } = core.events.body(row);
  if (row.session === session.id && row.state === "pushed") {
    core.db.writeLater(() => {
      const current = core.events.find(id);
      if (current?.session === session.id) custody.see(session, current, true);
    });
  }

  const whole = path
    ? field(payload, path)
    : payload === undefined
      ? (fullText ?? event.content)
      : JSON.stringify(payload);
  if (offset > whole.length) throw new Refusal("invalid", `offset is past the end, which is ${whole.length}.`);
  const page = cutToBytes(whole.slice(offset, offset + PAGE_BYTES + 1), PAGE_BYTES);
  const end = offset + page.length;
  const { truncated: _cutInPush, ...meta } = event.meta;
  const head = JSON.stringify({
    ...meta,
    state: row.state,
    ...(end < whole.length && { next_offset: end, length: whole.length }),
  });
  const more = end < whole.length ? `\n[continues: call get_event with offset ${end}]` : "";
  return { text: `${head}\n${page}${more}` };
};

function field(payload: unknown, path: string): string {
  if (payload === undefined)
    throw new Refusal("invalid", "This event is plain text and has no fields. Leave out path.");
  const value = valueAt(payload, path);
  if (value !== undefined) return typeof value === "string" ? value : JSON.stringify(value);
  const parent = valueAt(payload, path.replace(/\.?[^.]*$/, ""));
  const keys = Object.keys(isContainer(parent) ? parent : (payload ?? {})).slice(0, 100);
  throw new Refusal("not-found", `The payload has no ${path}. Nearby fields: ${keys.join(", ")}`);
}
