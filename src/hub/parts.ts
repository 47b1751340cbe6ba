import type { Clock } from "../base/units.ts";
import type { Home } from "../config/home.ts";
import { Access } from "./access/access.ts";
import { AuditTable } from "./access/audit.ts";
import { GroupTable } from "./access/groups.ts";
import { PairingTable } from "./access/pairings.ts";
import { PeopleTable } from "./access/people.ts";
import { Senders } from "./access/senders.ts";
import { SignIns } from "./access/sign-ins.ts";
import { createApprovals } from "./approvals/approvals.ts";
import { clearUpAfterRemovals, followSessionLimits, forgetReplacedBots } from "./chat/access-changes.ts";
import { approvalCommands } from "./chat/approval-commands.ts";
import { Commands } from "./chat/commands.ts";
import { FileFetcher } from "./chat/file-fetcher.ts";
import { Gateway } from "./chat/gateway.ts";
import { Intake } from "./chat/intake.ts";
import { Presence } from "./chat/presence.ts";
import { sessionCommands } from "./chat/session-commands.ts";
import { Strangers } from "./chat/strangers.ts";
import { Database } from "./db/database.ts";
import { Acceptor } from "./events/accept.ts";
import { KnownKeyTable } from "./events/known-keys.ts";
import { Lifecycle } from "./events/lifecycle.ts";
import { supersedeOnReturn } from "./events/superseding.ts";
import { openLog } from "./home/log.ts";
import { Settings } from "./home/settings.ts";
import { conversationCommands } from "./hosting/commands.ts";
import { createHosting, type Hosting } from "./hosting/hosting.ts";
import { Projects } from "./hosting/projects.ts";
import { linkEventsToOutbox } from "./outbox/event-notices.ts";
import { HistoryTable } from "./outbox/history.ts";
import { Mailboxes } from "./outbox/mailboxes.ts";
import { Outbox } from "./outbox/outbox.ts";
import { OutboxSender } from "./outbox/sender.ts";
import { Digests } from "./routing/digests.ts";
import { Dispatcher } from "./routing/dispatcher.ts";
import { Mutes } from "./routing/mutes.ts";
import { Routing } from "./routing/routing.ts";
import { FaultReports } from "./runs/fault-reports.ts";
import { Progress } from "./runs/progress.ts";
import { Reports } from "./runs/reports.ts";
import { Runs } from "./runs/runs.ts";
import { Away } from "./sessions/away.ts";
import { ChatTies } from "./sessions/chat-ties.ts";
import { HeldEvents } from "./sessions/held-events.ts";
import { Registry } from "./sessions/registry.ts";
import { SourceState } from "./sources/source-state.ts";
import { Sources } from "./sources/sources.ts";
import { TerminalSessions } from "./terminals/sessions.ts";
import { TerminalTurns } from "./terminals/turns.ts";
import { Tools } from "./tools/tools.ts";

/**
 * Makes the hub's parts, each after those that it uses. Every stage is handed all the parts so far, and each part
 * names those that it takes in its own `…Uses` type.
 */
export function createParts(home: Home, now: Clock) {
  return withChat(withWork(withDelivery(withAccess(basics(home, now)))));
}

export type Parts = ReturnType<typeof createParts>;

export interface HttpAddress {
  url?: string;
  port?: number;
  fault?: string;
}

function basics(home: Home, now: Clock) {
  const settings = new Settings(home);
  const log = openLog(home.log, settings.mask);
  const db = new Database(home.database, log.error);
  const sourceState = new SourceState(db, now);
  const sources = new Sources({ db, home, settings, log, state: sourceState });
  /** Kept up to date by the HTTP listener. */
  const http: { address: HttpAddress } = { address: {} };
  return { home, now, settings, log, db, sourceState, sources, http };
}

/** Who may send, approve and sign in. */
function withAccess(parts: ReturnType<typeof basics>) {
  const { db, settings, now } = parts;
  const audit = new AuditTable(db, now, settings.mask);
  const people = new PeopleTable(db, now);
  const groups = new GroupTable(db);
  const pairings = new PairingTable(db, now);
  const access = new Access({ db, settings, people, groups, pairings, audit });
  const senders = new Senders({ people, access });
  const signIns = new SignIns({ db, access, now });
  return { ...parts, audit, people, groups, pairings, access, senders, signIns };
}

