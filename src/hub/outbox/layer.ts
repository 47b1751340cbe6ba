import type { Access } from "../access/access.ts";
import type { AuditTable } from "../access/audit.ts";
import type { GroupTable } from "../access/groups.ts";
import type { PairingTable } from "../access/pairings.ts";
import type { Acceptor } from "../events/accept.ts";
import type { Lifecycle } from "../events/index.ts";
import type { KnownKeyTable } from "../events/known-keys.ts";
import type { HomeParts } from "../home/layer.ts";
import type { SourceState } from "../sources/source-state.ts";
import type { Sources } from "../sources/sources.ts";
import type { FormerHolders } from "./former-holders.ts";
import type { HistoryTable } from "./history.ts";
import type { Mailboxes } from "./mailboxes.ts";
import type { Outbox } from "./outbox.ts";
import type { OutboxSender } from "./sender.ts";

/** The parts up to this layer: who may write, events and outgoing messages. A later part picks those that it needs. */
export interface MessageParts extends HomeParts {
  access: Access;
  audit: AuditTable;
  groups: GroupTable;
  pairings: PairingTable;
  sources: Sources;
  sourceState: SourceState;
  lifecycle: Lifecycle;
  acceptor: Acceptor;
  knownKeys: KnownKeyTable;
  outbox: Outbox;
  history: HistoryTable;
  formerHolders: FormerHolders;
  mailboxes: Mailboxes;
  outboxSender: OutboxSender;
}
