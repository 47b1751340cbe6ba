import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createHome, findHome, PIPE_KEY_FILE } from "../../src/config/home.ts";
import { makeBackup, restoreBackup } from "../../src/hub/home/backup.ts";
import { createHub } from "../../src/hub/hub.ts";
import { startBench } from "../support/in-process.ts";
import { CLI, createWorld, startWorld, tempFolder } from "../support/world.ts";

const newFolder = () => join(tempFolder(), "it's new");

test("a backup taken under load holds all that was accepted before it, privately, and restores", async () => {
  const world = await startWorld({}, { TOKEN: "secret" });
  writeFileSync(join(world.home.files, "photo.png"), "pixels", { mode: 0o644 });
  writeFileSync(join(world.home.root, PIPE_KEY_FILE), "key");
  const { id } = await world.post("before");
  const folder = newFolder();
  let isCopying = true;
  const copying = world.cli("backup", folder).finally(() => (isCopying = false));
  while (isCopying) expect((await world.post("meanwhile")).status).toBe(200);
  await copying;

  const names = readdirSync(folder, { recursive: true }).sort();
  expect(names.join(" ")).toBe(
    ".env config.json config.last-good.json files files/photo.png switchboard-backup.json switchboard.db",
  );
  expect(["", ...names].filter((name) => statSync(join(folder, name)).mode & 0o077)).toEqual([]);
  expect(await world.run(["restore", folder])).toMatchObject({ code: 1, stderr: expect.stringContaining("stop") });
  await world.cli("stop");

  const other = await createWorld();
  rmSync(other.home.root, { recursive: true });
  await other.cli("restore", folder);
  await other.cli("restart");
  expect(await world.get(`/events/${id}`)).toMatchObject({ state: "queued" });
  expect(readFileSync(other.home.secrets, "utf8")).toBe("TOKEN=secret\n");
  expect(readFileSync(join(other.home.files, "photo.png"), "utf8")).toBe("pixels");
});

test("a backup that is killed cannot be restored", async () => {
  const world = await startWorld();
  for (let i = 0; i < 2000; i++) writeFileSync(join(world.home.files, `${i}`), "x");
  const folder = newFolder();
  const child = spawn(process.execPath, [CLI, "backup", folder], { env: world.env });
  await expect.poll(() => existsSync(join(folder, "files")), { interval: 1 }).toBe(true);
  child.kill("SIGKILL");
  await once(child, "exit");
  expect(existsSync(join(folder, "switchboard.db"))).toBe(false);
  await expect(restoreBackup(folder, findHome(newFolder()))).rejects.toThrow("not a finished backup");
});

test("a restore to another path mends the paths of files, and copies a linked config as a file", async () => {
  const bench = await startBench();
  const elsewhere = join(tempFolder(), "config.json");
  writeFileSync(elsewhere, '{"delivery":{"window":7}}');
  rmSync(bench.home.config);
  symlinkSync(elsewhere, bench.home.config);
  const id = await bench.add("look", {}, { meta: { image_path: join(bench.home.files, "a.png") } });
  const folder = newFolder();
  await makeBackup(bench.home, folder);
  rmSync(elsewhere);

  const home = findHome(newFolder());
  createHome(home);
  for (const path of [join(home.root, PIPE_KEY_FILE), home.log, home.lock]) writeFileSync(path, "");
  await restoreBackup(folder, home);
  const restored = createHub(home);
  onTestFinished(() => restored.db.close());
  expect(restored.settings.config.delivery.window).toBe(7);
  const { events } = restored.lifecycle;
  expect(events.content(events.find(id)).meta.image_path).toBe(join(home.files, "a.png"));
});

test("what could lose or mix data is refused", async () => {
  const { home } = await startBench();
  const folder = newFolder();
  await makeBackup(home, folder);
  await expect(makeBackup(home, folder)).rejects.toThrow("is not empty");
  await expect(makeBackup(home, join(home.files, "a", "b"))).rejects.toThrow("is inside the home");
  await expect(makeBackup(home, join(folder, "config.json"))).rejects.toThrow("Check the folder's path");
  await expect(makeBackup(findHome(newFolder()), newFolder())).rejects.toThrow("nothing to back up");

  for (const name of [".env", "config.json", "switchboard.db", "files/a", "own/source.mjs"]) {
    const used = findHome(newFolder());
    createHome(used);
    mkdirSync(join(used.root, "own"));
    writeFileSync(join(used.root, name), "mine");
    await expect(restoreBackup(folder, used)).rejects.toThrow(`already has data, such as ${name}`);
    expect(readFileSync(join(used.root, name), "utf8")).toBe("mine");
  }
  writeFileSync(join(folder, "switchboard.db"), "cut short");
  await expect(restoreBackup(folder, findHome(newFolder()))).rejects.toThrow(/damaged: .*switchboard.db/);
});

test("a restore over a home keeps its removals and secrets, and a copy of what it held", async () => {
  const world = await startWorld({}, { TOKEN: "old" });
  for (const name of ["kept", "gone", "reused"]) await world.cli("sender", "add", name);
  const folder = newFolder();
  await world.cli("backup", folder);
  for (const name of ["gone", "reused"]) await world.cli("sender", "remove", name);
  await world.cli("sender", "add", "reused");
  const { id } = await world.post("later");
  await world.cli("stop");
  writeFileSync(world.home.secrets, "TOKEN=new\n");

  const aside = /backup in (.*)\./.exec((await world.run(["restore", folder, "--replace"])).stdout)[1];
  onTestFinished(() => rmSync(aside, { recursive: true }));
  const [restored, replaced] = [createHub(world.home), createHub(findHome(aside))];
  onTestFinished(() => Promise.all([restored.db.close(), replaced.db.close()]));
  expect(["kept", "gone", "reused"].filter((name) => restored.access.roleOf("http", name))).toEqual(["kept"]);
  expect([restored, replaced].map((hub) => Boolean(hub.lifecycle.events.find(id)))).toEqual([false, true]);
  expect(readFileSync(world.home.secrets, "utf8")).toBe("TOKEN=new\n");
});
