import { messageOf } from "../../base/index.ts";
import { endLeftover } from "../../base/process.ts";
import type { Tx } from "../db/index.ts";
import { Session } from "../sessions/session.ts";
import { CannotPrepare } from "../workspaces/start.ts";
import { describeConfinement } from "./briefing.ts";
import type { Conversation } from "./conversations.ts";
import { HostedDriver } from "./driver.ts";
import { evidentFault } from "./fault-review.ts";
import type { FaultDetail } from "./faults.ts";
import { faultInOwnerSettings, launchKeyOf, planLaunch } from "./launch.ts";
import type { HostingParts } from "./layer.ts";
import type { Running } from "./plan.ts";
import { type ListedProject, workFolderOf } from "./projects.ts";

/** A process knows only what was left of the budget when it started. Once that is this far off, it is replaced. */
const BUDGET_SLACK = 1.25;

/** Takes each conversation that has been started through its phases: preparing, running and finishing. */
export class Processes {
  isStopping = false;
  /** By conversation. One that an earlier hub left has no driver. */
  readonly #awake = new Map<string, { conversation: Conversation; driver?: HostedDriver; asleep: Promise<void> }>();

  constructor(private readonly uses: HostingParts) {
    for (const conversation of uses.conversations.awake()) {
      const session = uses.registry.get(conversation.id);
      // Such a process can get no approval and can answer nobody.
      const ending = endLeftover(session?.pid ?? 0, conversation.claudeId);
      const asleep = ending.then(() => this.#finish(conversation, session));
      this.#awake.set(conversation.id, { conversation, asleep });
    }
  }

  get drivers(): HostedDriver[] {
    return [...this.#awake.values()].flatMap(({ driver }) => driver ?? []);
  }

  find(conversation: string): HostedDriver | undefined {
    return this.#awake.get(conversation)?.driver;
  }

  /** Changes when a process comes, goes, begins or ends a turn, or waits for a person. */
  fingerprint(): string {
    return [...this.#awake]
      .map(([id, { driver }]) => [id, driver?.phase, driver?.session.busy, driver?.waitsForPerson])
      .join();
  }

  running(): Running[] {
    const folderOf = ({ id, folder }: Conversation, project = this.uses.projects.inFolder(folder)): string =>
      project ? workFolderOf(project, id) : folder;
    return [...this.#awake.values()].map(({ conversation, driver }) => ({
      conversation: conversation.id,
      folder: folderOf(conversation, driver?.project),
      phase: driver?.phase ?? "finishing",
      isBusy: driver?.session.busy ?? true,
      isWaiting: driver?.waitsForPerson,
      idleSince: driver?.idleSince ?? 0,
      isOutdated: driver !== undefined && this.#isOutdated(driver),
    }));
  }

  start(tx: Tx, project: ListedProject, conversation: Conversation): HostedDriver {
    const { registry } = this.uses;
    const { id } = conversation;
    // A full disk may have kept the end of its last session, which had the same id, from being stored.
    registry.recordEnds(tx);
    const row = { id, name: project.name, project: project.folder, pid: 0, listening: false, confirmed: true };
    const session = new Session({ ...row, kind: "hosted" });
    const driver = new HostedDriver(this.uses, session, project, conversation);
    session.driver = driver;
    session.reach = { chats: new Set(), reportChats: new Set() };
    registry.save(tx, session);
    tx.afterCommit(() => this.#awake.set(id, { conversation, driver, asleep: this.#run(driver) }));
    return driver;
  }

  /** Resolves once no process of ours is left, nor any of an earlier hub. */
  async stop(): Promise<void> {
    this.isStopping = true;
    for (const driver of this.drivers) driver.end();
    await Promise.all([...this.#awake.values()].map(({ asleep }) => asleep));
  }

  async #run(driver: HostedDriver): Promise<void> {
    const { db, failures } = this.uses;
    const { session, conversation } = driver;
    const failure = await this.#work(driver).catch((error: unknown): FaultDetail | undefined => {
      if (driver.ending.aborted) return undefined;
      return error instanceof CannotPrepare ? error.failure : { code: "crash", how: messageOf(error) };
    });
    driver.end();
    if (failure) db.writeLater((tx) => failures.ofProcess(tx, driver, failure, driver.hasStarted));
    await this.#finish(conversation, session);
  }

  /** Resolves once the process has gone, with why if something went wrong. */
  async #work(driver: HostedDriver): Promise<FaultDetail | undefined> {
    const { db, settings, registry, conversations, projects, workplaces, sandbox } = this.uses;
    const { session, conversation } = driver;
    // The folder may have become a repository a moment ago.
    await projects.refresh();
    driver.project = projects.inFolder(conversation.folder) ?? driver.project;
    const { project } = driver;
    const evident = evidentFault(project, this.uses) ?? faultInOwnerSettings(project);
    if (evident && evident.code !== "budget") return evident;
    const [workplace, hasSandbox] = await Promise.all([
      workplaces.prepare(driver, project, driver.ending),
      sandbox.worksFor(project),
    ]);
    const { launch, confinement } = planLaunch(this.uses, { project, conversation, workplace, hasSandbox });
    driver.confinement = confinement;
    driver.launchKey = launchKeyOf(settings.config, project);
    session.workFolder = workplace.folder;
    // Its pid is stored before it gets any work, so that a later hub can always find it.
    return driver.run(launch, [...workplace.briefing, ...describeConfinement(confinement)], () =>
      db.write((tx) => {
        registry.save(tx, session);
        conversations.change(tx, conversation.id, { phase: "running" });
      }),
    );
  }

  async #finish(conversation: Conversation, session?: Session): Promise<void> {
    const { db, registry, conversations, workplaces } = this.uses;
    const { id } = conversation;
    db.writeLater((tx) => conversations.change(tx, id, { phase: "finishing" }));
    await workplaces.leave(conversation);
    if (session) registry.remove(session);
    // What it held returns to the queue in this commit, and no plan may overtake that.
    await db.write((tx) => conversations.change(tx, id, { phase: "asleep" })).catch(() => {});
    this.#awake.delete(id);
    db.writeLater(() => {});
  }

  #isOutdated({ project: launched, launchKey, leftUsd }: HostedDriver): boolean {
    const { settings, projects, budget } = this.uses;
    const project = projects.inFolder(launched.folder);
    if (!project || !launchKey) return false;
    const budgetUsd = budget.leftToday(project);
    const isBudgetOff = leftUsd > budgetUsd * BUDGET_SLACK || budgetUsd > leftUsd * BUDGET_SLACK;
    return isBudgetOff || launchKey !== launchKeyOf(settings.config, project);
  }
}
