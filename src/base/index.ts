/** The helpers that load no library. The others are imported by name, so that a session starts without them. */

export * from "./collections.ts";
export * from "./errors.ts";
export * from "./files.ts";
export * from "./glob.ts";
export * from "./json.ts";
export * from "./lines.ts";
export * from "./mask.ts";
export * from "./per-minute.ts";
export * from "./repository.ts";
export * from "./taking-turns.ts";
export * from "./units.ts";
export * from "./validate.ts";
export * from "./version.ts";
export * from "./wait.ts";
