import { conflict, DAY, HOUR, MINUTE, messageOf, obtain, SECOND } from "../../base/index.ts";
import { ForgeError } from "../../forges/api.ts";
import { GitError } from "../../git/run.ts";
import { type Change, pullKey } from "../changes/change-table.ts";
import type { Changes } from "../changes/changes.ts";
import type { Tx } from "../db/index.ts";
import { hostedRef } from "../events/index.ts";
import type { WorkParts } from "../faults/layer.ts";
import { type Conversations, topicOf } from "../hosting/conversations.ts";
import type { Projects } from "../hosting/projects.ts";
import type { Forges } from "../sources/forges.ts";
import { latest, unedited } from "../workspaces/workspace-table.ts";
import type { OpenWorkspace, Workspaces } from "../workspaces/workspaces.ts";
import { describeDestination, linkTo, placeOf, remoteOf } from "./destination.ts";

/** How long a yes waits out a remote that is down. */
const PUSH_FOR_MS = HOUR;
/** Git's words for a refusal, as against an outage. */
const REFUSED =
  /rejected|declined|denied|protected|Authentication failed|could not read Username|error: 40[134]|not found/i;

type Parts = "db" | "home" | "settings" | "log" | "audit" | "outbox" | "registry" | "prompts" | "reports" | "now";

export interface PublishingUses extends Pick<WorkParts, Parts> {
  forges: Forges;
  projects: Projects;
  conversations: Conversations;
  workspaces: Workspaces;
  changes: Changes;
}

type Approved = Change & Required<Pick<Change, "proposal" | "commitId">>;

/** Takes an approved change to its branch and its pull request, and follows that. Each step may be repeated. */
export class Publisher {
  readonly #working = new Map<number, Promise<void>>();
  /** Commits that a webhook has reported green, for a forge whose API knows of no run. */
  readonly #reportedGreen = new Set<string>();

  constructor(private readonly uses: PublishingUses) {}

  approve(tx: Tx, { id, proposal }: Change): void {
    const { changes, now } = this.uses;
    const approved = proposal && { ...proposal, approvedAt: now() };
    changes.table.change(tx, id, { state: "publishing", proposal: approved, dueAt: now() });
    tx.afterCommit(() => void this.advance(id));
  }

  /** Runs every few seconds. */
  tick(): void {
    for (const { id } of this.uses.changes.table.select("where due_at <= ? order by due_at limit 4", this.uses.now()))
      void this.advance(id);
  }

  /** For when the forge has reported something, or the config has changed. */
  lookSoon(tx: Tx, { id, dueAt, commitId = "" }: Change, isGreen = false): void {
    if (dueAt === undefined) return;
    if (isGreen) this.#reportedGreen.add(commitId);
    this.uses.changes.table.reschedule(tx, id, 0);
  }

