import * as z from "zod";
import type { Place, SourceContext } from "./source.ts";

const MAX_THREADS = 100;

const placeSchema = z.object({ kind: z.enum(["person", "group"]), id: z.string(), thread: z.string().optional() });
const storedSchema = z.object({ latest: z.string(), marks: z.array(z.object({ place: placeSchema, id: z.string() })) });

const sameRoom = (a: Place, b: Place): boolean => a.kind === b.kind && a.id === b.id;
const samePlace = (a: Place, b: Place): boolean => sameRoom(a, b) && a.thread === b.thread;

/** For ids that are decimal numbers too long for a float. */
export function compareIds(a: string, b: string): number {
  return a.length - b.length || (a < b ? -1 : a > b ? 1 : 0);
}

/** How far each conversation has been read, for a platform that must be asked for what was missed. */
export class Cursors {
  readonly #stored: z.output<typeof storedSchema>;

  /** `now` is an id for this moment. What came before the first start is history. */
  constructor(
    private readonly context: SourceContext,
    now: string,
  ) {
    this.#stored = storedSchema.optional().parse(context.load("cursors")) ?? { latest: now, marks: [] };
  }

  /** Every place that has access, with the id after which it is unread. */
  async unread(): Promise<{ place: Place; after: string }[]> {
    await this.context.save("cursors", this.#stored);
    const { latest, marks } = this.#stored;
    return this.context.places().flatMap((room) => {
      const known = marks.filter(({ place }) => sameRoom(place, room)).map(({ place, id }) => ({ place, after: id }));
      return known.some(({ place }) => !place.thread) ? known : [{ place: room, after: latest }, ...known];
    });
  }

  /** Call it once the message is stored or dropped, and in the order of the ids. */
  async advance(place: Place, id: string): Promise<void> {
    const stored = this.#stored;
    const later = (other = ""): string => (compareIds(id, other) > 0 ? id : other);
    const rooms = this.context.places();
    const mark = { place, id: later(stored.marks.find((each) => samePlace(each.place, place))?.id) };
    const marks = [...stored.marks.filter((each) => !samePlace(each.place, place)), mark].filter((each) =>
      rooms.some((room) => sameRoom(room, each.place)),
    );
    stored.latest = later(stored.latest);
    stored.marks = [
      ...marks.filter((each) => !each.place.thread),
      ...marks.filter((each) => each.place.thread).slice(-MAX_THREADS),
    ];
    await this.context.save("cursors", stored);
  }
}
