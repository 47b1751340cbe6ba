import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { findHome, type Home } from "../config/home.ts";
import { CLI_PATH } from "../link/connect.ts";
import { type Simulator, simulate } from "../testing/simulator.ts";
import { withHub } from "./client.ts";
import { makeLinks, openInBrowser } from "./console.ts";
import { curlLines } from "./curl.ts";
import { HELP, Parts } from "./demo/parts.ts";
import { Sender } from "./demo/sender.ts";
import { prepareStory, tellStory } from "./demo/story.ts";
import { print } from "./output.ts";
import { stopHub } from "./stop.ts";

/** Long enough for what a line caused to be shown before the next line is read from a pipe. */
const SETTLE_MS = 400;

/** Tells a story on a hub of its own, and then lets the user try that hub. */
export async function demo(): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "switchboard-demo-"));
  // Workspaces go there, and nothing is to be left in the user's own.
  process.env.XDG_CACHE_HOME = join(root, "cache");
  const home = findHome(root);
  const lines = createInterface({ input: process.stdin, output: process.stdout, prompt: "> " });
  const typed = lines[Symbol.asyncIterator]();
  const ending = new AbortController();
  const end = (): void => ending.abort();
  ending.signal.addEventListener("abort", () => lines.close());
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, end);
  // A pipe closes as soon as its lines are read, which may be long before they are performed.
  if (process.stdin.isTTY) lines.on("close", end);
  let standIn: Simulator | undefined;
  try {
    const commit = await prepareStory(home);
    const { token } = await withHub((hub) => hub.call("addSender", { name: "you", role: "approver" }), home);
    const { url = "" } = (await withHub((hub) => hub.call("status", {}), home)).http;
    const sender = new Sender(url, token, ending.signal);
    print("This is a real hub, with stand-ins for Claude Code. It needs no account, and nothing is kept.", "");
    await tellStory(home, commit, sender, ending.signal);

    const args = [CLI_PATH, "mcp", "--name", "stand-in", "--listen", "always"];
    standIn = await simulate({ command: process.execPath, args, env: { SWITCHBOARD_HOME: home.root } });
    await awaitSession(home, standIn, ending.signal);
    const parts = new Parts(standIn, sender);
    const page = await makeLinks(home);
    print("Now try it yourself, with a stand-in session that is not Claude.", HELP, "");
    print("Or be the sender from another terminal:", ...curlLines(url, token), "");
    print("Or in a browser:", `  ${page.url}`, "");
    openInBrowser(page.url);
    parts.start();

    if (process.stdin.isTTY) lines.prompt();
    for await (const line of typed) {
      if (/^\s*(?:quit|exit)\s*$/i.test(line)) break;
      await parts.perform(line);
      await delay(SETTLE_MS, undefined, { signal: ending.signal });
      if (process.stdin.isTTY) lines.prompt();
    }
  } catch (error) {
    if (!ending.signal.aborted) throw error;
  } finally {
    end();
    await standIn?.close();
    await stopHub(home);
    rmSync(home.root, { recursive: true, force: true });
  }
  process.exit(0);
}

/** A message that came before the session could take it would go to the story's project instead. */
function awaitSession(home: Home, { pid }: Simulator, signal: AbortSignal): Promise<void> {
  return withHub(async (hub) => {
    while (!(await hub.call("status", {})).sessions.some((session) => session.pid === pid && session.listening))
      await delay(50, undefined, { signal });
  }, home);
}
