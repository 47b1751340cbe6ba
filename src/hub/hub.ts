import { type Clock, MINUTE, SECOND } from "../base/units.ts";
import type { Home } from "../config/home.ts";
import type { SessionInfo } from "../link/session-messages.ts";
import { Access } from "./access/access.ts";
import { Senders } from "./access/senders.ts";
import { SignIns } from "./access/sign-ins.ts";
import { Prompts } from "./approvals/prompts.ts";
import { Verdicts } from "./approvals/verdicts.ts";
import { Commands } from "./chat/commands.ts";
import { Gateway, useAccount } from "./chat/gateway.ts";
import { Intake } from "./chat/intake.ts";
import { Presence } from "./chat/presence.ts";
import { Core } from "./core.ts";
import { Custody } from "./delivery/custody.ts";
import { Dispatcher } from "./delivery/dispatcher.ts";
import { acceptEvent } from "./delivery/inbox.ts";
import { Roster } from "./delivery/roster.ts";
import type { Session, SessionLink } from "./delivery/session.ts";
import { fleetFor } from "./fleet/fleet.ts";
import { Courier } from "./outbox/courier.ts";
import { Mailboxes } from "./outbox/mailboxes.ts";
import { prune } from "./prune.ts";
import { SourceHost } from "./sources/host.ts";
import { Turns } from "./turns/turns.ts";

const TICK_MS = 2 * SECOND;
const PRUNE_MS = 10 * MINUTE;

/** The hub's parts, joined. It opens no socket itself. */
export class Hub {
  readonly core: Core;
  readonly roster: Roster;
  readonly dispatcher: Dispatcher;
  readonly custody: Custody;
  readonly access: Access;
  readonly senders: Senders;
  readonly prompts: Prompts;
  readonly verdicts: Verdicts;
  readonly intake: Intake;
  readonly mailboxes: Mailboxes;
  readonly sources: SourceHost;
  readonly courier: Courier;
  readonly presence: Presence;
  readonly turns: Turns;
  readonly signIns: SignIns;
  readonly startedAt: number;
  /** Kept up to date by the HTTP listener. */
  http: { url?: string; port?: number; fault?: string } = {};
  #timers: NodeJS.Timeout[] = [];
  #stopping = false;

  constructor(home: Home, now: Clock = Date.now) {
    const core = new Core(home, now);
    this.core = core;
    this.startedAt = now();
    this.roster = new Roster(core);
    this.dispatcher = new Dispatcher(core, this.roster);
    this.custody = new Custody(core, this.roster);
    this.access = new Access(core);
    this.senders = new Senders(core, this.access);
    this.signIns = new SignIns(core);
    this.prompts = new Prompts(core, this.roster, this.access);
    this.verdicts = new Verdicts(core, this.roster, this.prompts, this.access);
    this.intake = new Intake(core, this.verdicts, new Commands(core, this.roster));
    this.turns = new Turns(core, this.roster, this.custody, this.access, this.prompts);
    this.mailboxes = new Mailboxes(core, this.access, this.prompts);
    const gateway = new Gateway(core, this.access, this.intake, this.verdicts);
    this.sources = new SourceHost(core, (hosted) => ({
      accept: (message) => gateway.accept(hosted, message),
      acceptEvent: (event) => acceptEvent(core, hosted.name, event),
      press: (sender, data) => gateway.press(hosted, sender, data),
      places: () => this.access.places(hosted.name),
      admitOwner: (id) => this.access.admitOwner(hosted.name, id),
      fleet: fleetFor(core, this.roster, hosted.name),
      useAccount: (id) => useAccount(core, hosted.name, id),
      moveGroup: (from, to) => this.access.moveGroup(hosted.name, from, to),
    }));
    this.courier = new Courier(core, this.sources, this.access);
    this.presence = new Presence(core, this.sources);
    core.db.beforeCommit = () => {
      if (this.#stopping) return;
      this.dispatcher.dispatch();
      core.db.afterCommit(() => core.signals.emit("committed"));
    };
  }

  start(): void {
    const tidy = (): void => void prune(this.core).catch((error: unknown) => this.core.log.warn(error));
    this.#timers = [setInterval(() => this.tick(), TICK_MS), setInterval(tidy, PRUNE_MS), setTimeout(tidy, TICK_MS)];
    this.tick();
    this.courier.resume();
  }

  /** Applies the rules that time triggers, and repeats whatever a full disk held up. */
  tick(): void {
    this.roster.dropAbsent();
    this.core.db.writeLater(() => {
      this.#clearUpAfterSessions();
      for (const session of this.roster.all) this.custody.warnOfUnconfirmed(session);
      this.turns.spotDeafSessions();
      this.custody.parkExpired();
    });
  }

  /** Resolves with the announced events that are settled. */
  async join(
    info: SessionInfo,
    link: SessionLink,
    announced: string[],
  ): Promise<{ session: Session; settled: string[] }> {
    const session = this.roster.join({ ...info, ready: false }, link);
    try {
      const settled = await this.core.db.write(() => {
        this.#clearUpAfterSessions();
        this.core.sessions.save(session);
        return this.custody.reclaim(session, announced);
      });
      // Not before: what is pushed now would be missing from the list that it announced.
      session.ready ||= info.ready;
      this.dispatcher.wake();
      return { session, settled };
    } catch (error) {
      session.link = undefined;
      throw error;
    }
  }

  leave(session: Session): void {
    // When it is the hub that leaves, sessions keep what they hold.
    if (this.#stopping) return;
    this.roster.remove(session);
    this.core.db.writeLater(() => this.#clearUpAfterSessions());
  }

  faults(): string[] {
    const ofSources = this.sources.all.map(({ name, fault }) => fault && `Source ${name}: ${fault}`);
    return [...this.core.settings.faults, this.core.db.fault, this.http.fault, ...ofSources].filter(
      (fault) => fault !== undefined,
    );
  }

  /** Call before closing the sockets. */
  beginStop(): void {
    this.#stopping = true;
    for (const timer of this.#timers) clearTimeout(timer);
    this.core.settings.close();
  }

  #clearUpAfterSessions(): void {
    this.custody.releaseOrphans();
    this.prompts.closeStale();
  }
}
