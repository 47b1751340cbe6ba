import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import { createWorld, isRunning, quiet } from "./world.ts";

/** The binary of the npm package @anthropic-ai/claude-code. */
export const CLAUDE = process.env.SWITCHBOARD_TEST_CLAUDE;
export const isOffline = Object.values(networkInterfaces())
  .flat()
  .every(({ internal }) => internal);

const API_KEY = "sk-ant-dummy-key-for-an-offline-test";

/** A stand-in for the Messages API. Each request of the main conversation takes the next step of `script`. */
async function startModel() {
  const model = { script: [], requests: [] };
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
    if (!body.stream) return response.writeHead(404).end("{}");
    const isMain = body.tools?.some(({ name }) => name === "Bash");
    if (isMain) model.requests.push(JSON.stringify(body.messages));
    const next = (isMain && model.script.shift()) || "ok";
    const step = typeof next === "function" ? await next(model.requests.at(-1)) : next;
    const isText = typeof step === "string";
    const block = isText
      ? { type: "text", text: "" }
      : { type: "tool_use", id: `toolu_${model.requests.length}`, name: step.tool, input: {} };
    const delta = isText
      ? { type: "text_delta", text: step }
      : { type: "input_json_delta", partial_json: JSON.stringify(step.input ?? {}) };
    const usage = { input_tokens: 1, output_tokens: 1 };
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of [
      {
        type: "message_start",
        message: {
          id: `msg_${Math.random()}`,
          type: "message",
          role: "assistant",
          model: body.model,
          content: [],
          usage,
        },
      },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: isText ? "end_turn" : "tool_use" }, usage },
      { type: "message_stop" },
    ]) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return Object.assign(model, { url: `http://127.0.0.1:${server.address().port}` });
}

/** A world in which `claude` is the real client, with a scratch home and a scripted model. */
export async function createClaudeWorld() {
  const world = await createWorld();
  const model = await startModel();
  const [bin, project] = [join(world.root, "bin"), world.project("app")];
  mkdirSync(bin);
  symlinkSync(CLAUDE, join(bin, "claude"));
  delete world.env.CLAUDE_CONFIG_DIR;
  Object.assign(world.env, {
    PATH: `${bin}:${dirname(process.execPath)}:/usr/bin:/bin`,
    TERM: "xterm-256color",
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: API_KEY,
    DISABLE_AUTOUPDATER: "1",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  });
  const answered = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [API_KEY.slice(-20)] },
    projects: { [project]: { hasTrustDialogAccepted: true } },
  };
  writeFileSync(join(world.env.HOME, ".claude.json"), JSON.stringify(answered));

  const claude = async (...args) => {
    const running = promisify(execFile)("claude", args, { env: world.env, cwd: project });
    running.child.stdin.end();
    return (await running).stdout;
  };

  const openTerminal = async (...command) => {
    const tmux = (...args) =>
      execFileSync("tmux", ["-S", join(world.root, "tmux"), ...args], {
        env: world.env,
        encoding: "utf8",
        stdio: "pipe",
      });
    tmux("new-session", "-d", "-x", "160", "-y", "60", "-c", project, ...command);
    const pid = Number(tmux("display-message", "-p", "#{pane_pid}"));
    const terminal = {
      screen: () => tmux("capture-pane", "-p"),
      press: (key) => tmux("send-keys", key),
      async type(text) {
        tmux("send-keys", "-l", text);
        await quiet(400);
        terminal.press("Enter");
      },
      async close() {
        if (isRunning(pid)) tmux("kill-server");
        await expect.poll(() => isRunning(pid)).toBe(false);
      },
    };
    onTestFinished(terminal.close);
    await expect.poll(terminal.screen, { timeout: 40_000 }).toMatch(/❯/);
    return terminal;
  };
  return { world, model, claude, openTerminal };
}
