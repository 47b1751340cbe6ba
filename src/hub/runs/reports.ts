import { groupBy, joinLines } from "../../base/index.ts";
import { publicOrigin } from "../../config/schema.ts";
import { describeBlocked } from "../../confinement/blocked.ts";
import type { Outcome } from "../../link/tool-inputs.ts";
import { directChatId, mayReach, type Person } from "../access/index.ts";
import type { Prompts } from "../approvals/prompts.ts";
import type { Tx } from "../db/index.ts";
import { type EventRow, nameEvents, unpackAddress } from "../events/index.ts";
import type { RoutingParts } from "../routing/layer.ts";
import { can } from "../sessions/session.ts";
import { changeLine } from "./change-line.ts";
import type { Run } from "./run-table.ts";

const HEADINGS: Record<Outcome, string> = {
  done: "Done",
  ignored: "Ignored",
  failed: "Failed",
  "needs-human": "Needs a person",
};

const NO_SUCH_CHAT =
  "which is no chat with access, so it gets no reports. Write SOURCE:ID, or SOURCE:#ID for a group, as `switchboard access list` shows them.";
const NOBODY_TOLD =
  "Every approver is limited to some sessions, so nobody would hear that work has stopped. Name a chat in reports.to.";

type Uses = Pick<RoutingParts, "settings" | "access" | "lifecycle" | "outbox" | "away"> & {
  prompts: Prompts;
  consoleUrl(): string | undefined;
};

/** Tells people what became of events that nobody was waiting for. */
export class Reports {
  constructor(private readonly uses: Uses) {}

  /** The chats that hear of outcomes and faults unless a route names others. */
  defaultTargets(sessionName?: string): string[] {
    const { settings, access } = this.uses;
    const hears = ({ sessions }: Person): boolean => (sessionName ? mayReach(sessions, sessionName) : !sessions);
    const approvers = access.approvers().filter(hears);
    const chats = settings.config.reports.to ?? approvers.map(({ source, id }) => directChatId(source, id));
    return chats.filter((chat) => this.#mayBeTold(chat));
  }

  targetsOf({ address }: EventRow, sessionName: string): string[] {
    const { report = this.defaultTargets(sessionName) } = unpackAddress(address);
    return (report || []).filter((chat) => this.#mayBeTold(chat));
  }

  /** Each chat gets one report about those of the events that concern it. */
  send(tx: Tx, run: Run, events: readonly EventRow[], outcome: Outcome, summary?: string): void {
    const { id, by, change, blocked = [] } = run;
    const { lifecycle, outbox, away } = this.uses;
    const isLoud = outcome === "needs-human" || outcome === "failed";
    // Whoever sits at the terminal has seen the rest.
    const isWantedByDefault = isLoud || (outcome === "done" && (!can(by).hasTerminal || away.isOn));
    const deliveries = events
      .filter((event) => (isLoud || !event.chat) && (isWantedByDefault || unpackAddress(event.address).report))
      .flatMap((event) => this.targetsOf(event, by.name).map((chat) => ({ chat, event })))
      // A hosted turn's own chat has just had its answer.
      .filter(({ chat, event }) => chat !== event.chat || !can(by).resumes);
    for (const [chat, each] of groupBy(deliveries, (delivery) => delivery.chat)) {
      const about = each.map(({ event }) => event);
      const link = about[0] && lifecycle.events.content(about[0])?.link;
      const passages = [
        { text: `${this.#heading(run, outcome)}: ${nameEvents(lifecycle.events, about)}` },
        summary ? { markdown: summary } : { text: "Claude gave no summary." },
        ...blocked.flatMap((each) => (each.setting ? { text: describeBlocked(by.name, each) } : [])).slice(0, 3),
        { text: joinLines([link, `${by.name}, run ${id}`, this.#pageOf(id)]) },
        ...(change?.fileCount ? [{ text: changeLine(change) }] : []),
      ];
      outbox.post(tx, { chat, kind: "report", body: { passages, from: by, run: id, silent: !isLoud } });
    }
  }

  faults(): string[] {
    const { reports, routes } = this.uses.settings.config;
    const named: [where: string, chats: string[]][] = [
      ["reports.to", reports.to ?? []],
      ...routes.map(({ report }, i): [string, string[]] => [`Route ${i + 1}'s report`, report || []]),
    ];
    const isNobodyTold = !reports.to && this.uses.access.approvers().length > 0 && this.defaultTargets().length === 0;
    const unreachable = named.flatMap(([where, chats]) =>
      chats.flatMap((chat) => (this.#mayBeTold(chat) ? [] : `${where} names "${chat}", ${NO_SUCH_CHAT}`)),
    );
    return isNobodyTold ? [...unreachable, NOBODY_TOLD] : unreachable;
  }

  /** "Done" would be read as "the fix is in". */
  #heading({ by }: Run, outcome: Outcome): string {
    const hasOpenCard = this.uses.prompts.table.open().some(({ session, card }) => session === by.id && card);
    return outcome === "done" && hasOpenCard ? "Waits for approval to be published" : HEADINGS[outcome];
  }

  #pageOf(run: number): string | undefined {
    const { settings, consoleUrl } = this.uses;
    const url = settings.webSource && consoleUrl();
    return url && `${publicOrigin(settings.config.http.publicHosts, url) ?? url}/console#runs?id=${run}`;
  }

  #mayBeTold(chat: string): boolean {
    return this.uses.access.admitsChat(chat) && this.uses.outbox.takesNotices(chat);
  }
}
