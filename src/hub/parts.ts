import type { Clock } from "../base/index.ts";
import type { Home } from "../config/home.ts";
import { Access } from "./access/access.ts";
import { AuditTable } from "./access/audit.ts";
import { GroupTable } from "./access/groups.ts";
import { PeopleTable } from "./access/index.ts";
import { PairingTable } from "./access/pairings.ts";
import { SignIns } from "./access/sign-ins.ts";
import { createApprovals } from "./approvals/approvals.ts";
import { Changes } from "./changes/changes.ts";
import { followAccessChanges } from "./chat/access-changes.ts";
import { approvalCommands } from "./chat/approval-commands.ts";
import { commandReader } from "./chat/commands.ts";
import { FileFetcher } from "./chat/file-fetcher.ts";
import { Gateway } from "./chat/gateway.ts";
import { Intake } from "./chat/intake.ts";
import { showPresence } from "./chat/presence.ts";
import { sessionCommands } from "./chat/session-commands.ts";
import { Strangers } from "./chat/strangers.ts";
import { Database } from "./db/index.ts";
import { Acceptor } from "./events/accept.ts";
import { Lifecycle } from "./events/index.ts";
import { KnownKeyTable } from "./events/known-keys.ts";
import { FaultReports } from "./faults/fault-reports.ts";
import { openLog } from "./home/log.ts";
import { Settings } from "./home/settings.ts";
import { createHosting, type Hosting } from "./hosting/hosting.ts";
import { Projects } from "./hosting/projects.ts";
import { linkEventsToOutbox } from "./outbox/event-notices.ts";
import { FormerHolders } from "./outbox/former-holders.ts";
import { HistoryTable } from "./outbox/history.ts";
import { Mailboxes } from "./outbox/mailboxes.ts";
import { Outbox } from "./outbox/outbox.ts";
import { OutboxSender } from "./outbox/sender.ts";
import { createPublishing, type Publishing } from "./publishing/publishing.ts";
import { Digests } from "./routing/digests.ts";
import { Dispatcher } from "./routing/dispatcher.ts";
import { Mutes } from "./routing/mutes.ts";
import { Routing } from "./routing/routing.ts";
import { Progress } from "./runs/progress.ts";
import { Reports } from "./runs/reports.ts";
import { Runs } from "./runs/runs.ts";
import { Away } from "./sessions/away.ts";
import { ChatTies } from "./sessions/chat-ties.ts";
import { HeldEvents } from "./sessions/held-events.ts";
import { Registry } from "./sessions/registry.ts";
import { Forges } from "./sources/forges.ts";
import { SourceState } from "./sources/source-state.ts";
import { Sources } from "./sources/sources.ts";
import { TerminalSessions } from "./terminals/sessions.ts";
import { TerminalTurns } from "./terminals/turns.ts";
import { toolRunner } from "./tools/tools.ts";
import { Workspaces } from "./workspaces/workspaces.ts";

export type Parts = ReturnType<typeof createParts>;

export interface HttpAddress {
  url?: string;
  port?: number;
  fault?: string;
}

