import { FORMAT_1 } from "./format-1.ts";
import { FORMAT_2 } from "./format-2.ts";
import { FORMAT_3 } from "./format-3.ts";

/** Entry N takes a database from version N to N + 1. A released entry never changes: add another. */
export const MIGRATIONS: readonly string[] = [FORMAT_1, FORMAT_2, FORMAT_3];
