// A stand-in for `claude -p` in its stream-json mode. It takes its steps from the scripted model, and its frames from
// transcripts of the real client. test/agents/claude/stand-in.test.ts holds it to those.
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import {
  allowRules,
  args,
  conversation,
  flag,
  log,
  sessionId,
  settings,
  spending,
  store,
  wasStored,
} from "./state.mjs";
import { tasks } from "./tasks.mjs";
import { hook } from "./tools.mjs";
import { enqueue, interrupt, isWorking, runTurns, version } from "./turns.mjs";
import { dropRequests, input, recorded, takeAnswer, write } from "./wire.mjs";

const { signedOut, policy, subscriptionType, crash } = settings();
if (args[0] === "--version") process.exit(console.log(`${version()} (Claude Code)`));
if (args[0] === "auth") process.exit(write({ loggedIn: !signedOut }) ?? Number(Boolean(signedOut)));
log("starts", { pid: process.pid, args, rival: isOnConversation(conversation.pid) ? conversation.pid : undefined });
if (crash) process.exit(console.error("out of memory") ?? 134);

if (flag("--resume") && !wasStored) {
  const [frame] = recorded("refused-start", "result");
  write(frame, { errors: frame.errors.map((error) => error.replace("SESSION", sessionId)) });
  process.exit(1);
}

/** Only Linux can tell. */
function isOnConversation(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(sessionId);
  } catch {
    return false;
  }
}

/** With the fault `lingerMs`, a process that has had work is slow to exit. */
function exit(code) {
  if (conversation.pid !== process.pid) process.exit(code);
  conversation.cost = spending.usd;
  store();
  const { lingerMs } = settings();
  if (!lingerMs) process.exit(code);
  setTimeout(() => process.exit(code), lingerMs);
}

async function carryOn() {
  await runTurns();
  if (input.isClosed && !isWorking()) exit(0);
}

const CONTROLS = {
  initialize({ hooks }) {
    const [{ matcher, hookCallbackIds }] = hooks.PreToolUse;
    Object.assign(hook, { tools: matcher.split("|"), id: hookCallbackIds[0] });
    return { claude_code_version: version(), account: { subscriptionType } };
  },
  get_settings: () => ({
    effective: { permissions: { allow: allowRules } },
    sources: policy ? [{ source: "policySettings", settings: policy }] : [],
  }),
  get_session_cost: () => ({ text: `Estimated cost:        $${spending.usd.toFixed(4)}` }),
  interrupt,
};

function receive(frame) {
  const { type, request_id, request } = frame;
  if (type === "control_response") takeAnswer(frame);
  if (type === "control_request") {
    const [answer] = recorded("interrupt", "control_response");
    write(answer, { response: { ...answer.response, request_id, response: CONTROLS[request.subtype](request) } });
  }
  if (type !== "user") return;
  enqueue(frame);
  carryOn();
}

tasks.on("ended", carryOn);
process.on("SIGTERM", () => exit(143));
// Nobody reads it once the hub has been killed.
process.stdout.on("error", () => {});
createInterface({ input: process.stdin })
  .on("line", (line) => receive(JSON.parse(line)))
  .on("close", () => {
    input.isClosed = true;
    dropRequests();
    carryOn();
  });
