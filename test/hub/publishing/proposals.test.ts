import { expect, test } from "vitest";
import { git } from "../../support/git.ts";
import { bash, ourTool } from "../../support/hosted-world.ts";
import { startWorkspaceBench } from "../../support/workspace-bench.ts";

async function start(project) {
  const scene = await startWorkspaceBench({ project: { check: "grep -q two a.txt", ...project } });
  const { bench, model } = scene;
  let turns = 0;
  return {
    ...scene,
    /** Has Claude run the commands and publish. Resolves with what the tool said. */
    async propose(...commands) {
      model.script.push(...commands.map(bash), ourTool("publish", { title: "Fix the count" }), `proposed ${++turns}.`);
      await bench.say("ann", "fix it");
      await bench.sees("ann", `proposed ${turns}.`);
      await scene.idle();
      return JSON.stringify(scene.lastOutput());
    },
    card: () => bench.shown("ann").findLast((text) => text.includes('Reply "yes')),
    branches: () => git(scene.remote, "for-each-ref", "--format=%(refname:short)", "refs/heads/switchboard"),
  };
}
const idIn = (card) => /\(id (\w+)\)/.exec(card)[1];

test("a yes pushes what the card showed as one commit, and a later edit goes on top", async () => {
  const { bench, remote, first, propose, card, branches } = await start();
  await propose("echo two >> a.txt", "grep -q two a.txt");
  expect(card()).toMatch(/Fix the count.*new branch switchboard\/fix-the-count.*PASSED.*\+two/s);
  expect(branches()).toBe("");
  await bench.say("ann", `yes ${idIn(card())}`);
  await bench.sees("ann", "Published change 1");
  expect(git(remote, "log", "--format=%s %P", "-1", branches())).toBe(`Fix the count ${first}`);

  await propose("grep -q two a.txt", "echo three >> a.txt");
  expect(card()).toMatch(/NOT SEEN.* two\n\+three/s);
  await bench.say("ann", `yes ${idIn(card())}`);
  await bench.sees("ann", "Published change 2");
  expect(git(remote, "show", `${branches()}:a.txt`)).toBe("one\ntwo\nthree");
});