/** Makes the hub's parts, a layer at a time. Each is handed its layer, and its type says which parts of that it uses. */
export function createParts(home: Home, now: Clock) {
  const settings = new Settings(home);
  const log = openLog(home.log, settings.mask);
  const db = new Database(home.database, log.error, now);
  const base = { db, home, settings, log, now };
  const sourceState = new SourceState(db);
  const sources = new Sources({ ...base, sourceState });
  const forges = new Forges(settings);
  /** Kept up to date by the HTTP listener. */
  const http: { address: HttpAddress } = { address: {} };

  // Who may send, approve and sign in.
  const audit = new AuditTable(db, settings.mask);
  const people = new PeopleTable(db);
  const groups = new GroupTable(db);
  const pairings = new PairingTable(db);
  const access = new Access({ db, settings, people, groups, pairings, audit });
  const signIns = new SignIns({ ...base, access });
  const accessParts = { ...base, sourceState, sources, forges, http, audit, people, groups, pairings, access };

  // Events on their way in, and messages on their way out.
  const lifecycle = new Lifecycle(db);
  const knownKeys = new KnownKeyTable(db);
  const acceptor = new Acceptor({ ...base, lifecycle, knownKeys });
  const outbox = new Outbox(base);
  const history = new HistoryTable(db);
  const formerHolders = new FormerHolders({ db, access, lifecycle, outbox });
  const storedParts = { ...accessParts, lifecycle, knownKeys, acceptor, outbox, history, formerHolders };
  const openPrompts = (): number[] => prompts.table.open().map(({ id }) => id);
  const mailboxes = new Mailboxes({ ...storedParts, openPrompts });
  const messageParts = { ...storedParts, outboxSender: new OutboxSender(storedParts), mailboxes };
  linkEventsToOutbox(messageParts);

  // Which session gets what.
  const registry = new Registry(db);
  const ties = new ChatTies(db);
  const held = new HeldEvents({ ...messageParts, registry, ties });
  const away = new Away({ db, registry, access });
  const projects = new Projects({ settings, forges });
  const sessionParts = { ...messageParts, registry, ties, held, away, projects };
  const mutes = new Mutes(db);
  const routing = new Routing({ ...sessionParts, mutes });
  const digests = new Digests(messageParts);
  const dispatcher = new Dispatcher({ ...sessionParts, routing, digests });
  const routingParts = { ...sessionParts, mutes, routing, digests, dispatcher };

  // What happens while a session works: prompts, runs, reports and tools.
  const approvals = createApprovals(routingParts);
  const { prompts, verdicts } = approvals;
  const reports = new Reports({ ...routingParts, prompts, consoleUrl: () => http.address.url });
  const runs = new Runs({ ...routingParts, reports });
  const progress = new Progress({ ...routingParts, runs, prompts });
  const projectFaults = (): [string, string][] => hosting.faults();
  const faultReports = new FaultReports({ ...routingParts, reports, projectFaults });
  const workParts = { ...routingParts, approvals, prompts, verdicts, reports, runs, faultReports };
  const faults = ({ withSources = true } = {}): string[] =>
    [
      ...[...settings.faults, db.fault, ...db.stepFaults.values(), ...projects.faults, hosting.supervisor.failure],
      ...[http.address.fault, ...reports.faults(), ...approvals.faults()],
      ...(withSources ? sources.all : []).map(({ name, fault }) => fault && `Source ${name}: ${fault}`),
      ...projectFaults().map(([name, text]) => `Project ${name}: ${text}`),
    ].filter((fault) => fault !== undefined);
  const workspaces = new Workspaces(accessParts);
  const changes = new Changes({ ...workParts, runs: runs.table, workspaces });
  const fetcher = new FileFetcher(messageParts);
  const runTool = toolRunner({ ...workParts, fetcher, faults });
  const toolParts = { ...workParts, workspaces, changes, fetcher, runTool };

  // The two kinds of session.
  const terminals = new TerminalSessions(routingParts);
  const terminalTurns = new TerminalTurns(workParts);
  const hosting: Hosting = createHosting({
    ...toolParts,
    publishTool: (session) => publishing.toolFor(session),
    propose: (id, { who, chat }) => publishing.propose(id, { by: who, chat }),
  });
  const { conversations, joins } = hosting;
  const publishing: Publishing = createPublishing({ ...toolParts, conversations });
  const hostingParts = { ...toolParts, terminals, terminalTurns, hosting, conversations, publishing };

  // What people write to the hub: messages, commands and verdicts.
  const readCommand = commandReader({
    ...sessionCommands({ ...workParts, joins }),
    ...hosting.commands,
    ...approvalCommands(approvals),
  });
  const intake = new Intake({ ...workParts, readCommand, joins });
  const strangers = new Strangers(messageParts);
  const gateway = new Gateway({ ...toolParts, intake, strangers });
  showPresence(messageParts);
  followAccessChanges(workParts);

  return { ...hostingParts, signIns, progress, faults, intake, strangers, gateway };
}
