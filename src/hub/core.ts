import { EventEmitter } from "node:events";
import type { Clock } from "../base/units.ts";
import type { Home } from "../config/home.ts";
import { type Log, openLog } from "./log.ts";
import { Settings } from "./settings.ts";
import { AuditTable } from "./store/audit.ts";
import { ChatTable } from "./store/chats.ts";
import { Database } from "./store/database.ts";
import { type EventRow, EventTable } from "./store/events.ts";
import { GroupTable } from "./store/groups.ts";
import { HistoryTable } from "./store/history.ts";
import { KeptTable } from "./store/kept.ts";
import { KnownKeyTable } from "./store/known-keys.ts";
import { OutboxTable } from "./store/outbox.ts";
import { PairingTable } from "./store/pairings.ts";
import { PeopleTable } from "./store/people.ts";
import { PromptTable } from "./store/prompts.ts";
import { SessionTable } from "./store/sessions.ts";

/** Each is sent after its change is on disk. */
interface Signals {
  moved: [event: EventRow, before: EventRow];
  /** A message for this chat was added, or changed state. */
  outbox: [chat: string];
  /** This chat's history changed. */
  said: [chat: string];
  access: [];
  committed: [];
}

/** What every part of the hub shares: the settings, the log, the clock and the tables. */
export class Core {
  readonly signals = new EventEmitter<Signals>().setMaxListeners(0);
  readonly settings: Settings;
  readonly log: Log;
  readonly db: Database;
  readonly events: EventTable;
  readonly knownKeys: KnownKeyTable;
  readonly sessions: SessionTable;
  readonly chats: ChatTable;
  readonly people: PeopleTable;
  readonly groups: GroupTable;
  readonly pairings: PairingTable;
  readonly history: HistoryTable;
  readonly outbox: OutboxTable;
  readonly prompts: PromptTable;
  readonly audit: AuditTable;
  readonly kept: KeptTable;

  constructor(
    readonly home: Home,
    readonly now: Clock,
  ) {
    this.settings = new Settings(home);
    this.log = openLog(home.log, this.settings.mask);
    const db = new Database(home.database, (error) => this.log.error(error));
    this.db = db;
    this.events = new EventTable(db, now, (event, before) => this.signals.emit("moved", event, before));
    this.knownKeys = new KnownKeyTable(db, now);
    this.sessions = new SessionTable(db);
    this.chats = new ChatTable(db);
    this.people = new PeopleTable(db, now);
    this.groups = new GroupTable(db);
    this.pairings = new PairingTable(db, now);
    this.history = new HistoryTable(db, now, (chat) => this.signals.emit("said", chat));
    this.outbox = new OutboxTable(db, now);
    this.prompts = new PromptTable(db, now);
    this.audit = new AuditTable(db, now, this.settings.mask);
    this.kept = new KeptTable(db);
  }
}
