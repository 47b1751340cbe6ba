import { createHmac, randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { raise, SECOND, unavailable, writeText } from "../../base/index.ts";
import type { Home } from "../../config/home.ts";
import { git } from "../../git/run.ts";
import { CLI_PATH } from "../../link/connect.ts";
import { callHub } from "../client.ts";
import { print } from "../output.ts";
import type { Message, Sender } from "./sender.ts";

const [PROJECT, BRANCH, REMOTE] = ["shop", "cart", "remote.git"];
const SECRET = randomUUID();
/** Time to read a step, for someone who watches. */
const READING_MS = 2 * SECOND;
const PATIENCE_SECONDS = 60;

const AUTHOR = Object.entries({ "user.name": "Demo", "user.email": "demo@example.com" });
const FILES = {
  "total.cjs": "module.exports = (items) =>\n  items.reduce((sum, { price, quantity }) => sum + price, 0);\n",
  "test.cjs": 'require("node:assert").equal(require("./total.cjs")([{ price: 5, quantity: 3 }]), 15);\n',
};

/** Gives the demo's home a project, whose remote has a branch with a failing test. Resolves with that branch's commit. */
export async function prepareStory(home: Home): Promise<string> {
  const path = join(home.root, PROJECT);
  mkdirSync(path);
  for (const [name, text] of Object.entries(FILES)) writeText(join(path, name), text);
  const run = (...args: string[]): Promise<string> => git(args, { cwd: path, config: AUTHOR });
  await run("init", "--initial-branch=main");
  await run("commit", "--allow-empty", "-m", "Start");
  await run("checkout", "-b", BRANCH);
  await run("add", ".");
  await run("commit", "-m", "Add up the cart");
  await run("init", "--bare", "--initial-branch=main", `../${REMOTE}`);
  await run("remote", "add", "origin", `../${REMOTE}`);
  await run("push", "--all", "origin");
  const config = {
    http: { port: 0 },
    // The stand-in runs only the test above, so the demo needs no sandbox.
    projects: { [PROJECT]: { path, check: "node test.cjs", confine: false } },
    hosting: { command: [process.execPath, join(dirname(CLI_PATH), "stand-in-worker.js")] },
    sources: { ci: { type: "github", secretEnv: "DEMO_CI_SECRET" } },
    // With no report of the run, the next news after the card is the publication.
    routes: [{ source: "ci", to: PROJECT, report: false }],
  };
  writeText(home.config, JSON.stringify(config));
  writeText(home.secrets, `DEMO_CI_SECRET=${SECRET}\n`);
  return (await run("rev-parse", "HEAD")).trim();
}

/** Follows one failure to its fix. All that is shown under a step comes from the hub or from git. */
export async function tellStory(home: Home, commit: string, sender: Sender, signal: AbortSignal): Promise<void> {
  const show = async (step: string, text: string): Promise<void> => {
    const lines = text.trimEnd().split("\n");
    print(step, ...lines.map((line) => `     ${line}`.trimEnd()), "");
    if (process.stdout.isTTY) await delay(READING_MS, undefined, { signal });
  };
  const stop = (why = "Its hub has gone silent. Run it again."): never =>
    raise(unavailable(`The demo cannot go on. ${why}`));
  // The hub reports a fault to a chat only after a while.
  const nextMessage = async (): Promise<Message> => {
    const next = sender.messages.next();
    for (let seconds = 0; seconds < PATIENCE_SECONDS; seconds++) {
      const arrived = await Promise.race([next, delay(SECOND, undefined, { signal })]);
      if (arrived) return arrived.value ?? stop();
      const { projects } = await callHub("status", {});
      if (projects[0]?.trouble) stop(projects[0].trouble);
    }
    return stop();
  };

  await sendFailure(sender.url, commit, signal);
  const card = await nextMessage();
  if (!card.request_id) stop(card.text);
  const [event] = await callHub("listEvents", { source: "ci", limit: 1 });
  const failure = await callHub("showEvent", { id: event?.id ?? "" });
  const pid = (await callHub("status", {})).projects[0]?.conversations[0]?.pid;

  await show("1. CI fails. The demo sends the webhook that a forge would.", failure.content);
  await show(
    "2. The hub starts a session in a clone of that commit. It edits a file, and runs the test.",
    `Process ${pid} is a scripted stand-in for Claude Code. It is not Claude.`,
  );
  await show("3. It asks to publish the fix. You would get this card in your chat.", card.text);
  const verdict = `yes ${card.request_id}`;
  await sender.post(verdict);
  let outcome = await nextMessage();
  while (outcome.request_id) outcome = await nextMessage();
  const [change] = await callHub("listChanges", { limit: 1 });
  if (change?.state !== "published") stop(outcome.text);
  await show(`4. The demo approves for you, by answering "${verdict}".`, outcome.text);
  await show(
    `5. The fix is on the remote's branch "${BRANCH}". With a forge, you would also hear when CI passes.`,
    await git(["log", "--oneline", `main..${BRANCH}`], { cwd: join(home.root, REMOTE) }),
  );
}

/** Posts what GitHub would for a failed run. */
async function sendFailure(url: string, commit: string, signal: AbortSignal): Promise<void> {
  const repository = { full_name: `demo/${PROJECT}`, html_url: `https://forge.example/demo/${PROJECT}`, private: true };
  const head = { head_branch: BRANCH, head_sha: commit, head_repository: repository };
  const run = { id: 1, name: "Tests", event: "push", conclusion: "failure", ...head };
  const body = JSON.stringify({ action: "completed", workflow_run: run, repository });
  const signature = `sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}`;
  const headers = { "x-github-event": "workflow_run", "x-hub-signature-256": signature };
  await fetch(`${url}/hooks/ci`, { method: "POST", headers, body, signal });
}
