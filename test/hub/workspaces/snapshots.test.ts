import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findHome } from "../../../src/config/home.ts";
import { Mirror } from "../../../src/git/mirror.ts";
import { asRemote } from "../../../src/git/repository.ts";
import { WorkspaceFiles } from "../../../src/hub/workspaces/files.ts";
import { commit, git, write } from "../../support/git.ts";
import { tempFolder } from "../../support/world.ts";

const BASE = { a: "one\ntwo\n", "d/b": "b\r\n", "d/e/c": "", keep: "kept\n", ".gitignore": "*.log\n" };

async function start(base = BASE) {
  const root = tempFolder();
  const owner = join(root, "app");
  git(root, "init", "-q", owner);
  const head = commit(owner, base);
  const mirror = new Mirror(join(root, "mirror.git"));
  await mirror.fetch(asRemote({ root: owner }), head);
  const files = new WorkspaceFiles(findHome(join(root, "home")), { conversation: "c", repository: owner }, mirror);
  await files.open();
  const headTree = await files.snapshots.treeOf(head);
  let last = { head, headTree, tree: headTree };
  await files.create(last, "main");
  const record = async () => (last = { ...last, tree: await files.record(last, () => false) });
  const changed = async () => (await files.snapshots.changedFiles(head, (await record()).tree)).map(({ path }) => path);
  return { root, owner, mirror, files, record, changed, first: last };
}

/** Names are Latin-1 here, so that one can hold any byte. */
const at = (folder, path) => Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, "latin1")]);

/** Every file and link, read without git. */
function contents(folder, path = "") {
  const names = fs.readdirSync(at(folder, path), "latin1").filter((name) => name !== ".git");
  const entries = names.map((name) => {
    const full = at(folder, path + name);
    const stat = fs.lstatSync(full);
    if (stat.isDirectory()) return contents(folder, `${path}${name}/`);
    const what = stat.isFile() ? `${stat.mode & 0o100} ${fs.readFileSync(full, "hex")}` : fs.readlinkSync(full);
    return { [path + name]: what };
  });
  return Object.assign({}, ...entries);
}

const ODD = [
  "sp ace ",
  "-dash",
  'q"\\uote',
  "new\nline",
  "ta\tb",
  "*",
  ":(top)x",
  Buffer.from("日本").toString("latin1"),
];
const NAMES = ["a", "d", "b", "e", ...ODD, ...(process.platform === "linux" ? ["\xff\xfe"] : [])];

test.for([1, 2, 3, 4, 5, 6, 7, 8])("random edits outlast removal, and come out of the patch: seed %i", async (seed) => {
  let state = seed * 7919;
  const below = (n) => {
    state = (state * 48271) % 2147483647;
    return state % n;
  };
  const pick = (list) => list[below(list.length)];
  const { root, owner, files, record, first } = await start();
  const here = (path) => at(files.root, path);
  const remove = (path) => fs.rmSync(here(path), { recursive: true, force: true });
  /** Frees a path, and turns whatever is above it into a folder. */
  const free = (path = `${pick(["", "", "d/", "a/", "d/e/", `${pick(NAMES)}/`])}${pick(NAMES)}`) => {
    const parts = path.split("/");
    for (const parent of parts.slice(1).map((_, i) => parts.slice(0, i + 1).join("/")))
      if (!fs.lstatSync(here(parent), { throwIfNoEntry: false })?.isDirectory()) {
        remove(parent);
        fs.mkdirSync(here(parent));
      }
    remove(path);
    return path;
  };
  const ignored = new Set();
  const existing = () =>
    pick(Object.keys(contents(files.root)).filter((path) => !/ignore$|^keep$|\.log$|^late/.test(path)));
  const bytes = () => Buffer.from(Array.from({ length: 300 }, () => below(256)));
  const put = (path) =>
    fs.writeFileSync(here(path), pick(["", "x\r\ny\r\n", "no end", "one\ntwo\n", " \t\n", bytes()]));
  const edits = [
    () => put(free()),
    () => put(free()),
    () => remove(free()),
    () => fs.symlinkSync(pick(["keep", "nowhere", "..", "d"]), here(free())),
    (path = existing()) => path && fs.lstatSync(here(path)).isFile() && fs.chmodSync(here(path), pick([0o755, 0o644])),
    (path = existing()) => {
      if (!path) return;
      fs.renameSync(here(path), join(root, "moving"));
      fs.renameSync(join(root, "moving"), here(free()));
    },
    (name = free(pick(["a", "d", "b"]))) => {
      git(files.root, "init", "-q", name);
      write(join(files.root, name), { inner: "inner\n" });
      if (below(2)) commit(join(files.root, name), {});
    },
    (name = `${below(1e6)}.log`) => {
      put(name);
      if (below(2)) git(files.root, "add", "-f", name);
      else ignored.add(name);
    },
  ];

  let snapshot;
  for (let turn = 0; turn < 4; turn++) {
    for (let i = 0; i < 6; i++) pick(edits)();
    if (turn === 0) put("late");
    if (turn === 2) fs.appendFileSync(here(".gitignore"), "late\nkeep\n");
    snapshot = await record();
  }
  // Of the two that came to be ignored, git tracks only "keep".
  ignored.add("late");
  const expected = Object.fromEntries(Object.entries(contents(files.root)).filter(([path]) => !ignored.has(path)));

  await files.snapshots.writePatch(first.head, snapshot.tree, join(root, "patch"));
  git(owner, "apply", join(root, "patch"));
  expect(contents(owner)).toEqual(expected);
  await files.moveTo(first);
  expect(await record()).toEqual(first);
  await files.remove();
  await files.create(snapshot, "main");
  expect([contents(files.root), await record()]).toEqual([expected, snapshot]);
  git(files.root, "commit", "-qm", "Claude can commit what it finds");
  expect(git(files.root, "rev-parse", "HEAD^{tree}")).toBe(snapshot.tree);
  git(files.root, "fsck");
});

