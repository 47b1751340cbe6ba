import * as z from "zod";
import type { Place, SourceContext } from "./source.ts";

const MAX_THREADS = 100;

const placeSchema = z.object({ kind: z.enum(["person", "group"]), id: z.string(), thread: z.string().optional() });
const markSchema = z.object({ place: placeSchema, id: z.string(), editedAt: z.string().optional() });
const storedSchema = z.object({ latest: z.string(), marks: z.array(markSchema) });

/** The direct chat or channel that a place is in, without its thread. */
export const roomOf = ({ kind, id }: Place): Place => ({ kind, id });
export const keyOf = ({ kind, id, thread = "" }: Place): string => `${kind} ${id} ${thread}`;

/** For ids that are decimal numbers too long for a float. */
export const compareIds = (a: string, b: string): number => a.length - b.length || (a < b ? -1 : a > b ? 1 : 0);

export function hasAccess(context: SourceContext, { kind, id }: Place): boolean {
  return context.places().some((room) => room.kind === kind && room.id === id);
}

/** How far each place has been read. A place's cursor is an id up to which nothing is missing. */
export class Cursors {
  /** The newest id seen anywhere. A room that has no cursor yet is read from there. */
  latest: string;
  readonly #marks: Map<string, z.output<typeof markSchema>>;

  /** `now` is an id for this moment. What came before the first start is never read. */
  constructor(
    private readonly context: SourceContext,
    now: string,
  ) {
    const { latest, marks } = storedSchema.optional().parse(context.load("cursors")) ?? { latest: now, marks: [] };
    this.latest = latest;
    this.#marks = new Map(marks.map((mark) => [keyOf(mark.place), mark]));
  }

  of(place: Place): string | undefined {
    return this.#marks.get(keyOf(place))?.id;
  }

  /** Every room that has access, and then their threads, the latest first. Each has a cursor afterwards. */
  places(): Place[] {
    const rooms = this.context.places();
    const open = new Set(rooms.map(keyOf));
    for (const [key, { place }] of this.#marks) if (!open.has(keyOf(roomOf(place)))) this.#marks.delete(key);
    for (const room of rooms) if (!this.of(room)) this.advance(room, this.latest);
    return [...rooms, ...this.#threads()];
  }

  /** Never moves a cursor back. */
  advance(place: Place, id: string): void {
    if (compareIds(id, this.latest) > 0) this.latest = id;
    if (compareIds(id, this.of(place) ?? "") > 0 && hasAccess(this.context, place))
      this.#marks.set(keyOf(place), { ...this.#marks.get(keyOf(place)), place, id });
  }

  /** Whether an edit was made after the place's cursor, and after every edit that its history has shown. */
  isNewEdit(place: Place, editedAt: string): boolean {
    const mark = this.#marks.get(keyOf(place));
    return mark !== undefined && [mark.id, mark.editedAt ?? ""].every((known) => compareIds(editedAt, known) > 0);
  }

  noteEdit(place: Place, editedAt: string): void {
    const mark = this.#marks.get(keyOf(place));
    if (mark && this.isNewEdit(place, editedAt)) mark.editedAt = editedAt;
  }

  forgetOldThreads(): void {
    for (const place of this.#threads().slice(MAX_THREADS)) this.#marks.delete(keyOf(place));
  }

  save(): Promise<void> {
    return this.context.save("cursors", { latest: this.latest, marks: [...this.#marks.values()] });
  }

  #threads(): Place[] {
    return [...this.#marks.values()]
      .filter(({ place }) => place.thread)
      .sort((a, b) => compareIds(b.id, a.id))
      .map(({ place }) => place);
  }
}
