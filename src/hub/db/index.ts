/** What a part needs in order to store something. */

export * from "./database.ts";
export * from "./search.ts";
export * from "./table.ts";
