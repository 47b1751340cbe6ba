import { writeFileSync } from "node:fs";
import { git } from "../../support/git.ts";
import { bash, ourTool } from "../../support/hosted-world.ts";
import { startWorkspaceBench } from "../../support/workspace-bench.ts";
import { startFakeForge, TOKEN } from "./fake-forge.ts";

export const [EDIT, CHECK] = ["echo two >> a.txt", "grep -q two a.txt"];
export const PUBLISH = ourTool("publish", { title: "Fix the count", body: "It was short." });

/** A project whose remote is a folder, so that there is no forge and no token. */
export async function start(project, more) {
  const scene = await startWorkspaceBench({ project: { check: CHECK, ...project }, ...more });
  const { bench, model } = scene;
  let turns = 0;
  const cards = () => bench.shown("ann").filter((text) => text.includes('Reply "yes'));
  const cardId = () => /\(id (\w+)\)/.exec(cards().at(-1))[1];
  return {
    ...scene,
    /** Has Claude run the commands and publish. Resolves with what the tool said. */
    async propose(...commands) {
      model.script.push(...commands.map(bash), PUBLISH, `proposed ${++turns}.`);
      await bench.say("bob", "fix it");
      await bench.sees("bob", `proposed ${turns}.`);
      await scene.idle();
      await bench.drained();
      return JSON.stringify(scene.lastOutput());
    },
    cards,
    cardId,
    card: () => cards().at(-1),
    async yes(expected) {
      await bench.say("ann", `yes ${cardId()}`);
      await bench.sees("ann", expected);
    },
    /** Moves the clock until the approver is told `text`. */
    later: (text) => bench.until(() => bench.pass(10_000).then(() => bench.shown("ann").join("\n"))).toContain(text),
    state: async (id = 1) => (await bench.control("listChanges", { limit: 9 })).find((each) => each.id === id).state,
    branches: (at = scene.remote) => git(at, "for-each-ref", "--format=%(refname:short)", "refs/heads/switchboard"),
  };
}

export async function startWithForge(project) {
  const scene = await start(project);
  const forge = await startFakeForge(scene.remote);
  git(scene.folder, "remote", "set-url", "origin", forge.url);
  writeFileSync(scene.bench.home.secrets, `S=the-webhook-secret\nT=${TOKEN}\n`);
  await scene.bench.configure(["sources", "forge"], forge.source);
  return { ...scene, forge };
}
