import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DAY } from "../../../src/base/units.ts";
import { git, write } from "../../support/git.ts";
import { alert } from "../../support/hosted-bench.ts";
import { bash } from "../../support/hosted-world.ts";
import { CHECK, EDIT, PUBLISH, start } from "./scene.ts";

test("a yes pushes what the card showed as one commit, and a later edit goes on top", async () => {
  const { bench, remote, first, propose, card, yes, branches } = await start();
  await propose(EDIT, CHECK);
  expect(card()).toMatch(/Fix the count.*new branch switchboard\/fix-the-count.*PASSED.*\+two/s);
  expect(branches()).toBe("");
  await yes("Published change 1");
  await bench.sees("bob", "Published change 1");
  expect(git(remote, "log", "--format=%s %P", "-1", branches())).toBe(`Fix the count ${first}`);

  await propose(CHECK, "echo three >> a.txt");
  expect(card()).toMatch(/NOT SEEN.* two\n\+three/s);
  await yes("Published change 2");
  expect(git(remote, "show", `${branches()}:a.txt`)).toBe("one\ntwo\nthree");
  expect(git(remote, "rev-parse", "main")).toBe(first);
});

test("a change that is empty, huge or holds a secret is refused, with no card", async () => {
  const { folder, propose, cards } = await start({ copy: ["out"] });
  write(folder, { "out/settings": "DB_PASSWORD=only-for-the-owner\n" });
  expect(await propose()).toContain("nothing to publish");
  expect(await propose("seq 250000 > big.txt")).toContain("which nobody can review");
  expect(await propose("rm big.txt")).toContain("It is empty");
  expect(await propose(`echo ghp_${"a1B2".repeat(9)} > key.txt`)).toContain("a secret in key.txt");
  expect(await propose("cut -d= -f2 out/settings > key.txt")).toContain("a secret in key.txt");
  expect(cards()).toEqual([]);
});

test("binary files are scanned for secrets too, and one that is too large for that does not leave", async () => {
  const { propose, cards } = await start();
  const token = `ghp_${"a1B2".repeat(9)}`;
  for (const content of [
    `x\\0${token}`,
    [...token].map((letter) => `${letter}\\000`).join(""),
    `\\rdiff --git ${token}`,
  ])
    expect(await propose(`printf '${content}' > data`)).toContain("a secret in data");
  expect(await propose("head -c 22000000 /dev/zero > data")).toContain("too much to scan for secrets");
  expect(cards()).toEqual([]);
  expect(await propose("head -c 100 /dev/zero > data")).toContain("waits for approval");
});

test("a report says that its fix waits for approval, and a yes is answered as that", async () => {
  const { bench, model, card, yes } = await start();
  model.script.push(bash(EDIT), PUBLISH, "Fixed.");
  await alert(bench, "it failed");
  await bench.sees("ann", 'Waits for approval to be published: "it failed"\nFixed.');
  await bench.until(card).toBeDefined();
  await yes("Published change 1");
  await bench.until(() => bench.shown("ann")).toContain("Approved");
  expect(bench.shown("ann").join("\n")).not.toMatch(/Done|Allow sent/);
});

test("a branch that has moved loses no commit, whether the edits fit or conflict", async () => {
  const { remote, theirs, propose, yes, card, command, act, state, branches } = await start();
  await propose(EDIT);
  await yes("Published change 1");
  const colleague = (files) => {
    git(theirs, "pull", "-q", "--ff-only", "origin", branches());
    write(theirs, files);
    git(theirs, "add", "-A");
    git(theirs, "commit", "-qm", "theirs");
    git(theirs, "push", "-q", "origin", `HEAD:refs/heads/${branches()}`);
    return git(theirs, "rev-parse", "HEAD");
  };
  await propose("echo three >> a.txt");
  const moved = colleague({ "b.txt": "b\n" });
  await yes("has moved meanwhile. To try again: /publish 2");
  expect([git(remote, "rev-parse", branches()), await state(2)]).toEqual([moved, "open"]);
  await command("/publish", "bob");
  await expect.poll(() => state(2)).toBe("proposed");
  expect(await act("publish", 2)).toContain("Published change 2");
  expect(git(remote, "rev-parse", `${branches()}^`)).toBe(moved);

  await propose("echo four >> a.txt");
  colleague({ "a.txt": "one\ntwo\nthree\nvier\n" });
  expect(await act("publish", 3)).toContain("conflicts in a.txt");
  expect(await propose()).toContain("Mend the conflict markers in a.txt");
  await propose("sed -i.old '/^[<=>]/d' a.txt; rm a.txt.old");
  expect(card()).toMatch(/\+four\n vier/);
});

test("a protected branch is told with the next step, and the change is kept", async () => {
  const { remote, propose, yes, state, branches } = await start();
  write(remote, { "hooks/pre-receive": "#!/bin/sh\necho 'branch is protected' >&2\nexit 1\n" });
  chmodSync(join(remote, "hooks/pre-receive"), 0o755);
  await propose(EDIT);
  await yes("See that the branch is not protected");
  expect([await state(), branches()]).toEqual(["open", ""]);
});

