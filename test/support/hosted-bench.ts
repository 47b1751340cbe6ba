import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { startChatBench } from "./chat-bench.ts";
import { createStandIn } from "./stand-in.ts";
import { tempFolder } from "./world.ts";

/** The hub in this process, on a clock that the test moves, with the stand-in for `claude -p`. */
export async function startHostedBench(projects = { app: {} }, { hosting, ...config } = {}) {
  const [claude, root] = [await createStandIn(), tempFolder()];
  const git = (name, ...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@t.test", ...args], {
      cwd: join(root, name),
      encoding: "utf8",
      env: { PATH: process.env.PATH, HOME: root },
    });
  for (const name of Object.keys(projects)) mkdirSync(join(root, name));
  const listed = Object.fromEntries(
    Object.entries(projects).map(([name, settings]) => [name, { path: join(root, name), confine: false, ...settings }]),
  );
  const bench = await startChatBench({ projects: listed, hosting: { command: claude.command, ...hosting }, ...config });
  const status = () => bench.control("status");
  /** A step of the model that waits until the test lets it go. */
  const held = (text) => {
    let release;
    const step = new Promise((resolve) => (release = () => resolve(text)));
    claude.model.script.push(() => step);
    return release;
  };
  const called = (n) => bench.until(() => claude.model.requests.length).toBe(n);
  const asleep = async () => {
    await bench.settle();
    await bench.until(async () => (await status()).projects.every(({ standing }) => standing === "asleep")).toBe(true);
    await bench.settle();
  };
  return { bench, claude, model: claude.model, root, git, status, held, called, asleep };
}

export const alert = (bench, text, more, address) => bench.add(text, { lane: "webhook", ...address }, more);
