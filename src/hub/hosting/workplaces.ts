import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { compact, MINUTE, messageOf } from "../../base/index.ts";
import { shellWord } from "../../base/process.ts";
import { ownFolders } from "../../confinement/own-folders.ts";
import { removeStubs } from "../../confinement/stubs.ts";
import type { Tx } from "../db/index.ts";
import { unpackAddress } from "../events/index.ts";
import { conversationFolder, removeFolder } from "../workspaces/files.ts";
import { prepareWorkspace } from "../workspaces/prepare.ts";
import { CannotPrepare, type Wanted } from "../workspaces/start.ts";
import { adoptWorktree } from "../workspaces/upgrade.ts";
import type { CheckResult, Workspace } from "../workspaces/workspace-table.ts";
import { describeCommands, describeWorkspace } from "./briefing.ts";
import { type Conversation, oldWorktreeOf } from "./conversations.ts";
import type { HostedProcess } from "./driver.ts";
import type { HostingParts, HostingUses } from "./layer.ts";
import { type ListedProject, usesWorkspaces } from "./projects.ts";

/** Walking a large workspace takes a while. */
const MEASURE_EVERY_MS = 5 * MINUTE;

/** Where one process works. */
export interface Workplace {
  folder: string;
  /** Set if that is in a workspace. */
  root?: string;
  /** What Claude is told with its first message. */
  briefing: string[];
}

/** Gives each process its place to work, a workspace or the project's own folder, and looks after it meanwhile. */
export class Workplaces {
  readonly #measuredAt = new WeakMap<Conversation, number>();

  constructor(private readonly uses: HostingUses & Pick<HostingParts, "conversations" | "failures">) {}

