/** Stored events, as the rest of the hub reads and moves them. */

export * from "./event.ts";
export * from "./event-table.ts";
export * from "./lifecycle.ts";
export * from "./presentation.ts";
export * from "./tallies.ts";