test("a force-added file is recorded when it comes back, and its folder may become a link", async () => {
  const { root, files, changed } = await start();
  write(files.root, { "x/f.log": "1" });
  git(files.root, "add", "-f", "x/f.log");
  expect(await changed()).toEqual(["x/f.log"]);
  fs.rmSync(join(files.root, "x"), { recursive: true });
  expect(await changed()).toEqual([]);
  write(files.root, { "x/f.log": "" });
  expect(await changed()).toEqual(["x/f.log"]);
  fs.renameSync(join(files.root, "x"), join(root, "outside"));
  fs.symlinkSync(join(root, "outside"), join(files.root, "x"));
  expect([await changed(), await changed()]).toEqual([["x"], ["x"]]);
});

test("a snapshot needs only its own commit from the mirror", async () => {
  const { owner, mirror, files, record, first } = await start();
  await mirror.fetch(asRemote({ root: owner }), commit(owner, { newer: "from a later commit\n" }));
  write(files.root, { newer: "from a later commit\n" });
  const snapshot = await record();
  fs.rmSync(mirror.path, { recursive: true });
  await mirror.fetch(asRemote({ root: owner }), first.head);
  await files.create(snapshot);
  expect(contents(files.root)).toEqual(contents(owner));
});

test("no config, hook, filter or monitor in a workspace is run, and no link is followed", async () => {
  const { root, owner, mirror, files, record, changed, first } = await start();
  git(owner, "update-index", "--add", "--cacheinfo", `160000,${first.head},module`);
  git(owner, "commit", "-qm", "a submodule's path");
  const [head, headTree] = git(owner, "rev-parse", "HEAD", "HEAD^{tree}").split("\n");
  await mirror.fetch(asRemote({ root: owner }), head);
  const base = { head, headTree, tree: headTree };
  await files.moveTo(base, "main");

  const [marker, program, outside] = ["marker", "program", "outside"].map((name) => join(root, name));
  fs.writeFileSync(program, `#!/bin/sh\ntouch ${marker}\n`, { mode: 0o755 });
  write(outside, { secret: "s" });
  for (const folder of ["nested", "module", "."].map((name) => join(files.root, name))) {
    git(root, "init", "-q", folder);
    if (folder !== files.root) commit(folder, { f: "1" });
    write(folder, { f: "2", ".gitattributes": "* filter=x diff=x\n" });
    for (const hook of ["post-index-change", "post-checkout", "reference-transaction"])
      fs.cpSync(program, join(folder, ".git/hooks", hook));
    for (const key of ["core.fsmonitor", "filter.x.clean", "filter.x.smudge", "diff.x.textconv", "diff.external"])
      git(folder, "config", key, program);
  }
  write(files.root, { ".gitmodules": '[submodule "module"]\npath = module\nurl = ./module\nignore = none\n' });
  for (const path of ["d", ".git/refs/heads", ".git/info", ".git/objects/pack"]) {
    fs.rmSync(join(files.root, path), { recursive: true, force: true });
    fs.symlinkSync(outside, join(files.root, path));
  }
  const paths = await changed();
  expect([paths.includes("nested/f"), paths.includes("d"), paths.includes("d/secret")]).toEqual([true, true, false]);
  const snapshot = await record();
  await files.snapshots.readablePatch(head, snapshot.tree);
  await files.ignore("", []);
  for (const each of [snapshot, base, snapshot]) await files.moveTo(each, "main");
  expect(fs.existsSync(marker)).toBe(false);
  // Git itself, in there, does run them.
  git(files.root, "status");
  await files.remove();
  expect([fs.existsSync(marker), fs.readdirSync(outside)]).toEqual([true, ["secret"]]);
});
