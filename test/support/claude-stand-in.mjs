// A small stand-in for `claude -p` in its stream-json mode. test/support/hosted-contract.ts holds it and the real client
// to the same cases. Its first argument is a folder for its conversations, whose settings.json names the model's address
// and any fault to play.
import { execSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";

const [state, ...args] = process.argv.slice(2);
const settings = () => JSON.parse(readFileSync(join(state, "settings.json"), "utf8"));
const { version = "2.1.358", signedOut, policy, subscriptionType, model } = settings();
const flag = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
const write = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);
const record = (log, entry) => appendFileSync(join(state, log), `${JSON.stringify(entry)}\n`);
const COST_OF_A_CALL = 0.006;
const ERRORS = { 404: "model_not_found", 429: "rate_limit", 500: "server_error", 529: "server_error" };

if (args[0] === "--version") process.exit(console.log(`${version} (Claude Code)`));
if (args[0] === "auth") process.exit(write({ loggedIn: !signedOut }) && Number(Boolean(signedOut)));
const id = flag("--resume") ?? flag("--session-id");
const path = join(state, `${id}.json`);
const conversation = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : { messages: [], cost: 0 };
record("starts", { pid: process.pid, args, rival: isOnConversation(conversation.pid) ? conversation.pid : undefined });
if (settings().crash) process.exit(console.error("out of memory") ?? 134);

if (flag("--resume") && !existsSync(path)) {
  write({ type: "result", is_error: true, startup_failure_reason: "resume_target_not_found" });
  process.exit(1);
}
if (flag("--worktree")) {
  const [name, folder] = [flag("--worktree"), join(".claude", "worktrees", flag("--worktree"))];
  if (!existsSync(folder)) execSync(`git worktree add -q --lock -B worktree-${name} ${folder}`);
  process.chdir(folder);
}
let { cost } = conversation;
const budget = cost + Number(flag("--max-budget-usd") ?? Infinity);
const allowed = JSON.parse(flag("--settings") ?? "{}").permissions?.allow ?? [];
const [waiting, asked] = [[], new Map()];
let [turn, isClosed, hookedTools] = [undefined, false, []];

/** Only Linux can tell. */
function isOnConversation(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(id);
  } catch {
    return false;
  }
}

/** Only now is its spending stored. With the fault `lingerMs`, a process that has had work is slow to exit. */
function exit(code) {
  if (conversation.pid !== process.pid) process.exit(code);
  conversation.cost = cost;
  store();
  const { lingerMs } = settings();
  if (!lingerMs) process.exit(code);
  setTimeout(() => process.exit(code), lingerMs);
}

function remember(role, content) {
  conversation.messages.push({ role, content });
  conversation.pid = process.pid;
  store();
}

function store() {
  writeFileSync(`${path}.next`, JSON.stringify(conversation));
  renameSync(`${path}.next`, path);
}

function ask(request) {
  const request_id = randomUUID();
  write({ type: "control_request", request_id, request });
  return isClosed ? undefined : new Promise((resolve) => asked.set(request_id, resolve));
}

/** Without `client_composed`, the real client attaches whatever file the text names. */
function takeWaiting(covered) {
  for (const { uuid, client_composed, message } of waiting.splice(0)) {
    const attached = client_composed
      ? []
      : [...message.content.matchAll(/@(\/\S+)/g)].map(([, file]) => readFileSync(file, "utf8"));
    remember("user", [message.content, ...attached].join("\n"));
    covered.push(uuid);
    write({ type: "command_lifecycle", command_uuid: uuid, state: "started" });
    write({ type: "user", uuid, isReplay: true, message });
  }
}

async function callModel(turnStart, signal) {
  const { messages } = conversation;
  const body = JSON.stringify({ stream: true, tools: [{ name: "Bash" }], messages, turnStart });
  // Loading `fetch` would cost more than all the rest of this process.
  const [response] = await once(httpRequest(`${model}/v1/messages`, { method: "POST", signal }).end(body), "response");
  const text = Buffer.concat(await response.toArray()).toString();
  if (response.statusCode !== 200) return { error: ERRORS[response.statusCode] ?? "invalid_request" };
  const events = [...text.matchAll(/^data: (.*)/gm)].map(([, json]) => JSON.parse(json));
  const { content_block: block } = events.find(({ type }) => type === "content_block_start");
  const { delta } = events.find(({ type }) => type === "content_block_delta");
  cost += COST_OF_A_CALL;
  return { ...block, text: delta.text, input: delta.partial_json && JSON.parse(delta.partial_json) };
}

