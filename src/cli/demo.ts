import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { findHome } from "../config/home.ts";
import { CLI_PATH } from "../link/connect.ts";
import { parseVerdict } from "../protocol/permission.ts";
import { type Simulator, simulate } from "../testing/simulator.ts";
import { callHub, stopHub } from "./client.ts";
import { makeLinks, openInBrowser } from "./console.ts";
import { Sender } from "./demo/sender.ts";
import { prepareStory, tellStory } from "./demo/story.ts";
import { curlLines, print } from "./output.ts";

/** Long enough for what a line caused to be shown before the next line is read from a pipe. */
const SETTLE_MS = 400;

const HELP = `You play both parts:
  send TEXT      as the sender: post a message
  yes ID, no ID  as the sender: answer a prompt
  reply TEXT     as Claude: answer the latest message
  ask COMMAND    as Claude: ask for permission to run a command (nothing is run)
  quit`;

/** Tells a story on a hub of its own, and then lets the user try that hub. */
export async function demo(): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "switchboard-demo-"));
  const usersEnv = { ...process.env };
  // Workspaces go in the cache, and nothing is to be left in the user's own.
  Object.assign(process.env, { SWITCHBOARD_HOME: root, XDG_CACHE_HOME: join(root, "cache") });
  const home = findHome();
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
    const { token } = await callHub("addSender", { name: "you", role: "approver" });
    const { url = "" } = (await callHub("status", {})).http;
    const sender = new Sender(url, token, ending.signal);
    print("This is a real hub, with stand-ins for Claude Code. It needs no account, and nothing is kept.", "");
    await tellStory(home, commit, sender, ending.signal);

    const args = [CLI_PATH, "mcp", "--name", "stand-in", "--listen", "always"];
    standIn = await simulate({ command: process.execPath, args, env: { SWITCHBOARD_HOME: home.root } });
    await awaitSession(standIn, ending.signal);
    const page = await makeLinks();
    print("Now try it yourself, with a stand-in session that is not Claude.", HELP, "");
    print("Or be the sender from another terminal:", curlLines(url, token), "");
    print("Or in a browser:", `  ${page.url}`, "");
    openInBrowser(page.url, usersEnv);
    // Both end by failing, when the demo does.
    showEvents(standIn).catch(() => {});
    showMessages(sender).catch(() => {});

    if (process.stdin.isTTY) lines.prompt();
    for await (const line of typed) {
      if (/^\s*(?:quit|exit)\s*$/i.test(line)) break;
      await perform(line, standIn, sender);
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
async function awaitSession({ pid }: Simulator, signal: AbortSignal): Promise<void> {
  while (!(await callHub("status", {})).sessions.some((session) => session.pid === pid && session.listening))
    await delay(50, undefined, { signal });
}

async function showEvents(claude: Simulator): Promise<void> {
  for (;;) print(`[Claude would read] ${(await claude.nextEvent(2 ** 31 - 1)).tag}`);
}

async function showMessages(sender: Sender): Promise<void> {
  for await (const { text } of sender.messages) print(`[the sender reads] ${text}`);
}

/** Does what the user typed, as the sender or as Claude in a terminal session. */
async function perform(line: string, claude: Simulator, sender: Sender): Promise<void> {
  const [, word = "", text = ""] = /^\s*(\S*)\s*(.*)$/.exec(parseVerdict(line) ? `send ${line}` : line) ?? [];
  const command = word.toLowerCase();
  if (command === "send" && text) {
    print(`[the hub answers the sender] ${await sender.post(text)}`);
  } else if (command === "reply" && text) {
    const chat = claude.events.findLast(({ meta }) => meta.chat_id)?.meta.chat_id ?? "http:you";
    print(`[the reply tool returns] ${(await claude.callTool("reply", { chat_id: chat, text })).text}`);
  } else if (command === "ask") {
    const { requestId, verdict } = claude.requestPermission({ preview: JSON.stringify({ command: text || "ls" }) });
    void verdict.then((behavior) => print(`[the stand-in session gets the verdict] ${behavior} ${requestId}`));
  } else if (command) {
    print(`That is not one of the demo's commands. ${HELP}`);
  }
}
