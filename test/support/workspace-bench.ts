import { readFileSync } from "node:fs";
import { join } from "node:path";
import { HOUR } from "../../src/base/units.ts";
import { WorkspaceTable } from "../../src/hub/workspaces/workspace-table.ts";
import { withRemote } from "./git.ts";
import { alert, startHostedBench } from "./hosted-bench.ts";
import { bash } from "./hosted-world.ts";

/** A hosted bench whose project "app" is a clone of a remote. `arrange` may give another path for the project. */
export async function startWorkspaceBench({ project, hosting, files, arrange } = {}) {
  const scene = await startHostedBench({ app: { allowedTools: "Bash", ...project } }, { hosting });
  const { bench, model } = scene;
  const folder = join(scene.root, "app");
  const remote = withRemote(folder, { "a.txt": "one\n", ".gitignore": "out/\n.env*\n", ...files });
  await bench.configure(["projects", "app", "path"], arrange?.({ ...scene, ...remote, folder }) ?? folder);

  let turns = 0;
  const lastOutput = () => JSON.parse(model.requests.at(-1)).at(-1).content;
  const script = (command) => {
    model.script.push(bash(command), `answer ${++turns}.`);
    return `answer ${turns}.`;
  };
  const rows = () => new WorkspaceTable(bench.hub.db).select("order by rowid");
  const idle = () =>
    bench.until(async () => (await scene.status()).projects[0].conversations.some(({ busy }) => busy)).toBe(false);
  return {
    ...scene,
    ...remote,
    folder,
    rows,
    idle,
    lastOutput,
    rootOf: (i = 0) => bench.hub.workspaces.filesOf(rows()[i]).root,
    /** Has Claude run a command in a chat. Resolves with its output. */
    async turn(command, person = "ann") {
      const answer = script(command);
      await bench.say(person, "go on");
      await bench.sees(person, answer);
      await idle();
      return lastOutput();
    },
    /** The same for an event that names code. */
    async event(code, command, subject = "CI", address = {}) {
      script(command);
      const id = await alert(bench, "it failed", { code, subject }, address);
      await bench.until(() => bench.state(id)).toBe("done");
      await idle();
      return lastOutput();
    },
    /** Resolves with the hub's answer to a chat command. */
    async command(text, person = "ann") {
      await bench.drained();
      const before = bench.shown(person).length;
      await bench.say(person, text);
      await bench.until(() => bench.shown(person).length).toBeGreaterThan(before);
      return bench.shown(person)[before];
    },
    async sleep() {
      await bench.pass(HOUR);
      await scene.asleep();
    },
    act: (action, id = 1) =>
      bench.control("actOnChange", { id, action }).then(
        ({ text }) => text,
        ({ message }) => message,
      ),
    changed: async () => (await bench.control("listChanges", { limit: 9 })).flatMap(({ files }) => files),
    patch: async (id = 1) => readFileSync(await bench.control("writePatch", { id }), "utf8"),
  };
}