test("a denial, an undo, a discard and seven days each end the card, and keep the change", async () => {
  const { bench, remote, propose, turn, cardId, act, state, branches } = await start();
  const lateYes = async () => {
    await bench.say("ann", `yes ${cardId()}`);
    await bench.drained();
    expect([(await bench.control("status")).openPrompts, branches()]).toEqual([0, ""]);
    return state();
  };
  await propose(EDIT);
  await bench.say("ann", `no ${cardId()}`);
  await bench.sees("bob", "Change 1 was not approved, and is kept.");
  expect(await lateYes()).toBe("open");
  await propose("echo three >> a.txt");
  await act("undo");
  expect(await lateYes()).toBe("open");
  await propose();
  await act("discard");
  expect(await lateYes()).toBe("discarded");
  await turn(EDIT, "bob");
  await propose();
  await bench.pass(7 * DAY - 1000);
  expect(await state()).toBe("proposed");
  await bench.until(() => bench.pass(1000).then(() => state())).toBe("open");
  await bench.sees("bob", "It was not approved within 7 days.");
  expect(await lateYes()).toBe("open");

  // Nobody approved Claude's words, so they stay behind.
  expect(await act("publish")).toContain("Published change 1");
  expect(git(remote, "log", "--format=%B", "-1", branches())).toBe("Update a.txt");
});

test("rules apply under the name publish, even where it is automatic", async () => {
  const { bench, propose, cardId, state } = await start({ publish: "auto" });
  await bench.configure(["permissions"], { rules: [{ tool: "publish", input: "a.txt", deny: true }] });
  expect(await propose(EDIT, CHECK)).toContain("A rule in Switchboard's config forbids it");
  for (const id of ["ann", "cy"]) await bench.control("allow", { source: "c", id, role: "approver", person: id });
  await bench.configure(["permissions"], { rules: [{ tool: "publish", quorum: 2 }] });
  expect(await propose()).toContain("waits for approval");
  await bench.say("ann", `yes ${cardId()}`);
  await bench.drained();
  expect(await state()).toBe("proposed");
  await bench.say("cy", `yes ${cardId()}`);
  await bench.sees("ann", "Published change 1");
});

test('"auto" asks unless the check passed and no file is pointed out, and "off" refuses', async () => {
  const { bench, remote, propose, card, cards, yes, act, branches } = await start({ publish: "auto" });
  expect(await propose(CHECK, EDIT)).toContain("waits for approval");
  expect(await propose("touch Makefile", CHECK)).toContain("waits for approval");
  expect(card()).toMatch(/Look closely.*Makefile/);
  expect(await propose("rm Makefile", CHECK)).toContain("is on its way");
  await bench.sees("ann", "Published change 1");
  expect(cards()).toHaveLength(2);

  await propose("echo three >> a.txt");
  await bench.configure(["projects", "app", "publish"], "off");
  await yes("Publishing has been turned off");
  expect(await act("publish", 2)).toContain('publish is "off"');
  expect(git(remote, "show", `${branches()}:a.txt`)).toBe("one\ntwo");
});

test("/publish makes a card, on which a check that has since been replaced does not count", async () => {
  const { bench, turn, command, card } = await start();
  await turn(EDIT);
  await turn(CHECK);
  await command("/publish");
  await bench.until(card).toMatch(/Update a.txt.*PASSED/s);
  await bench.configure(["projects", "app", "check"], "false");
  await command("/publish");
  await bench.until(card).toContain("NOT SEEN to run on these files: false");
});

test("with no remote, the branch goes to the owner's repository", async () => {
  const { folder, first, propose, yes, branches } = await start(
    {},
    {
      arrange: ({ folder }) => void git(folder, "remote", "remove", "origin"),
    },
  );
  await propose(EDIT);
  await yes("Published change 1");
  expect(git(folder, "show", `${branches(folder)}:a.txt`)).toBe("one\ntwo");
  expect([git(folder, "rev-parse", "HEAD"), git(folder, "status", "--porcelain")]).toEqual([first, ""]);
});

test.each([
  ["refs/heads/main", /^switchboard\//],
  ["refs/tags/v1", /^switchboard\//],
  ["refs/heads/topic", /^topic$/],
])("the fix for a failure on %s goes to a branch like %s", async (ref, expected) => {
  const { bench, model, remote, push, card, yes } = await start();
  const [commit, branch] = [push({ "b.txt": "b\n" }, ref), ref.split("/")[2]];
  // The tag is not on the default branch, so the first call only moves the edit there.
  model.script.push(bash(EDIT), PUBLISH, ...(branch === "v1" ? [PUBLISH] : []), "done");
  await alert(bench, "it failed", { code: { commit, ref: `refs/heads/${branch}` } }, { branch });
  await bench.until(card).toBeDefined();
  await yes("Published change 1");
  const fixed = git(remote, "for-each-ref", "--format=%(refname:short)|%(subject)").split("\n");
  expect(fixed.filter((line) => line.endsWith("|Fix the count")).map((line) => line.split("|")[0])).toEqual([
    expect.stringMatching(expected),
  ]);
});

test("a failure that names only its commit is fixed on the branch that ends there", async () => {
  const { bench, model, remote, push, card, yes } = await start();
  const commit = push({ "b.txt": "b\n" }, "refs/heads/feature");
  model.script.push(bash(EDIT), PUBLISH, "done");
  await alert(bench, "it failed", { code: { commit } });
  await bench.until(card).toContain("To the branch feature of");
  await yes("Published change 1");
  expect(git(remote, "log", "--format=%s %P", "-1", "feature")).toBe(`Fix the count ${commit}`);
});

test("nothing is pushed to a remote whose push address the owner has turned off", async () => {
  const { folder, propose, cards } = await start();
  git(folder, "remote", "set-url", "--push", "origin", "DISABLED");
  expect([await propose(EDIT), cards()]).toEqual([expect.stringContaining("set to push to another place"), []]);
});
