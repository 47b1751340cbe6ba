import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { startModel } from "./model.ts";
import { createWorld, tempFolder } from "./world.ts";

/** The stand-in for `claude -p`, with a scripted model. `set` changes the faults that it plays. */
export async function createStandIn() {
  const [state, model] = [join(tempFolder(), "claude"), await startModel()];
  const set = (settings) => {
    writeFileSync(join(state, "settings.next"), JSON.stringify({ model: model.url, ...settings }));
    renameSync(join(state, "settings.next"), join(state, "settings.json"));
  };
  const read = (log) =>
    existsSync(join(state, log)) ? readFileSync(join(state, log), "utf8").split("\n").slice(0, -1).map(JSON.parse) : [];
  mkdirSync(state);
  set({});
  return {
    model,
    state,
    set,
    command: [process.execPath, resolve("test/support/claude-stand-in/main.mjs"), state],
    /** The pid and arguments of each process so far. `rival` is another that was still on its conversation. */
    starts: () => read("starts"),
    /** Each shell command that was run, and its conversation. */
    commands: () => read("commands"),
  };
}

/** As `createClaudeWorld`, with the stand-in in the real client's place. */
export async function createStandInWorld(config, secrets) {
  const standIn = await createStandIn();
  return { ...standIn, world: await createWorld({ ...config, hosting: { command: standIn.command } }, secrets) };
}
