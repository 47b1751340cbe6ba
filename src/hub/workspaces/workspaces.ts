import { join } from "node:path";
import { obtain, serially } from "../../base/index.ts";
import { isStub } from "../../confinement/stubs.ts";
import { Mirror } from "../../git/mirror.ts";
import type { HomeParts } from "../home/layer.ts";
import type { Forges } from "../sources/forges.ts";
import { conversationFolder, mirrorPathOf, type Place, removeFolder, WorkspaceFiles } from "./files.ts";
import { chooseRemote, Fetcher } from "./start.ts";
import { withSnapshot } from "./take-back.ts";
import { latest, type Workspace, WorkspaceTable } from "./workspace-table.ts";

type Defaulted = "takenBack" | "copied" | "notes" | "bytes" | "usedAt";

/** A workspace in the hands of one job. */
export class OpenWorkspace {
  constructor(
    readonly files: WorkspaceFiles,
    private readonly read: () => Workspace,
    readonly save: (change: Partial<Workspace>) => Promise<void>,
  ) {}

  /** As it is stored now. */
  get row(): Workspace {
    return this.read();
  }

  /** Whether its files are there to be read and changed. */
  get isOnDisk(): boolean {
    return this.row.state === "ready" && this.files.exists;
  }

  /** Takes a snapshot, if the files are there and have changed. `run` is the run that changed them. */
  async snapshot(run?: number): Promise<void> {
    if (!this.isOnDisk) return;
    const { row, files } = this;
    const isCopy = (path: string): boolean => row.copied.some((copy) => `${path}/`.startsWith(`${copy}/`));
    const tree = await files.record(latest(row), (path) => isCopy(path) || isStub(files.root, path));
    if (tree !== latest(row).tree) await this.save({ history: withSnapshot(row, { ...latest(row), tree, run }) });
  }

  /** Gives it another history, and the files that go with that. */
  async rewind(change: Partial<Workspace> & Pick<Workspace, "history">): Promise<void> {
    if (!this.isOnDisk) return this.save(change);
    // If the hub is killed halfway, the files are made again and are not taken for Claude's edits.
    await this.save({ ...change, state: "preparing" });
    await this.files.moveTo(latest(change), this.row.branch);
    await this.save({ state: "ready" });
  }
}

/** Each conversation's workspace. The files are only a cache: a snapshot is taken before they go, and makes them again. */
export class Workspaces {
  readonly table: WorkspaceTable;
  /** Hears of each job that has ended, while it still has the workspace to itself. */
  afterJob: (workspace: OpenWorkspace) => Promise<void> = async () => {};
  readonly #queues = new Map<string, { add: ReturnType<typeof serially>; jobs: number }>();
  readonly #files = new Map<string, WorkspaceFiles>();
  readonly #mirrors = new Map<string, Mirror>();

  constructor(private readonly uses: Pick<HomeParts, "db" | "home" | "now"> & { forges: Forges }) {
    this.table = new WorkspaceTable(uses.db);
  }

  filesOf(place: Place): WorkspaceFiles {
    const { home } = this.uses;
    const path = mirrorPathOf(home, place.repository);
    const mirror = obtain(this.#mirrors, path, () => new Mirror(path));
    return obtain(this.#files, place.conversation, () => new WorkspaceFiles(home, place, mirror));
  }

  async add(fields: Omit<Workspace, Defaulted> & Partial<Workspace>): Promise<Workspace> {
    const row = { takenBack: [], copied: [], notes: [], bytes: 0, usedAt: this.uses.now(), ...fields };
    await this.uses.db.write((tx) => this.table.insert(tx, row));
    return row;
  }

  /** Jobs on one conversation's workspace run one at a time. */
  inTurn<Result>(conversation: string, job: () => Promise<Result>): Promise<Result> {
    const queue = obtain(this.#queues, conversation, () => ({ add: serially(), jobs: 0 }));
    queue.jobs++;
    return queue.add(job).finally(() => --queue.jobs || this.#queues.delete(conversation));
  }

  /** Resolves with undefined if the conversation has no workspace. */
  use<Result>(conversation: string, job: (workspace: OpenWorkspace) => Promise<Result>): Promise<Result | undefined> {
    return this.inTurn(conversation, async () => {
      const row = this.table.get(conversation);
      if (!row) return undefined;
      const workspace = await this.open(row);
      const result = await job(workspace);
      await this.afterJob(workspace);
      return result;
    });
  }

  /** Only for a job that has its turn. */
  async open(stored: Workspace): Promise<OpenWorkspace> {
    const { table } = this;
    const files = this.filesOf(stored);
    await files.open();
    for (const { head } of stored.history) await this.obtainCommit(stored, head);
    return new OpenWorkspace(
      files,
      () => table.get(stored.conversation) ?? stored,
      (change) => this.uses.db.write((tx) => table.change(tx, stored.conversation, change)),
    );
  }

  /** The mirror is a cache too. What it has lost is fetched again, from the owner's repository or its remote. */
  async obtainCommit(row: Workspace, commit: string): Promise<void> {
    const { folder, remote } = row;
    const { mirror } = this.filesOf(row);
    if (mirror.has(commit)) return;
    const repository = await this.uses.forges.readRepository(folder);
    const need = `Commit ${commit.slice(0, 12)} has to be fetched again`;
    if (!repository) throw new Error(`${need}, and ${folder} is no git repository any more. Bring it back.`);
    await new Fetcher(mirror, repository, chooseRemote(repository, undefined, remote)).commit(commit);
  }

  /** Removes the least recently used past `max`, and whatever a killed hub left half removed. */
  trim(max: number, isInUse: (conversation: string) => boolean): Promise<void> {
    const remove = async (workspace: OpenWorkspace): Promise<void> => {
      if (isInUse(workspace.row.conversation)) return;
      await workspace.snapshot();
      await workspace.save({ state: "removing" });
      await workspace.files.remove();
      await workspace.save({ state: "absent", bytes: 0, copied: [] });
    };
    // One trim at a time, as two would each remove another workspace for the same excess.
    return this.inTurn("trim", async () => {
      const onDisk = this.table.select("where state != 'absent' order by state = 'removing' desc, used_at");
      const unused = onDisk.filter(({ conversation }) => !isInUse(conversation));
      const excess = unused.filter(({ state }, i) => state === "removing" || i < onDisk.length - max);
      const outcomes = await Promise.allSettled(excess.map(({ conversation }) => this.use(conversation, remove)));
      for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    });
  }

  /** For a conversation that is over, and whose change nobody can still want. */
  async forget(conversation: string): Promise<void> {
    const { db, home } = this.uses;
    await this.inTurn(conversation, async () => {
      await removeFolder(conversationFolder(home, conversation));
      await removeFolder(join(home.snapshots, `${conversation}.git`));
      await db.write((tx) => this.table.delete(tx, conversation));
    });
    this.#files.delete(conversation);
  }

  /** Resolves once no job is left. */
  async idle(): Promise<void> {
    while (this.#queues.size > 0) await Promise.all([...this.#queues.values()].map(({ add }) => add(() => {})));
  }
}
