import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";

const bash = (command, more) => ({ tool: "Bash", input: { command, ...more } });
const resetsAt = 4_102_444_800;
const subscription = {
  ANTHROPIC_API_KEY: undefined,
  CLAUDE_CODE_OAUTH_TOKEN: "sk-ant-oat01-dummy-for-an-offline-test",
};
const allowing = (...allow) => ["--settings", JSON.stringify({ permissions: { allow } })];
const isPrompt = (frame) => frame.request?.subtype === "can_use_tool";
const WAIT = "until [ -e go ]; do sleep 0.05; done; echo built";

/**
 * Each is played to the real client and to its stand-in. The host allows every prompt, unless `answer` is given, and
 * closes the input after `results` results. `faults` are the stand-in's settings.
 */
export const SCENARIOS = {
  text: () => ({ script: ["Hello."] }),
  "tool-allowed": () => ({ script: [bash("touch made"), "Done."], args: allowing("Bash(touch made)") }),
  "tool-asked": () => ({ script: [bash("echo made | tee made"), "Done."] }),
  "tool-denied": () => ({ script: [bash("touch made"), "I may not."], answer: { behavior: "deny", message: "No." } }),
  "tool-failing": () => ({ script: [bash("sh -c 'echo broken; exit 3'"), "It failed."] }),
  hook: () => ({ script: [bash("touch made"), bash("touch forbidden"), "Done."], isHooked: true }),
  "background-command": () => ({
    script: [bash(`sh -c '${WAIT}'`, { run_in_background: true }), "It is running.", "It is built."],
    results: 2,
    onFrame: (frame, { folder }) => frame.state === "completed" && writeFileSync(join(folder, "go"), ""),
  }),
  "background-agent": () => {
    let release;
    const released = new Promise((resolve) => {
      release = resolve;
    });
    const input = { description: "Count", prompt: "Count the files.", run_in_background: true };
    const own = [{ tool: "Agent", input }, "It is counting.", "There are three."];
    const step = (messages) => (messages.includes("Begin.") ? own.shift() : released.then(() => "Three."));
    return { script: Array(4).fill(step), results: 2, onFrame: (frame) => frame.state === "completed" && release() };
  },
  interrupt: () => ({
    script: [bash("touch made")],
    answer: null,
    onFrame(frame, host) {
      if (isPrompt(frame)) host.queued = host.say("And then this.");
      if (frame.state === "queued" && frame.command_uuid === host.queued)
        host.control("interrupt", { cancel_queued: true });
    },
  }),
  "joined-message": () => ({
    script: [bash("touch made"), "Both done."],
    answer: null,
    onFrame(frame, host) {
      if (isPrompt(frame)) Object.assign(host, { prompt: frame, queued: host.say("And then this.") });
      if (frame.state === "queued" && frame.command_uuid === host.queued) host.allow(host.prompt);
    },
  }),
  overloaded: () => ({ script: [{ status: 529 }] }),
  "limit-near": () => ({ script: [{ text: "Hello.", limit: { utilization: 0.92, resetsAt } }], env: subscription }),
  "limit-reached": () => ({ script: [{ status: 429, limit: { resetsAt } }], env: subscription }),
  "signed-out": () => ({ script: [], env: { ANTHROPIC_API_KEY: undefined }, faults: { signedOut: true } }),
  budget: () => ({ script: ["Hello."], args: ["--max-budget-usd", "0.001"] }),
  "refused-start": () => ({ script: [], isResumed: true }),
};

/** Resolves with every frame that the client wrote. */
export async function play(name, { command: [program, ...first], model, folder, env }) {
  const { script, args = [], results = 1, answer, isHooked, isResumed, onFrame, env: more } = SCENARIOS[name]();
  model.script.push(...script);
  const flags = [
    ...["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--replay-user-messages"],
    ...["--permission-prompt-tool", "stdio", "--permission-mode", "default", "--model", "opus"],
    ...[isResumed ? "--resume" : "--session-id", randomUUID(), ...args],
  ];
  const child = spawn(program, [...first, ...flags], {
    cwd: folder,
    env: { ...env, CLAUDE_CODE_MAX_RETRIES: "0", CLAUDE_CODE_STARTUP_FAILURE_RESULTS: "1", ...more },
    stdio: ["pipe", "pipe", "ignore"],
  });
  onTestFinished(() => void child.kill());
  const closed = once(child, "close");
  child.stdin.on("error", () => {});
  const write = (frame) => child.stdin.write(`${JSON.stringify(frame)}\n`);
  const respond = ({ request_id }, response) =>
    write({ type: "control_response", response: { subtype: "success", request_id, response } });
  const host = {
    folder,
    allow: (prompt) => respond(prompt, { behavior: "allow", updatedInput: prompt.request.input }),
    control: (subtype, params) =>
      write({ type: "control_request", request_id: randomUUID(), request: { subtype, ...params } }),
    say(content) {
      const uuid = randomUUID();
      write({ type: "user", uuid, client_composed: true, message: { role: "user", content } });
      return uuid;
    },
  };
  if (isHooked)
    host.control("initialize", { hooks: { PreToolUse: [{ matcher: "Bash", hookCallbackIds: ["screen"] }] } });
  host.say("Begin.");

  const frames = [];
  for await (const line of createInterface({ input: child.stdout })) {
    const frame = JSON.parse(line);
    frames.push(frame);
    if (isPrompt(frame) && answer === undefined) host.allow(frame);
    if (isPrompt(frame) && answer) respond(frame, answer);
    if (frame.request?.subtype === "hook_callback") {
      const permissionDecision = frame.request.input.tool_input.command.includes("forbidden") ? "deny" : "allow";
      const output = { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason: "By the host." };
      respond(frame, { hookSpecificOutput: output });
    }
    onFrame?.(frame, host);
    if (frames.filter(({ type }) => type === "result").length === results) child.stdin.end();
  }
  await closed;
  return frames;
}
