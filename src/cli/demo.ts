import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import { writeText } from "../base/files.ts";
import { findHome } from "../config/home.ts";
import { CLI_PATH } from "../link/connect.ts";
import { parseVerdict } from "../protocol/permission.ts";
import { type Simulator, simulate } from "../testing/simulator.ts";
import { withHub } from "./client.ts";
import { makeLinks, openInBrowser } from "./console.ts";
import { curlLines } from "./curl.ts";
import { print } from "./output.ts";
import { stopHub } from "./stop.ts";

const HELP = `You play both parts:
  send TEXT      as the sender: post a message
  yes ID, no ID  as the sender: answer a prompt
  reply TEXT     as Claude: answer the latest message
  ask COMMAND    as Claude: ask for permission to run a command (nothing is run)
  quit`;

/** Long enough for what a line caused to be shown before the next line is read from a pipe. */
const SETTLE_MS = 400;

export async function demo(): Promise<void> {
  const home = findHome(mkdtempSync(join(tmpdir(), "switchboard-demo-")));
  const lines = createInterface({ input: process.stdin, output: process.stdout, prompt: "> " });
  const typed = lines[Symbol.asyncIterator]();
  const ending = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => lines.close());
  let standIn: Simulator | undefined;
  try {
    writeText(home.config, '{ "http": { "port": 0 } }');
    const { token, url = "" } = await withHub(
      async (hub) => ({
        ...(await hub.call("addSender", { name: "you", role: "approver" })),
        ...(await hub.call("status", {})).http,
      }),
      home,
    );
    const args = [CLI_PATH, "mcp", "--name", "stand-in", "--listen", "always"];
    standIn = await simulate({ command: process.execPath, args, env: { SWITCHBOARD_HOME: home.root } });
    const parts = new Parts(standIn, url, token, ending.signal);
    print(
      "A real hub, and a stand-in session that is not Claude. Nothing here is kept.",
      "",
      HELP,
      "",
      "Or be the sender from another terminal:",
      ...curlLines(url, token),
      "",
    );
    const page = await makeLinks(home);
    print("Or in a browser:", `  ${page.url}`, "");
    openInBrowser(page.url);
    await parts.start();

    if (process.stdin.isTTY) lines.prompt();
    for await (const line of typed) {
      if (/^\s*(?:quit|exit)\s*$/i.test(line)) break;
      await parts.perform(line);
      await delay(SETTLE_MS);
      if (process.stdin.isTTY) lines.prompt();
    }
  } finally {
    ending.abort();
    lines.close();
    await standIn?.close();
    await stopHub(home);
    rmSync(home.root, { recursive: true, force: true });
  }
  process.exit(0);
}

/** The sender and the stand-in for Claude. */
class Parts {
  constructor(
    private readonly claude: Simulator,
    private readonly url: string,
    private readonly token: string,
    private readonly signal: AbortSignal,
  ) {}

  async start(): Promise<void> {
    // Both end by failing, when the demo does.
    this.#showEvents().catch(() => {});
    this.#showStream().catch(() => {});
    await delay(2 * SETTLE_MS);
  }

  async perform(line: string): Promise<void> {
    const [, word = "", text = ""] = /^\s*(\S*)\s*(.*)$/.exec(parseVerdict(line) ? `send ${line}` : line) ?? [];
    const command = word.toLowerCase();
    if (command === "send" && text) {
      const response = await fetch(this.url, { method: "POST", body: text, headers: { "x-sender": this.token } });
      print(`[the hub answers the sender] ${(await response.text()).trim()}`);
    } else if (command === "reply" && text) {
      const chat = this.claude.events.findLast(({ meta }) => meta.chat_id)?.meta.chat_id ?? "http:you";
      print(`[the reply tool returns] ${(await this.claude.callTool("reply", { chat_id: chat, text })).text}`);
    } else if (command === "ask") {
      const { requestId, verdict } = this.claude.requestPermission({
        preview: JSON.stringify({ command: text || "ls" }),
      });
      void verdict.then((behavior) => print(`[the stand-in session gets the verdict] ${behavior} ${requestId}`));
    } else if (command) {
      print(`That is not one of the demo's commands. ${HELP}`);
    }
  }

  async #showEvents(): Promise<void> {
    for (;;) print(`[Claude would read] ${(await this.claude.nextEvent(2 ** 31 - 1)).tag}`);
  }

  async #showStream(): Promise<void> {
    const { body } = await fetch(`${this.url}/events?format=json`, {
      headers: { "x-sender": this.token },
      signal: this.signal,
    });
    if (!body) return;
    for await (const line of createInterface({ input: Readable.fromWeb(body).on("error", () => {}) })) {
      if (line.startsWith("data: ")) print(`[the sender reads] ${JSON.parse(line.slice(6)).text}`);
    }
  }
}