/** Events on their way in, messages on their way out, and which session gets what. */
function withDelivery(parts: ReturnType<typeof withAccess>) {
  const { db, settings, access, now } = parts;
  const lifecycle = new Lifecycle(db, now);
  const knownKeys = new KnownKeyTable(db, now);
  const acceptor = new Acceptor({ db, settings, lifecycle, knownKeys, now });
  supersedeOnReturn(lifecycle);

  const outbox = new Outbox(db, settings, now);
  const history = new HistoryTable(db, now);
  const outboxSender = new OutboxSender({ ...parts, outbox, history });
  linkEventsToOutbox({ outbox, lifecycle });

  const registry = new Registry(db, now);
  const ties = new ChatTies(db);
  const held = new HeldEvents({ lifecycle, outbox, registry, ties, now });
  const away = new Away({ db, registry, access });

  const projects = new Projects(settings);
  const mutes = new Mutes(db, now);
  const routing = new Routing({ registry, tallies: lifecycle.tallies, ties, access, mutes, projects });
  const digests = new Digests({ lifecycle, acceptor });
  const dispatcher = new Dispatcher({ ...parts, lifecycle, outbox, ties, routing, digests });

  const events = { lifecycle, knownKeys, acceptor, projects, mutes, routing, digests, dispatcher };
  return { ...parts, ...events, outbox, history, outboxSender, registry, ties, held, away };
}

/** What happens while a session works: prompts, tools, runs and their reports. Then the two kinds of session. */
function withWork(delivery: ReturnType<typeof withDelivery>) {
  const { db, settings, sources, http } = delivery;
  const approvals = createApprovals(delivery);
  const { prompts } = approvals;
  const mailboxes = new Mailboxes({ ...delivery, openPrompts: () => prompts.table.open().map(({ id }) => id) });
  const reports = new Reports(delivery);
  const runs = new Runs({ ...delivery, reports });
  const progress = new Progress({ ...delivery, runs, prompts });
  const projectFaults = (): [string, string][] => hosting.faults();
  const faultReports = new FaultReports({ ...delivery, reports, projectFaults });
  const faults = (): string[] =>
    [
      ...[
        ...settings.faults,
        db.fault,
        ...db.stepFaults.values(),
        ...delivery.projects.faults,
        hosting.supervisor.failure,
        http.address.fault,
        ...reports.faults(),
        ...approvals.faults(),
      ],
      ...sources.all.map(({ name, fault }) => fault && `Source ${name}: ${fault}`),
      ...projectFaults().map(([name, text]) => `Project ${name}: ${text}`),
    ].filter((fault) => fault !== undefined);
  const fetcher = new FileFetcher(delivery);
  const tools = new Tools({ ...delivery, mailboxes, runs, fetcher, faults });
  const parts = {
    ...delivery,
    approvals,
    prompts,
    mailboxes,
    reports,
    runs,
    progress,
    faultReports,
    faults,
    fetcher,
    tools,
  };

  const terminals = new TerminalSessions(parts);
  const terminalTurns = new TerminalTurns(parts);

  const hosting: Hosting = createHosting(parts);
  return { ...parts, terminals, terminalTurns, conversations: hosting.conversations, hosting };
}

/** What people write to the hub: messages, commands and verdicts. */
function withChat(parts: ReturnType<typeof withWork>) {
  const { verdicts } = parts.approvals;
  const commands = new Commands({
    ...sessionCommands(parts),
    ...conversationCommands(parts),
    ...approvalCommands(parts.approvals),
  });
  const intake = new Intake({ ...parts, verdicts, commands });
  const strangers = new Strangers(parts);
  const gateway = new Gateway({ ...parts, verdicts, intake, strangers });
  new Presence(parts);
  clearUpAfterRemovals(parts);
  followSessionLimits(parts);
  forgetReplacedBots(parts);
  return { ...parts, intake, strangers, gateway };
}