  /** It throws `CannotPrepare`. */
  async prepare(hosted: HostedProcess, project: ListedProject, signal: AbortSignal): Promise<Workplace> {
    const { db, failures } = this.uses;
    const { name, folder, repository, whyUnreadable: words = "", settings } = project;
    const { id, isStarted } = hosted.conversation;
    if (!usesWorkspaces(project)) return { folder, briefing: describeCommands(settings) };
    if (!repository) throw new CannotPrepare({ code: "workspace-broken", words });
    await this.#adopt(hosted.conversation, project);
    const request = { conversation: id, project: { name, folder, repository, copy: settings.copy }, signal };
    const prepared = await prepareWorkspace(this.uses, { ...request, wanted: this.#wantedBy(id) });

    const moved = `This conversation has moved from ${folder} to a workspace of its own. What it left in that folder stays there.`;
    const stale = `The remote could not be reached, so ${name} starts from the last fetched state. Git says: ${prepared.whyStale}`;
    const notices = prepared.isNew ? compact([isStarted && moved, prepared.whyStale && stale]) : [];
    failures.lastHarmless.delete(name);
    for (const text of notices) db.writeLater((tx) => failures.harmless(tx, hosted, text));
    this.#trim();
    const where = describeWorkspace(prepared, prepared.isNew && isStarted ? folder : undefined);
    return { ...prepared, briefing: [...where, ...describeCommands(settings)] };
  }

  /** Takes a snapshot. If that fails, the files stay where they are, and whoever waits is told. */
  async record(hosted: HostedProcess, check?: CheckResult): Promise<void> {
    const { db, changes, failures, now } = this.uses;
    const { conversation } = hosted;
    await changes.record(conversation.id, check).catch((error: unknown) => {
      const text = `Claude's edits are in its workspace, but no snapshot of them could be taken. It is tried again. Git says: ${messageOf(error)}`;
      db.writeLater((tx) => failures.harmless(tx, hosted, text));
    });
    if (Math.abs(now() - (this.#measuredAt.get(conversation) ?? 0)) >= MEASURE_EVERY_MS) this.#measure(conversation);
  }

  /** For when its process has gone, however it ended. */
  async leave(conversation: Conversation): Promise<void> {
    const { home, workspaces, changes, log } = this.uses;
    const row = workspaces.table.get(conversation.id);
    const cleaning = async (): Promise<void> => {
      removeStubs(row ? this.#workFolderIn(row) : conversation.folder);
      if (row) workspaces.filesOf(row).cleanUp();
      await removeFolder(ownFolders(conversationFolder(home, conversation.id), conversation.id).temp);
    };
    await workspaces.inTurn(conversation.id, cleaning).catch(log.warn);
    await changes.record(conversation.id).catch(log.warn);
    this.#measure(conversation);
    this.#trim(conversation.id);
  }

  /** What Claude has yet to be told. It waits for whatever is being done to the workspace, such as an undo. */
  notesFor({ id }: Conversation): Promise<string[]> {
    const { workspaces } = this.uses;
    return workspaces.inTurn(id, async () => workspaces.table.get(id)?.notes ?? []);
  }

  /** Forgets the workspaces of conversations that are no longer kept, unless a change of theirs is still open or followed. */
  prune(tx: Tx): void {
    const { db, workspaces, changes, log } = this.uses;
    const forget = async ({ conversation, state }: Workspace): Promise<void> => {
      // Someone may have taken it over at a terminal.
      if (state === "ready") await changes.record(conversation);
      const unfinished = "where conversation = ? and (state in ('open', 'proposed') or due_at is not null)";
      if (changes.table.select(unfinished, conversation).length > 0) return;
      await db.write((later) => changes.table.deleteOf(later, conversation));
      await workspaces.forget(conversation);
    };
    for (const row of workspaces.table.select("where conversation not in (select id from conversations)"))
      tx.afterCommit(() => forget(row).catch(log.warn));
    tx.afterCommit(() => this.#trim());
  }

  /** A conversation with no workspace may still have a home for its commands. */
  ended(tx: Tx, { id }: Conversation): void {
    const { home, workspaces, log } = this.uses;
    if (!workspaces.table.get(id)) tx.afterCommit(() => removeFolder(conversationFolder(home, id)).catch(log.warn));
  }

  async adoptOldWorktrees(): Promise<void> {
    const { projects, conversations, log } = this.uses;
    for (const project of projects.all)
      for (const conversation of conversations.withOldWorktrees(project.folder))
        await this.#adopt(conversation, project).catch(log.warn);
  }

  /** What the owner runs to take the conversation over. Claude Code finds it from any folder. */
  resumeLine({ id, folder, claudeId, isStarted }: Conversation): string | undefined {
    if (!isStarted) return undefined;
    const row = this.uses.workspaces.table.get(id);
    const inWorkspace = row?.state === "ready" && this.#workFolderIn(row);
    // A workspace's hooks and servers are for Claude to write, so they must not start with the owner's rights.
    return inWorkspace && existsSync(inWorkspace)
      ? `cd ${shellWord(inWorkspace)} && claude --setting-sources user --resume ${claudeId}`
      : `cd ${shellWord(folder)} && claude --resume ${claudeId}`;
  }

  /** A project may be a folder inside its repository. */
  #workFolderIn(row: Workspace): string {
    return join(this.uses.workspaces.filesOf(row).root, relative(row.repository, row.folder));
  }

  /** The code that the newest of its events names, if any does. */
  #wantedBy(conversation: string): Wanted | undefined {
    const { events } = this.uses.lifecycle;
    const named = events.heldBy(conversation).flatMap((event) => {
      const { code } = events.content(event) ?? {};
      const { repository, branch } = unpackAddress(event.address);
      return code?.commit || code?.ref ? { ...code, repository, branch } : [];
    });
    return named.at(-1);
  }

  async #adopt(conversation: Conversation, { name, folder, repository }: ListedProject): Promise<void> {
    const { db, conversations } = this.uses;
    const worktree = oldWorktreeOf(conversation, repository);
    if (!conversation.worktree || !repository) return;
    if (!worktree) return db.write((tx) => conversations.change(tx, conversation.id, { worktree: undefined }));
    await adoptWorktree(this.uses, conversation.id, { name, folder, repository }, worktree).catch((error: unknown) => {
      const words = `${worktree} cannot be taken over: ${messageOf(error)}`;
      throw new CannotPrepare({ code: "workspace-broken", words });
    });
  }

  #measure(conversation: Conversation): void {
    const { db, workspaces, log, now } = this.uses;
    const row = workspaces.table.get(conversation.id);
    if (!row) return;
    this.#measuredAt.set(conversation, now());
    const store = (bytes: number): void =>
      db.writeLater((tx) => workspaces.table.change(tx, row.conversation, { bytes, usedAt: now() }));
    workspaces.filesOf(row).measure().then(store, log.warn);
  }

  #trim(justLeft?: string): void {
    const { settings, registry, workspaces, log } = this.uses;
    const isInUse = (id: string): boolean =>
      registry.get(id) !== undefined && (id !== justLeft || registry.get(id)?.busy === true);
    workspaces.trim(settings.config.hosting.maxWorkspaces, isInUse).catch(log.warn);
  }
}
