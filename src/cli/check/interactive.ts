import { createInterface } from "node:readline";
import { setTimeout as delay } from "node:timers/promises";
import { isContainer, jsonOrText, messageOf } from "../../base/index.ts";
import { type Simulator, type SimulatorOptions, simulate } from "../../testing/simulator.ts";
import { print } from "../output.ts";
import { VIOLATIONS } from "./inspect.ts";

const HELP = `You are in Claude's place:
  tools              list the tools
  call NAME {JSON}   call one
  ask COMMAND        raise a permission prompt (nothing is run)
  quit`;

export async function interact(server: SimulatorOptions): Promise<void> {
  const claude = await simulate(server);
  let stderrShown = 0;
  const showNews = (): void => {
    for (const { tag } of claude.events.splice(0)) print(`[Claude would read] ${tag}`);
    for (const { kind, detail } of claude.violations.splice(0))
      print(`[Claude Code would drop this] ${detail}. ${VIOLATIONS[kind][1]}`);
    if (claude.stderr.length > stderrShown) print(`[stderr] ${claude.stderr.slice(stderrShown).trimEnd()}`);
    stderrShown = claude.stderr.length;
  };
  const watching = setInterval(showNews, 50);
  print(`Connected to ${claude.handshake.serverInfo.name}.`, HELP);

  const lines = createInterface({ input: process.stdin });
  void claude.exited.then(() => lines.close());
  for await (const line of lines) {
    if (/^\s*(?:quit|exit)\s*$/i.test(line)) break;
    await perform(claude, line).catch((error: unknown) => print(messageOf(error)));
    // So that what a piped line caused is shown.
    await delay(300);
  }
  clearInterval(watching);
  showNews();
  print(`The server ended (${await claude.close()}).`);
}

async function perform(claude: Simulator, line: string): Promise<void> {
  const [, command, rest = ""] = /^\s*(\S*)\s*(.*)$/.exec(line) ?? [];
  if (command === "tools") {
    for (const { name, description, inputSchema } of await claude.listTools())
      print(`${name}: ${description}`, `  ${JSON.stringify(inputSchema?.properties)}`);
  } else if (command === "call") {
    const [, name = "", json = ""] = /^(\S*)\s*(.*)$/.exec(rest) ?? [];
    const input = jsonOrText(json || "{}");
    if (!isContainer(input)) throw new Error('The arguments must be a JSON object, as in: call reply {"text": "hi"}');
    const { text, isError } = await claude.callTool(name, input);
    print(`[${isError ? "error" : "result"}] ${text}`);
  } else if (command === "ask") {
    const { requestId, verdict } = claude.requestPermission({ preview: JSON.stringify({ command: rest || "ls" }) });
    print(`[prompt] ${requestId} is open`);
    void verdict.then((behavior) => print(`[verdict] ${behavior} ${requestId}`));
  } else if (command) {
    print(HELP);
  }
}
