import { setTimeout as delay } from "node:timers/promises";
import { count, isContainer, messageOf } from "../../base/index.ts";
import { ALWAYS_LOAD, CHANNEL_CAPABILITY, MAX_INSTRUCTIONS, RELAY_CAPABILITY } from "../../protocol/wire.ts";
import type { Handshake, ListedTool } from "../../testing/messages.ts";
import { ServerEnded } from "../../testing/server-process.ts";
import { type Simulator, type SimulatorOptions, simulate, type Violation } from "../../testing/simulator.ts";
import { type Finding, fail, ok, warn } from "../doctor/finding.ts";

const EXIT_MS = 2000;

const STAY_UP = "Keep running, whatever fails. Claude Code does not restart a server.";
const START_AGAIN = "It must be able to start again: see that nothing of the last run holds its port.";
const DECLARE_CHANNEL = `Set capabilities.experimental["${CHANNEL_CAPABILITY}"] to {}.`;
const OPT_OUT = "To opt out, leave the key out. Clients before 2.1.234 read false as opting in.";
const ECHO_REVISION = "Answer with the revision that the client asks for.";
const CUT = `Claude Code cuts at ${MAX_INSTRUCTIONS}.`;
const OBJECT_SCHEMA = 'Use { "type": "object", "properties": {...}, "required": [...] }.';

export const VIOLATIONS: Record<Violation["kind"], [check: string, fix: string]> = {
  discover: [
    "server/discover",
    "Answer it at once with error -32601. With the MCP SDK, use connect(new StdioServerTransport()), not serveStdio().",
  ],
  stdout: ["stdout", "Write only JSON-RPC to stdout, and log to stderr."],
  "early-event": ["early events", "Hold events until about half a second after notifications/initialized."],
  "bad-event": ["events", "Send params { content: string, meta?: { key: string } }."],
  "meta-key": ["meta keys", 'Use letters, digits and _, with no digit first, and not "source".'],
  "meta-value": ["meta values", "Make every value a string. Anything else drops the event, or the connection."],
  verdict: ["verdicts", 'Send "allow" or "deny" only for an open request, and only when an approver says so.'],
};

/** Starts the server once to watch it, and once more for each way of ending it. */
export async function inspect(server: SimulatorOptions, watchMs: number): Promise<Finding[]> {
  let claude: Simulator;
  try {
    claude = await simulate(server);
  } catch (error) {
    return [fail("handshake", messageOf(error), handshakeRemedy(error, server.command))];
  }
  const { handshake } = claude;
  const findings = [checkCapabilities(handshake), checkInstructions(handshake), ...(await checkTools(claude))];
  const { requestId } = claude.requestPermission({
    preview: '{"command":"echo switchboard check: do not answer this"}',
  });
  const endedEarly = await Promise.race([claude.exited, delay(watchMs, undefined, { ref: false })]);

  const automatic = claude.verdicts.some((verdict) => verdict.requestId === requestId);
  const violations = automatic
    ? [...claude.violations, { kind: "verdict", detail: "It answered a prompt that no person had answered" }]
    : claude.violations;
  for (const [kind, [check, fix]] of Object.entries(VIOLATIONS)) {
    const found = violations.find((violation) => violation.kind === kind);
    const isAboutEvents = /event|meta/.test(kind);
    const scope = isAboutEvents ? ` in ${count(claude.events.length, "event")}` : "";
    findings.push(found ? fail(check, found.detail, fix) : ok(check, `no fault${scope}`));
  }
  if (endedEarly !== undefined) {
    await claude.close();
    const detail = `It ended by itself (${endedEarly}). ${claude.stderr.trim().slice(-300)}`;
    return [...findings, fail("stays up", detail, STAY_UP)];
  }

  findings.push(await checkExit(claude, "stdin"));
  for (const signal of ["SIGINT", "SIGHUP", "SIGTERM"] as const) {
    const restartFailed = (error: unknown): Finding => fail(`exit on ${signal}`, messageOf(error), START_AGAIN);
    findings.push(await simulate(server).then((again) => checkExit(again, signal), restartFailed));
  }
  return findings;
}

