/** Who someone is and where they write, as the rest of the hub names them. */

export * from "./chat-id.ts";
export * from "./people.ts";
export * from "./principal.ts";
