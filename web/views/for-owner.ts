/** Loaded apart from the page's first script, and only for the owner. */

export { Access } from "./access/access.tsx";
export { Audit } from "./audit/audit.tsx";
export { Events } from "./events/events.tsx";
export { Status } from "./status/status.tsx";
