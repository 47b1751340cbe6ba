import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { callModel, reportFailure, reportLimit } from "./model-call.mjs";
import { conversation, flag, remember, settings, spending } from "./state.mjs";
import { notifications } from "./tasks.mjs";
import { useTool } from "./tools.mjs";
import { dropRequests, recorded, replay, write } from "./wire.mjs";

const waiting = [];
let turn;

export const isWorking = () => turn !== undefined;
const report = (state, { uuid }) => replay("text", state, { command_uuid: uuid });
const uuidsOf = (messages) => (messages.length > 0 ? messages.slice(-64).map(({ uuid }) => uuid) : undefined);
const echo = ({ uuid, message }) => replay("text", "user", { uuid, message });

export function enqueue(message) {
  waiting.push(message);
  report("queued", message);
}

export function interrupt({ cancel_queued }) {
  turn?.abort();
  dropRequests();
  const cancelled = cancel_queued ? waiting.splice(0).map(({ uuid }) => uuid) : [];
  for (const command_uuid of cancelled) replay("interrupt", "cancelled", { command_uuid });
  return { still_queued: waiting.map(({ uuid }) => uuid), cancelled };
}

export async function runTurns() {
  while (!turn && waiting.length + notifications.length > 0) {
    turn = new AbortController();
    await runTurn(turn.signal);
    turn = undefined;
  }
}

/** A turn that no message opens is one that Claude starts by itself, about a background task. */
async function runTurn(signal) {
  const isCompacting = !waiting[0]?.client_composed && waiting[0]?.message.content === "/compact";
  const [opening, joined, denials] = [waiting.splice(0, isCompacting ? 1 : Infinity), [], []];
  for (const message of opening) report("started", message);
  replay("text", "init", {
    cwd: process.cwd(),
    permissionMode: flag("--permission-mode"),
    claude_code_version: version(),
    user_message_uuids: uuidsOf(opening),
  });
  if (isCompacting) conversation.messages = [];
  const { transcript, ...end } = isCompacting
    ? { transcript: "text", result: "" }
    : await work({ opening, joined, denials }, signal).catch((error) => ({
        transcript: "interrupt",
        ...(!signal.aborted && { errors: [String(error)] }),
      }));

  const [frame] = recorded(transcript, "result");
  const [last] = recorded(transcript, "command_lifecycle").slice(-1);
  for (const { uuid } of joined) write(last, { command_uuid: uuid });
  write(frame, {
    user_message_uuids: uuidsOf([...opening, ...joined]),
    origin: opening.length > 0 ? undefined : recorded("background-command", "result")[1].origin,
    total_cost_usd: spending.usd,
    permission_denials: denials,
    ...end,
  });
  for (const { uuid } of opening) write(last, { command_uuid: uuid });
}

export const version = () => settings().version ?? recorded("text", "init")[0].claude_code_version;

/** Resolves with the transcript whose ending this turn shares, and what differs in its result. */
async function work({ opening, joined, denials }, signal) {
  const turnStart = conversation.messages.length;
  const unechoed = [...opening];
  opening.forEach(takeUp);
  for (;;) {
    for (const text of notifications.splice(0)) remember("user", text);
    if (settings().line) process.stdout.write(`${"x".repeat(settings().line)}\n`);
    const { block, failure, limit } = await callModel(conversation.messages, turnStart, signal);
    if (failure && limit) reportLimit(limit);
    const first = { user_message_uuids: uuidsOf(unechoed) };
    unechoed.splice(0).forEach(echo);
    if (failure) return reportFailure(failure, first);
    replay("text", "assistant", { message: { id: randomUUID(), role: "assistant", content: [block] }, ...first });
    if (limit) reportLimit(limit);
    remember("assistant", block);
    if (spending.usd >= spending.limit)
      return { transcript: "budget", errors: [`Reached maximum budget ($${flag("--max-budget-usd")})`] };
    if (block.type === "text") {
      if (isSentOnByHook()) continue;
      return { transcript: "text", result: block.text };
    }

    const { content, isDenied } = await useTool(block, signal);
    if (isDenied) denials.push({ tool_name: block.name, tool_use_id: block.id, tool_input: block.input });
    if (signal.aborted) {
      write(recorded("interrupt", "user").at(-1));
      return { transcript: "interrupt" };
    }
    remember("user", content);
    for (const message of waiting.splice(0)) {
      takeUp(message);
      joined.push(message);
      echo(message);
      report("started", message);
    }
  }
}

/** A Stop hook of the project's that exits with 2 has Claude go on. */
function isSentOnByHook() {
  const file = ".claude/settings.json";
  if (flag("--setting-sources") !== undefined || !existsSync(file)) return false;
  const command = JSON.parse(readFileSync(file, "utf8")).hooks?.Stop?.[0].hooks[0].command;
  const { status, stderr } = command ? spawnSync(command, { shell: true }) : {};
  if (status === 2) remember("user", `Stop hook feedback: ${stderr}`);
  return status === 2;
}

/** Without `client_composed`, the real client attaches whatever file the text names. */
function takeUp({ client_composed, message: { content } }) {
  const files = client_composed ? [] : [...content.matchAll(/@(\/\S+)/g)];
  remember("user", [content, ...files.map(([, file]) => readFileSync(file, "utf8"))].join("\n"));
}