  /** Resolves once all has been done that can be done now. */
  advance(id: number): Promise<void> {
    const { db, changes, log } = this.uses;
    const steps = async (): Promise<void> => {
      await db.write((tx) => changes.table.reschedule(tx, id, this.#nextLook(this.#find(id))));
      if (this.#find(id).state === "publishing")
        await changes.use(id, (_, workspace) => this.#push(this.#find(id), workspace));
      if (this.#find(id).state === "published") await this.#follow(this.#find(id));
    };
    return obtain(this.#working, id, () =>
      steps()
        .catch((error: unknown) => this.#failed(this.#find(id), error))
        .catch(log.warn)
        .finally(() => this.#working.delete(id)),
    );
  }

  async stop(): Promise<void> {
    await Promise.all(this.#working.values());
  }

  /** Each chat hears each piece of news once. */
  tell(tx: Tx, { id, project, conversation, proposal }: Change, text: string): void {
    const { outbox, reports, prompts, workspaces } = this.uses;
    const folder = workspaces.table.get(conversation)?.folder ?? "";
    const session = hostedRef(conversation, { name: project, folder });
    const chats = [...(proposal?.chats ?? []), ...prompts.approverChats(session), ...reports.defaultTargets(project)];
    const body = { passages: [{ text }], from: session };
    for (const chat of new Set(chats))
      outbox.post(tx, { key: `change ${id} ${proposal?.key} ${chat} ${text}`, chat, kind: "report", body });
  }

  /** Leave out the title and people's reasons: they may tell of a private chat. */
  log(tx: Tx, { project }: Change, text: string, level: "info" | "warn" = "info"): void {
    tx.afterCommit(() => this.uses.log[level](text, { project }));
  }

  async #push(change: Approved, workspace: OpenWorkspace): Promise<void> {
    const { db, forges, changes, projects, workspaces } = this.uses;
    const { id, conversation, base, tree, commitId: commit, proposal } = change;
    const { branch, isNew, forge, pullRequest } = proposal.destination;
    const { mirror, snapshots } = workspace.files;
    const remote = await remoteOf(forges, workspace);
    const ref = `refs/heads/${branch}`;
    const [main, tip] = await Promise.all([mirror.look(remote, "HEAD"), mirror.fetchTip(remote, ref)]);
    if (!tip || !(await mirror.isAncestor(commit, tip.commit))) {
      const pull =
        forge && pullRequest ? await forges.get(forge.source)?.pullRequest(forge.repository, pullRequest) : undefined;
      const why = [
        projects.inFolder(workspace.row.folder)?.settings.publish === "off" && "Publishing has been turned off.",
        placeOf(remote) !== proposal.destination.where && "The project's remote has changed.",
        pull && pull.state !== "open" && `Pull request ${pullRequest} has been ${pull.state} meanwhile.`,
        main?.branch === branch && `${branch} has become the default branch.`,
        tip?.commit !== (isNew ? undefined : base) &&
          `The branch ${branch} has ${tip ? "moved" : "been deleted"} meanwhile.`,
      ].find(Boolean);
      if (why) throw conflict(why);
      await snapshots.push(remote, commit, branch);
    }
    await mirror.fetch(remote, commit, ref);

    // From here on, Claude's edits are a new change on top of this commit.
    await workspace.snapshot();
    const now = { ...latest(workspace.row), head: commit, headTree: tree };
    const history = now.tree === tree ? [unedited(now)] : [unedited(now), now];
    await db.write((tx) => {
      workspaces.table.change(tx, conversation, { history, takenBack: [], ref, branch, pullRequest });
      const note = `Change ${id} has been published as commit ${commit} on the branch ${branch}.`;
      workspaces.table.addNote(tx, conversation, note);
      changes.table.change(tx, id, { state: "published" });
      if (!(isNew && forge)) this.#arrived(tx, change);
    });
    if (workspace.isOnDisk) workspace.files.pointAt(now, branch);
  }

  #arrived(tx: Tx, change: Approved): void {
    const { changes, conversations, workspaces } = this.uses;
    const { id, proposal } = change;
    const { where, branch, pullRequest, url, isNew } = proposal.destination;
    const pull = pullRequest ? pullKey(where, pullRequest) : undefined;
    // Only the latest change on a pull request is followed.
    if (pull) tx.run("update changes set due_at = null where pull = ? and id != ?", pull, id);
    changes.table.change(tx, id, { pull, proposal: { ...proposal, trouble: undefined } });
    if (workspaces.table.get(change.conversation)?.branch === branch)
      workspaces.table.change(tx, change.conversation, { pullRequest });
    const conversation = conversations.get(change.conversation);
    // Anyone may read a pull request, so a conversation that holds a chat's words does not become its own.
    if (conversation && !conversation.endedAt && !(conversation.chat ?? conversation.joinedBy)) {
      if (isNew) conversations.dropTopics(tx, conversation.id);
      if (pull) conversations.addTopic(tx, conversation, topicOf(pull));
    }
    const news = `Published change ${id}, "${proposal.title}", to ${describeDestination(proposal.destination)}.`;
    this.tell(tx, change, url ? `${news}\n${url}` : news);
    this.log(tx, change, `Change ${id} was published to ${url ?? `the branch ${branch}`}`);
  }

  async #follow(change: Approved): Promise<void> {
    const { db, forges, changes, now } = this.uses;
    const { id, commitId: commit, proposal } = change;
    const { title, body, destination, approvedAt = 0 } = proposal;
    const { branch, base = "", isNew, pullRequest, url = branch } = destination;
    const { source = "", repository = "" } = destination.forge ?? {};
    if (!source) return db.write((tx) => changes.table.change(tx, id, { dueAt: undefined }));
    const api = forges.get(source);
    if (!api) throw new Error(`The source ${source} has no token any more.`);
    if (isNew && !pullRequest) {
      const opened = linkTo(await api.openPullRequest(repository, { branch, base, title, body }));
      return db.write((tx) =>
        this.#arrived(tx, { ...change, proposal: { ...proposal, destination: { ...destination, ...opened } } }),
      );
    }
    const pull = pullRequest ? await api.pullRequest(repository, pullRequest) : undefined;
    const isAwaited = proposal.ci !== "passed" && (pull?.commit ?? commit) === commit;
    const found = isAwaited ? await api.ciState(repository, commit) : undefined;
    const isGreen = (this.#reportedGreen.delete(commit) && found === "none") || found === "passed";
    const ci = isGreen ? "passed" : (found ?? proposal.ci);
    await db.write((tx) => {
      if (isGreen) this.tell(tx, change, `CI passed on change ${id}, "${title}".\n${url}`);
      if (ci !== proposal.ci || proposal.trouble)
        changes.table.change(tx, id, { proposal: { ...proposal, ci, trouble: undefined } });
      if (pull && pull.state !== "open") this.#close(tx, change, pull.state);
      if (!pull && (isGreen || now() - approvedAt > DAY)) changes.table.change(tx, id, { dueAt: undefined });
    });
  }

  #close(tx: Tx, change: Approved, state: "merged" | "closed"): void {
    const { changes, workspaces } = this.uses;
    const { pullRequest, url } = change.proposal.destination;
    for (const { id, conversation } of changes.table.select("where pull = ?", change.pull ?? "")) {
      changes.table.change(tx, id, { state, dueAt: undefined });
      if (workspaces.table.get(conversation)?.pullRequest === pullRequest)
        workspaces.table.change(tx, conversation, { ref: undefined, branch: undefined, pullRequest: undefined });
    }
    this.tell(tx, change, `Pull request ${pullRequest} was ${state}.\n${url}`);
    this.log(tx, change, `Pull request ${pullRequest}, of change ${change.id}, was ${state}.`);
  }

  async #failed(change: Approved, error: unknown): Promise<void> {
    const { db, settings, changes, workspaces, now } = this.uses;
    const { id, state, proposal } = change;
    const cause = error instanceof Error && error.cause ? error.cause : error;
    const retryMs = cause instanceof ForgeError ? cause.retryMs : undefined;
    const mayPass = retryMs !== undefined || (cause instanceof GitError && !REFUSED.test(cause.message));
    const sinceYes = now() - (proposal.approvedAt ?? 0);
    const givesUp = state === "publishing" && (!mayPass || sinceYes > PUSH_FOR_MS);
    const why = settings.mask(messageOf(cause));
    const trouble = givesUp ? describeGivingUp(id, why, cause) : describeDelay(change, why);
    // A moment's outage while following is no news.
    const isNews = givesUp || (!proposal.trouble && !(change.pull && mayPass && sinceYes < HOUR));
    await db.write((tx) => {
      const dueAt = givesUp ? undefined : Math.max(this.#nextLook(change), now() + (retryMs ?? 0));
      const told = isNews && { proposal: { ...proposal, trouble } };
      changes.table.change(tx, id, { state: givesUp ? "open" : state, dueAt, ...told });
      if (isNews) {
        this.tell(tx, change, trouble);
        this.log(tx, change, trouble, "warn");
      }
      if (givesUp)
        workspaces.table.addNote(tx, change.conversation, `Change ${id} was approved, but not published. ${why}`);
    });
    // Edits made meanwhile were held back.
    if (givesUp) await changes.record(change.conversation);
  }

  /** Often at first, and seldom later. A webhook brings the next look forward. */
  #nextLook({ proposal: { approvedAt = 0 } }: Approved): number {
    const now = this.uses.now();
    return now + Math.min(15 * MINUTE, Math.max(5 * SECOND, (now - approvedAt) / 10));
  }

  #find(id: number): Approved {
    return this.uses.changes.find(id) as Approved;
  }
}

function describeGivingUp(id: number, why: string, cause: unknown): string {
  const advice = " See that the branch is not protected, and that the token or your git credentials may push.";
  return `Change ${id} was not published, and is kept. ${why}${cause instanceof GitError ? advice : ""} To try again: /publish ${id}, or switchboard changes publish ${id}`;
}

function describeDelay({ id, state, pull, proposal }: Approved, why: string): string {
  if (state === "publishing") return `Change ${id} cannot be pushed now. It is tried again for an hour. ${why}`;
  return `Change ${id} is on the branch ${proposal.destination.branch}, but its pull request cannot be ${pull ? "followed" : "opened"} now. It is tried again. ${why}`;
}