function handshakeRemedy(error: unknown, command: string): string {
  if (!(error instanceof ServerEnded))
    return "The command must speak MCP on stdio, one JSON message a line, and answer initialize.";
  if (error.hadStarted) return "It ended as it started. Run it by itself, and mend what it reports.";
  return `"${command}" could not be run. Check its spelling, and your PATH.`;
}

function checkCapabilities({ capabilities: { experimental = {}, tools }, protocolVersion = "" }: Handshake): Finding {
  const check = "capabilities";
  const hasRelay = RELAY_CAPABILITY in experimental;
  if (!isContainer(experimental[CHANNEL_CAPABILITY]))
    return fail(check, "It is not declared as a channel", DECLARE_CHANNEL);
  if (hasRelay && !isContainer(experimental[RELAY_CAPABILITY]))
    return fail(check, `${RELAY_CAPABILITY} is not {}`, OPT_OUT);
  if (protocolVersion >= "2026-07-28")
    return fail(check, `It chose revision ${protocolVersion}, which has no channels`, ECHO_REVISION);
  return ok(check, `${tools ? "two-way" : "one-way"}${hasRelay ? ", with permission relay" : ""}`);
}

function checkInstructions({ instructions = "" }: Handshake): Finding {
  const { length } = instructions;
  if (length > MAX_INSTRUCTIONS) return fail("instructions", `${length} characters`, `Shorten them: ${CUT}`);
  return length > 0
    ? ok("instructions", `${length} characters`)
    : warn("instructions", "There are none", "Tell Claude what arrives, and how to answer.");
}

async function checkTools(claude: Simulator): Promise<Finding[]> {
  const declared = Boolean(claude.handshake.capabilities.tools);
  const tools = await Promise.race([claude.listTools().catch(messageOf), ...(declared ? [] : [delay(300, "")])]);
  if (typeof tools === "string")
    return declared ? [fail("tools", tools, "Answer tools/list, or leave out capabilities.tools.")] : [];
  if (!declared && tools.length > 0)
    return [fail("tools", "It has tools that Claude Code will not ask for", "Set capabilities.tools to {}.")];
  return tools.map((tool) => checkTool(tool, tools));
}

function checkTool({ name, description = "", inputSchema, _meta }: ListedTool, all: ListedTool[]): Finding {
  const check = `tool ${name}`;
  const { type, properties = {}, required = [] } = inputSchema ?? {};
  if (!/^[\w-]{1,64}$/.test(name) || all.filter((tool) => tool.name === name).length > 1)
    return fail(check, "The name is not usable", "Give each tool its own name, of letters, digits, _ and -.");
  if (type !== "object" || !isContainer(properties) || !Array.isArray(required))
    return fail(check, "Its inputSchema is not an object's", OBJECT_SCHEMA);
  const undefinedKey = required.find((key) => !(key in properties));
  if (undefinedKey)
    return fail(check, `It requires ${undefinedKey}, which it does not describe`, "Add it to properties.");
  if (description.length > MAX_INSTRUCTIONS)
    return fail(check, `Its description has ${description.length} characters`, `Shorten it: ${CUT}`);
  return _meta?.[ALWAYS_LOAD] === true
    ? ok(check, "well formed")
    : warn(check, "It is hidden behind tool search", `Set _meta["${ALWAYS_LOAD}"] to true.`);
}

async function checkExit(claude: Simulator, how: "stdin" | "SIGINT" | "SIGHUP" | "SIGTERM"): Promise<Finding> {
  const check = `exit on ${how === "stdin" ? "stdin close" : how}`;
  const fix = "Exit then, closing any port or poller. Otherwise it lives on as an orphan.";
  return (await claude.close(how, EXIT_MS)) === "SIGKILL"
    ? fail(check, "It was still running after 2 s", fix)
    : ok(check, "it exits");
}