async function useTool({ name, input }) {
  const hookInput = { tool_name: name, tool_input: input, cwd: process.cwd() };
  const hooked = hookedTools.includes(name) ? await ask({ subtype: "hook_callback", input: hookInput }) : undefined;
  const { permissionDecision, permissionDecisionReason } = hooked?.hookSpecificOutput ?? {};
  if (permissionDecision === "deny") return permissionDecisionReason;
  const isAllowed = permissionDecision
    ? permissionDecision === "allow"
    : allowed.some((rule) => name.startsWith(`${rule}__`) || rule === `${name}(${input.command})`);
  const description = settings().namesConversation ? `In conversation ${id}` : undefined;
  const decision = isAllowed
    ? { behavior: "allow", updatedInput: input }
    : await ask({ subtype: "can_use_tool", tool_name: name, input, description });
  if (decision?.behavior !== "allow") return decision?.message ?? "The permission stream closed.";
  if (name === "Bash") {
    const { command } = decision.updatedInput;
    record("commands", { conversation: id, command });
    return execSync(command, { encoding: "utf8" });
  }
  if (name === "Read") return readFileSync(input.file_path, "utf8");
  if (!name.startsWith("mcp__"))
    return `The user has approved and answered: ${JSON.stringify(decision.updatedInput.answers)}`;
  const message = { id: 1, method: "tools/call", params: { name: name.split("__")[2], arguments: input } };
  return (await ask({ subtype: "mcp_message", message }))?.mcp_response.result.content[0].text;
}

async function work(covered, signal) {
  if (!waiting[0].client_composed && waiting[0].message.content === "/compact") {
    covered.push(waiting.shift().uuid);
    conversation.messages = [];
    return { result: "" };
  }
  const turnStart = conversation.messages.length;
  for (;;) {
    takeWaiting(covered);
    if (settings().line) process.stdout.write(`${"x".repeat(settings().line)}\n`);
    const step = signedOut ? { error: "authentication_failed" } : await callModel(turnStart, signal);
    write({ type: "assistant", error: step.error, message: { content: [step] } });
    if (step.error) return { is_error: true, result: `API Error: ${step.error}` };
    remember("assistant", step);
    if (step.type === "text") return { result: step.text };
    if (cost >= budget) return { is_error: true, subtype: "error_max_budget_usd" };
    const output = await useTool(step);
    signal.throwIfAborted();
    remember("user", output);
  }
}

async function runTurns() {
  while (!turn && waiting.length > 0) {
    turn = new AbortController();
    const covered = [];
    write({ type: "system", subtype: "init" });
    const end = await work(covered, turn.signal).catch(() => ({ is_error: true, terminal_reason: "aborted_tools" }));
    write({ type: "result", is_error: false, user_message_uuids: covered.slice(-64), total_cost_usd: cost, ...end });
    turn = undefined;
  }
  if (isClosed && !turn) exit(0);
}

const CONTROLS = {
  initialize({ hooks }) {
    hookedTools = hooks.PreToolUse[0].matcher.split("|");
    return { claude_code_version: version, account: { subscriptionType } };
  },
  get_settings: () => ({
    effective: { permissions: { allow: allowed } },
    sources: policy ? [{ source: "policySettings", settings: policy }] : [],
  }),
  get_session_cost: () => ({ text: `Estimated cost:        $${cost.toFixed(4)}` }),
  interrupt({ cancel_queued }) {
    if (cancel_queued) waiting.length = 0;
    turn?.abort();
    for (const [request_id, resolve] of asked) resolve(void write({ type: "control_cancel_request", request_id }));
    asked.clear();
  },
};

process.on("SIGTERM", () => exit(143));
// Nobody reads it once the hub has been killed.
process.stdout.on("error", () => {});
createInterface({ input: process.stdin })
  .on("line", (line) => {
    const { type, request_id, request, response, ...message } = JSON.parse(line);
    if (type === "user") waiting.push(message) && runTurns();
    if (type === "control_request")
      write({ type: "control_response", response: { request_id, response: CONTROLS[request.subtype](request) } });
    if (type !== "control_response") return;
    asked.get(response.request_id)?.(response.response);
    asked.delete(response.request_id);
  })
  .on("close", () => {
    isClosed = true;
    for (const resolve of asked.values()) resolve();
    runTurns();
  });
