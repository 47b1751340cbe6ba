import { existsSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { commit, git, write } from "../../support/git.ts";
import { alert } from "../../support/hosted-bench.ts";
import { startWorkspaceBench } from "../../support/workspace-bench.ts";

const HEAD = "git rev-parse HEAD";

test("an event starts at the commit, ref or tag that it names", async () => {
  const { event, push, first, theirs, rootOf } = await startWorkspaceBench();
  const pull = push({ p: "p" }, "refs/pull/7/head");
  const tagged = push({ t: "t" });
  git(theirs, "tag", "-am", "v1", "v1");
  git(theirs, "push", "-q", "origin", "v1");
  push({ later: "l" });
  expect([
    await event({ commit: first }, HEAD, "commit", { branch: "../../../odd" }),
    await event({ ref: "refs/pull/7/head", pullRequest: 7 }, `${HEAD}; git branch --show-current`, "ref", {
      branch: "x/y",
    }),
    await event({ ref: "refs/heads/v1" }, HEAD, "tag"),
    existsSync(join(rootOf(), "odd")),
  ]).toEqual([first, `${pull}\nx/y`, tagged, false]);
});

test.for([
  [{ commit: "f".repeat(40) }, /commit ffffffffffff, which cannot be fetched.*not our ref/],
  [{ ref: "refs/heads/gone" }, /The remote has no refs\/heads\/gone/],
])("an event whose code is gone waits, and holds up no other: %j", async ([code, words]) => {
  const { bench, status, turn, first, model } = await startWorkspaceBench();
  const id = await alert(bench, "it failed", { code });
  await bench.until(async () => JSON.stringify(await status())).toMatch(words);
  expect([await turn(HEAD), bench.state(id), model.requests.length]).toEqual([first, "queued", 2]);
  await bench.until(() => bench.pass(1000).then(() => bench.shown("ann").join())).toContain("app is held up");
});

test("a later event moves a workspace with no edits, and never resets one that has some", async () => {
  const { event, push, first, model, sleep } = await startWorkspaceBench();
  const [second, third] = [push({ b: "b" }), push({ c: "c" })];
  expect(await event({ commit: first }, HEAD)).toBe(first);
  await sleep();
  expect(await event(undefined, HEAD)).toBe(first);
  expect(await event({ commit: second }, `echo mine > a.txt; ${HEAD}`)).toBe(second);
  expect(model.requests.at(-1)).toContain(`moved on from ${first}`);
  expect(await event({ commit: third }, `cat a.txt; ${HEAD}; git diff --name-only HEAD ${third}`)).toBe(
    `mine\n${second}\nc`,
  );
  expect(model.requests.at(-1)).toContain(`moved on to commit ${third}`);
});

test("with the remote out of reach, a chat starts from the last fetched state and says so", async () => {
  const { bench, turn, push, remote } = await startWorkspaceBench();
  const fetched = push({ b: "b" });
  await turn("true");
  push({ c: "c" });
  renameSync(remote, `${remote}.away`);
  expect(await turn(HEAD, "bob")).toBe(fetched);
  await bench.sees("bob", "starts from the last fetched state. Git says: fatal:");
});

const CHECKOUTS = {
  "no remote": ({ folder }) => {
    git(folder, "remote", "remove", "origin");
    commit(folder, { "a.txt": "right\n" });
  },
  "a shallow clone": ({ root, remote, push }) => {
    push({ "a.txt": "right\n" });
    git(root, "clone", "-q", "--depth=1", `file://${remote}`, "shallow");
    return join(root, "shallow");
  },
  "a linked worktree": ({ root, folder, push }) => {
    push({ "a.txt": "right\n" });
    git(folder, "worktree", "add", "-q", join(root, "linked"));
    return join(root, "linked");
  },
};
test.for(Object.keys(CHECKOUTS))("it works with %s", async (name) => {
  const { turn, changed } = await startWorkspaceBench({ arrange: CHECKOUTS[name] });
  expect([await turn("cat a.txt; touch b; git log --oneline | wc -l | tr -d ' '"), await changed()]).toEqual([
    "right\n2",
    ["b"],
  ]);
});

const REFUSED = {
  "no commit to start": ({ folder }) => {
    rmSync(join(folder, ".git"), { recursive: true });
    git(folder, "init", "-q");
  },
  "uses submodules": ({ push }) => void push({ ".gitmodules": '[submodule "x"]\n\tpath = x\n' }),
  "uses Git LFS": ({ push }) => void push({ ".gitattributes": "*.psd filter=lfs -text\n" }),
};
test.for(Object.keys(REFUSED))("it is refused with the cause: %s", async (cause) => {
  const { bench, claude } = await startWorkspaceBench({ arrange: REFUSED[cause] });
  const { id } = await bench.say("ann", "hello");
  await bench.sees("ann", cause);
  await bench.until(() => [bench.state(id), claude.starts()]).toEqual(["queued", []]);
});

test("Claude's own .gitmodules does not shut it out", async () => {
  const { turn, sleep } = await startWorkspaceBench();
  await turn(`echo '[submodule "x"]' > .gitmodules`);
  await sleep();
  expect(await turn("cat a.txt")).toBe("one");
});

test("a copied file is never part of a change, and Claude is told setup and check", async () => {
  const { turn, changed, model } = await startWorkspaceBench({
    project: { copy: [".env.test", "out/"], setup: "make deps", check: "make test" },
    arrange: ({ folder }) => write(folder, { ".env.test": "KEY\n", "out/cert": "CERT\n", ".env": "no" }),
  });
  expect(await turn("cat .env* out/cert; git add -f .env.test out; git commit -qm all")).toBe("KEY\nCERT");
  expect([await changed(), model.requests[0]]).toEqual([[], expect.stringMatching(/make deps.*make test/)]);
  await turn("printf '!.env.test\\n!out\\n' > .gitignore; echo more >> .env.test; git add -A");
  expect(await changed()).toEqual([".gitignore"]);
});

test("of a folder that git tracks in part, the rest is copied, and only that is no part of a change", async () => {
  const { turn, changed, push, folder } = await startWorkspaceBench({ project: { copy: ["conf"] } });
  push({ "conf/shared": "SHARED\n" });
  git(folder, "pull", "-q", "origin", "main");
  write(folder, { "conf/local": "LOCAL\n", "conf/keys/a": "KEY\n" });
  expect(await turn("cat conf/local conf/keys/a; echo more | tee -a conf/local >> conf/shared")).toBe("LOCAL\nKEY");
  expect(await changed()).toEqual(["conf/shared"]);
});
