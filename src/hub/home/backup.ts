import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import * as z from "zod";
import { conflict, invalid, messageOf, notFound, Refusal, unavailable } from "../../base/errors.ts";
import { isInside, readText, syncToDisk, writeText } from "../../base/index.ts";
import { createHome, type Home, PIPE_KEY_FILE } from "../../config/home.ts";
import { readJson } from "../db/index.ts";
import { takeLock } from "../db/lock.ts";
import { openMigrated, readVersion } from "../db/open.ts";
import { openSqlite, snapshot } from "../db/sqlite.ts";
import { copyTree, listTree } from "./copy-tree.ts";

/** Written last, so a backup that was cut short has none. */
const MANIFEST = "switchboard-backup.json";
/** Where a restore gathers its copies, so that one which is cut short leaves the home without data. */
const STAGING = ".restoring";
/** The columns that name files in the home by their full paths. */
const PATH_COLUMNS = { bodies: "event", messages: "body", outbox: "body" };

const manifestSchema = z.object({ filesFolder: z.string(), contents: z.record(z.string(), z.number()) });

/** The size of each file, by its path in the backup. */
export type Contents = Record<string, number>;

/** It reads the database from this process, in one snapshot, so a running hub does not wait for it. */
export async function makeBackup(home: Home, folder: string): Promise<Contents> {
  const database = basename(home.database);
  if (dataIn(home).length === 0) throw notFound(`There is nothing to back up in ${home.root}. Check SWITCHBOARD_HOME.`);
  if (isInside(realPath(home.root), realPath(folder)))
    throw invalid(`${folder} is inside the home that it would copy. Give a folder elsewhere.`);
  const hasDatabase = readVersion(home.database, Infinity) !== undefined;

  return explained(`The backup to ${folder} failed`, async () => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (readdirSync(folder).length > 0) throw conflict(`${folder} is not empty. Give a new folder.`);
    chmodSync(folder, 0o700);
    // The database comes first, since a file is always stored before the row that names it.
    const draft = join(folder, `${database}.unfinished`);
    if (hasDatabase) await snapshot(home.database, draft);
    const others = dataIn(home).filter((path) => path !== database);
    const paths = copyTree(home.root, folder, others);
    if (hasDatabase) {
      renameSync(draft, join(folder, database));
      paths.push(database);
    }
    const contents = Object.fromEntries(paths.map((path) => [path, lstatSync(join(folder, path)).size]));
    writeText(join(folder, MANIFEST), JSON.stringify({ filesFolder: home.files, contents }, null, 2));
    syncToDisk(folder);
    return contents;
  });
}

/** With `aside`, the home may have data. That is first backed up there, and its removals and secrets are kept. */
export async function restoreBackup(folder: string, home: Home, aside?: string): Promise<Contents> {
  const { filesFolder, contents } = readManifest(folder);
  createHome(home);
  const unlock = takeLock(home.lock);
  if (!unlock) throw conflict(`A hub is running for ${home.root}. First run: switchboard stop`);
  const staging = join(home.root, STAGING);
  try {
    const [present] = dataIn(home);
    const fix = "Add --replace, which saves a copy of it and keeps out whoever you have removed since.";
    if (present && !aside)
      throw conflict(`${home.root} already has data, such as ${present}, and nothing was changed. ${fix}`);
    if (present && aside) await makeBackup(home, aside);
    await explained(`The restore from ${folder} failed`, () => {
      rmSync(staging, { recursive: true, force: true });
      copyTree(folder, staging, Object.keys(contents));
      const restored = join(staging, basename(home.database));
      if (readVersion(restored) && filesFolder !== home.files) moveFilePaths(restored, filesFolder, home.files);
      if (existsSync(home.database) && existsSync(restored)) keepRemovals(restored, home.database);
      if (existsSync(home.secrets)) rmSync(join(staging, basename(home.secrets)), { force: true });
      // A log that another database left behind would damage this one.
      for (const suffix of ["-wal", "-shm"]) rmSync(home.database + suffix, { force: true });
      for (const name of readdirSync(staging)) {
        // What is there is an empty folder, or has been copied aside.
        rmSync(join(home.root, name), { recursive: true, force: true });
        renameSync(join(staging, name), join(home.root, name));
      }
      syncToDisk(home.root);
    });
    return contents;
  } finally {
    rmSync(staging, { recursive: true, force: true });
    unlock();
  }
}

/** Everything in the home but what a hub makes for itself as it runs. */
function dataIn({ root, lock, pid, socket, log, configSchema, database }: Home): string[] {
  const ofTheProcess = [lock, pid, socket, dirname(log), configSchema, `${database}-wal`, `${database}-shm`];
  const leftOut = [...ofTheProcess.map((path) => basename(path)), PIPE_KEY_FILE, STAGING, MANIFEST];
  const names = existsSync(root) ? readdirSync(root).filter((name) => !leftOut.includes(name)) : [];
  return listTree(root, names);
}

/** Refuses a backup that is unfinished or damaged. */
function readManifest(folder: string): z.output<typeof manifestSchema> {
  const path = join(folder, MANIFEST);
  const { data: manifest } = manifestSchema.safeParse(readJson(existsSync(path) ? readText(path) : undefined));
  const fix = "Give a folder that `switchboard backup` completed.";
  if (!manifest) throw invalid(`${folder} is not a finished backup: it has no readable ${MANIFEST}. ${fix}`);
  // Only what a walk finds is accepted, so no name in the manifest can lead out of the folder.
  const found = new Set(listTree(folder, readdirSync(folder)));
  for (const [name, size] of Object.entries(manifest.contents)) {
    if (!found.has(name) || lstatSync(join(folder, name)).size !== size)
      throw invalid(`The backup is damaged: ${join(folder, name)} is missing or changed. Use another.`);
  }
  return manifest;
}

function moveFilePaths(database: string, from: string, to: string): void {
  const asInJson = (folder: string): string => JSON.stringify(folder + sep).slice(1, -1);
  const connection = openSqlite(database);
  for (const [table, column] of Object.entries(PATH_COLUMNS)) {
    const sql = `update ${table} set ${column} = replace(${column}, ?1, ?2) where instr(${column}, ?1)`;
    connection.prepare(sql).run([asInJson(from), asInJson(to)]);
  }
  connection.close();
}

/** Takes from a restored database the access that has been withdrawn or narrowed in the `current` one. */
function keepRemovals(restored: string, current: string): void {
  openMigrated(current).close();
  const file = openMigrated(restored);
  try {
    file.prepare("attach ? as latest").run([current]);
    // `added_at` tells a person from a later holder of the same name.
    file.exec(`
      delete from main.people where (source, id, added_at) not in (select source, id, added_at from latest.people);
      replace into main.people select * from latest.people where (source, id) in (select source, id from main.people);
      delete from main.grants where id not in (select id from latest.grants)`);
    for (const table of ["groups", "source_access", "sign_ins", "closed_mailboxes"])
      file.exec(`delete from main.${table}; insert into main.${table} select * from latest.${table}`);
    file.exec("detach latest; pragma wal_checkpoint(truncate)");
  } finally {
    file.close();
  }
}

/** With links resolved, for a path whose last parts may not exist yet. */
function realPath(path: string): string {
  if (existsSync(path) || dirname(path) === path) return realpathSync(path);
  return join(realPath(dirname(path)), basename(path));
}

async function explained<Result>(what: string, work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const fix = "Check the folder's path, permissions and free space.";
    throw unavailable(`${what} (${messageOf(error)}). ${fix}`);
  }
}
