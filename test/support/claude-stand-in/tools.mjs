import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { callModel } from "./model-call.mjs";
import { allowRules, flag, log, sessionId, settings } from "./state.mjs";
import { startTask } from "./tasks.mjs";
import { withoutReasons } from "./transcripts.mjs";
import { ask, recorded, replay, write } from "./wire.mjs";

/** The host's PreToolUse hook. */
export const hook = { tools: [], id: undefined };
const shells = new Set();
process.on("exit", () => {
  for (const shell of shells) shell.kill();
});

const resultsIn = (transcript) => recorded(transcript, "user").filter((frame) => frame.tool_result_meta);

/** Judges a call, runs it and writes its result. `parent` is the call that started the subagent which makes it. */
export async function useTool(call, signal, parent = null) {
  const verdict = await judge(call);
  const outcome = verdict.input && !signal?.aborted ? await run({ ...call, input: verdict.input }, signal) : undefined;
  const [frame] = signal?.aborted ? resultsIn("interrupt") : [verdict.frame];
  const [block] = frame.message.content;
  const { content, is_error = block.is_error } = signal?.aborted
    ? block
    : (outcome ?? { content: verdict.refusal, is_error: true });
  write(frame, {
    message: { ...frame.message, content: [{ ...block, tool_use_id: call.id, content, is_error }] },
    parent_tool_use_id: parent,
    tool_result_meta: [{ ...frame.tool_result_meta[0], id: call.id }],
  });
  return { content, isDenied: !outcome };
}

/** Resolves with the `input` to run or a `refusal`, and the recorded result of a call that was judged the same way. */
async function judge({ id, name, input }) {
  const { permissionDecision: decision, permissionDecisionReason: reason } = await askHook(id, name, input);
  if (decision === "allow") return { input, frame: resultsIn("hook")[0] };
  if (decision === "deny") return { refusal: `PreToolUse:${name} hook error: ${reason}`, frame: resultsIn("hook")[1] };
  if (!decision && name === "Agent") return { input, frame: resultsIn("background-agent")[0] };
  if (
    !decision &&
    allowRules.some((rule) => name.startsWith(`${rule}__`) || [name, `${name}(${input.command})`].includes(rule))
  )
    return { input, frame: resultsIn("tool-allowed")[0] };
  const description = settings().namesConversation ? `In conversation ${sessionId}` : undefined;
  const prompt = withoutReasons(recorded("tool-asked", "can_use_tool")[0]);
  const answer = await ask(prompt, { tool_name: name, display_name: name, tool_use_id: id, input, description });
  return answer?.behavior === "allow"
    ? { input: answer.updatedInput, frame: resultsIn("tool-asked")[0] }
    : { refusal: answer?.message ?? "The permission stream closed.", frame: resultsIn("tool-denied")[0] };
}

async function askHook(tool_use_id, tool_name, tool_input) {
  if (!hook.tools.includes(tool_name)) return {};
  const [frame] = recorded("hook", "hook_callback");
  const place = { session_id: sessionId, cwd: process.cwd(), permission_mode: flag("--permission-mode") };
  const input = { ...frame.request.input, ...place, tool_name, tool_input, tool_use_id };
  return (await ask(frame, { callback_id: hook.id, input, tool_use_id }))?.hookSpecificOutput ?? {};
}

async function run({ id, name, input }, signal) {
  if (name === "Bash") return runBash(id, input, signal);
  if (name === "Read") return { content: readFileSync(input.file_path, "utf8") };
  if (name === "Agent" && input.run_in_background)
    return { content: startTask("background-agent", id, input.description, () => runSubagent(id, input.prompt)) };
  if (!name.startsWith("mcp__"))
    return { content: `The user has approved and answered: ${JSON.stringify(input.answers)}` };
  const [, server_name, tool] = name.split("__");
  const message = { id: 1, method: "tools/call", params: { name: tool, arguments: input } };
  const frame = { ...recorded("tool-asked", "control_request")[0], request: { subtype: "mcp_message" } };
  const result = (await ask(frame, { server_name, message }))?.mcp_response.result;
  return { content: result?.content[0].text, is_error: result?.isError };
}

async function runBash(id, { command, description = command, run_in_background }, signal) {
  log("commands", { conversation: sessionId, command });
  if (run_in_background) {
    const work = async () => {
      const { code } = await runShell(command);
      const status = code === 0 ? "completed" : "failed";
      return { status, summary: `Background command "${description}" ${status} (exit code ${code})` };
    };
    return { content: startTask("background-command", id, description, work) };
  }
  const { code, output } = await runShell(command, signal);
  if (code !== 0) return { content: `Exit code ${code}\n${output}`, is_error: true };
  return { content: output || resultsIn("tool-allowed")[0].message.content[0].content };
}

/** Unlike the real client's, its shells stay in its process group, so that a test leaves none behind. */
async function runShell(command, signal) {
  const shell = spawn(command, { shell: true, signal, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const stream of [shell.stdout, shell.stderr]) stream.setEncoding("utf8").on("data", (text) => (output += text));
  shells.add(shell);
  const [code, killedBy] = await once(shell, "close").catch(() => [1]);
  // The signal went to the whole group, so this process is about to end, and must not first tell the model.
  if (killedBy === "SIGTERM") await new Promise(() => {});
  shells.delete(shell);
  return { code, output: output.trim() };
}

async function runSubagent(parent, prompt) {
  const messages = [{ role: "user", content: prompt }];
  for (;;) {
    const { block } = await callModel(messages, 0).catch(() => ({}));
    if (!block) return { status: "failed", summary: "The agent failed." };
    const message = { role: "assistant", content: [block] };
    replay("background-agent", "assistant", { message, parent_tool_use_id: parent, user_message_uuids: undefined });
    if (block.type === "text") return { status: "completed", summary: block.text };
    const { content } = await useTool(block, undefined, parent);
    messages.push({ role: "assistant", content: block }, { role: "user", content });
  }
}
