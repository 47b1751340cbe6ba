import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { conflict, messageOf, notFound, Refusal, raise } from "../../base/index.ts";
import { applyPatch, isApplied, uncommitted } from "../../git/apply.ts";
import { GitError } from "../../git/run.ts";
import type { Principal } from "../access/index.ts";
import type { Tx } from "../db/index.ts";
import type { RoutingParts } from "../routing/layer.ts";
import { listFiles, summaryOf } from "../runs/change-line.ts";
import type { RunTable } from "../runs/run-table.ts";
import { type TakeBack, takeBack } from "../workspaces/take-back.ts";
import { type CheckResult, latest } from "../workspaces/workspace-table.ts";
import type { OpenWorkspace, Workspaces } from "../workspaces/workspaces.ts";
import { type Change, ChangeTable, isPublished } from "./change-table.ts";

/** What the person is told, what Claude is told, and what a change lacks if it cannot be done. */
const TAKEN_BACK: Record<TakeBack, [done: string, note: string, impossible: string]> = {
  undo: ["Took back the last turn's edits", "Your last turn's edits have been undone", "no edits to undo"],
  discard: ["Discarded the edits", "All your edits have been discarded", "no edits to discard"],
  restore: ["Restored the edits", "Edits that had been taken back have been restored", "nothing that was taken back"],
};

interface Uses extends Pick<RoutingParts, "db" | "home" | "audit" | "registry" | "now"> {
  runs: RunTable;
  workspaces: Workspaces;
}

/** What each conversation has made, and what people do with it. A method that acts resolves with what to tell them. */
export class Changes {
  readonly table: ChangeTable;
  /** Hears of a change, as it was, when its files become others. */
  onEdit: (tx: Tx, change: Change) => void = () => {};

  constructor(private readonly uses: Uses) {
    this.table = new ChangeTable(uses.db);
    uses.workspaces.afterJob = (workspace) => this.follow(workspace);
  }

  find(id: number): Change {
    return this.table.get(id) ?? raise(notFound(`There is no change ${id}. List them with: switchboard changes`));
  }

  /** Takes a snapshot. If the conversation's open run has changed anything, that run is told. */
  async record(conversation: string, check?: CheckResult): Promise<void> {
    const { db, runs, workspaces } = this.uses;
    const [run] = runs.open(conversation);
    await workspaces.use(conversation, async (workspace) => {
      await workspace.snapshot(run?.id);
      if (check) await workspace.save({ checked: { ...check, tree: latest(workspace.row).tree } });
    });
    const workspace = workspaces.table.get(conversation);
    const change = this.table.of(conversation);
    if (run && change && workspace && latest(workspace).run === run.id)
      await db.write((tx) => runs.change(tx, run.id, { change: summaryOf(change) }));
  }

  /** Runs `job` on a change as it is now, with its workspace to itself. Git's refusals become ours. */
  async use<Result>(id: number, job: (change: Change, workspace: OpenWorkspace) => Promise<Result>): Promise<Result> {
    const { workspaces, registry } = this.uses;
    const { conversation } = this.find(id);
    const using = workspaces.use(conversation, async (workspace) => {
      // In the middle of a turn the files may be half written.
      if (!registry.get(conversation)?.busy) await workspace.snapshot().then(() => this.follow(workspace));
      await workspaces.obtainCommit(workspace.row, this.find(id).base);
      return { result: await job(this.find(id), workspace) };
    });
    const used = await using.catch((error: unknown) => {
      if (error instanceof Refusal) throw error;
      const why = `${error instanceof GitError ? "git" : "this"} failed: ${messageOf(error)}`;
      throw Object.assign(conflict(`Change ${id} is kept, but ${why}`), { cause: error });
    });
    if (!used) throw notFound(`Change ${id} is no longer kept.`);
    return used.result;
  }

  /** Resolves with the path of a patch that `git apply` takes. It lies among the hub's files, and is pruned with them. */
  writePatch(id: number): Promise<string> {
    return this.use(id, ({ base, tree }, workspace) => this.#patch(workspace, base, tree, id));
  }

  takeBack(id: number, how: TakeBack, by: Principal): Promise<string> {
    const { db, audit, registry, workspaces } = this.uses;
    const [done, note, impossible] = TAKEN_BACK[how];
    return this.use(id, async (change, workspace) => {
      const { conversation } = change;
      if (registry.get(conversation)?.busy)
        throw conflict(`Claude is working on change ${id}. Wait for the turn to end, or stop it.`);
      if (change.state === "publishing") throw conflict(`Change ${id} is being published. Wait for that.`);
      const histories = this.isCurrent(change, workspace) ? takeBack(how, workspace.row) : undefined;
      if (!histories) throw conflict(`Change ${id} has ${impossible}.`);
      await workspace.rewind(histories);
      await this.follow(workspace);
      const paths = this.find(id).files.map(({ path }) => path);
      const left = paths.length > 0 ? `The change now holds ${listFiles(paths)}.` : "Nothing is changed now.";
      await db.write((tx) => {
        workspaces.table.addNote(tx, conversation, `${note}. ${left} Read files again before you edit them.`);
        audit.add(tx, "event", by, `${done} of change ${id}.`);
      });
      const applied = change.appliedTree ? " What was applied in the owner's folder stays there." : "";
      return `${done}. ${left}${applied}${how === "restore" ? "" : ` To reverse this: /restore, or switchboard changes restore ${id}`}`;
    });
  }

  /** Puts it in the owner's folder, uncommitted. */
  apply(id: number, by: Principal): Promise<string> {
    const { db, audit } = this.uses;
    return this.use(id, async ({ base, tree, files, appliedTree, state }, workspace) => {
      const { repository: root } = workspace.row;
      const refuse = (why: string): never =>
        raise(conflict(`Change ${id} was not applied, and nothing in ${root} was touched. ${why}`));
      if (files.length === 0) refuse("It is empty.");
      const pathsOf = async (from: string, to: string): Promise<string[]> =>
        (await workspace.files.snapshots.changedFiles(from, to)).map(({ path }) => path);
      const withPatch = async <Result>(from: string, to: string, use: (patch: string) => Promise<Result>) => {
        const patch = await this.#patch(workspace, from, to);
        return use(patch).finally(() => rm(patch, { force: true }));
      };
      // What an earlier apply put there is not in the way, and only what has come since is added.
      const isPartlyThere = appliedTree && (await withPatch(base, appliedTree, (patch) => isApplied(root, patch)));
      if (isPartlyThere && appliedTree === tree) refuse("It is there already.");
      const from = isPartlyThere ? appliedTree : base;
      const ours = isPartlyThere ? await pathsOf(base, appliedTree) : [];
      const paths = await pathsOf(from, tree);
      const inTheWay = (await uncommitted(root, paths)).filter((path) => !ours.includes(path));
      if (inTheWay.length > 0)
        refuse(`Uncommitted work is in the way: ${listFiles(inTheWay, 10)}. Commit or stash it first.`);
      try {
        await withPatch(from, tree, (patch) => applyPatch(root, patch, paths));
      } catch (error) {
        if (!(error instanceof GitError)) throw error;
        const advice = `It was made on commit ${base.slice(0, 12)}, so pull or check that out first.`;
        refuse(`${advice} Git says: ${error.message}`);
      }
      await db.write((tx) => {
        this.table.change(tx, id, { appliedTree: tree, state: state === "open" ? "applied" : state });
        audit.add(tx, "event", by, `Applied change ${id} in ${root}.`);
      });
      return `Applied change ${id} in ${root}, uncommitted: ${listFiles(paths, 10)}.`;
    });
  }

  /** A change is over once it is published, or applied and its workspace has moved on. Later edits make a new one. */
  isCurrent(change: Change, { row }: OpenWorkspace): boolean {
    const isOver = isPublished(change) || (change.state === "applied" && change.base !== latest(row).head);
    return !isOver && this.table.of(change.conversation)?.id === change.id;
  }

  /** Keeps a conversation's change in step with its latest snapshot. */
  async follow(workspace: OpenWorkspace): Promise<void> {
    const { db, now } = this.uses;
    const { conversation, project } = workspace.row;
    const { head: base, headTree, tree } = latest(workspace.row);
    const last = this.table.of(conversation);
    // What was approved must stay as it is until it has left.
    if (last?.state === "publishing") return;
    const change = last && this.isCurrent(last, workspace) ? last : undefined;
    if (change ? change.base === base && change.tree === tree : tree === headTree) return;
    const files = await workspace.files.snapshots.changedFiles(base, tree);
    const stateWithEdits = tree === change?.appliedTree ? "applied" : "open";
    const state = files.length === 0 ? "discarded" : stateWithEdits;
    const fields = { conversation, project, base, tree, files, state, updatedAt: now() } as const;
    await db.write((tx) => {
      const stored = change && this.find(change.id);
      if (!stored) return void this.table.insert(tx, fields);
      if (stored.state === "publishing") return;
      this.onEdit(tx, stored);
      this.table.change(tx, stored.id, fields);
    });
  }

  async #patch({ files }: OpenWorkspace, from: string, to: string, id = 0): Promise<string> {
    const path = join(this.uses.home.files, `${randomUUID().replaceAll("-", "")}-change-${id}.patch`);
    await files.snapshots.writePatch(from, to, path);
    return path;
  }
}
