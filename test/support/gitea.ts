import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, vi } from "vitest";
import { works } from "./needs.ts";
import { freePort, tempFolder } from "./world.ts";

export const hasGitea = works("gitea", "--version") && works("git", "--version");

const PASSWORD = "a-password-for-tests";

const EVENTS = "create fork push issues issue_comment pull_request status workflow_run workflow_job".split(" ");

const settings = (root, port) => `
RUN_USER = ${userInfo().username}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = ${root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${root}/gitea.db
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`;

/**
 * Starts a real Gitea, offline and on loopback, until the test ends. It has the public repository alice/app, its owner
 * alice, and the outsider mallory.
 *
 * @example
 * const gitea = await startGitea();
 * await gitea.addHook(`${world.url}/hooks/forge`, "secret");
 * await gitea.mallory.call("POST", "/repos/alice/app/issues", { title: "Hello" });
 */
export async function startGitea() {
  const root = tempFolder();
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const apiRoot = `${url}/api/v1`;
  mkdirSync(join(root, "custom/conf"), { recursive: true });
  writeFileSync(join(root, "custom/conf/app.ini"), settings(root, port));
  const options = { cwd: root, env: { PATH: process.env.PATH, HOME: root, GITEA_WORK_DIR: root } };

  let kill;
  async function serve() {
    const server = spawn("gitea", ["web"], { ...options, stdio: "ignore" });
    const exited = once(server, "exit");
    kill = () => server.kill("SIGKILL") && exited;
    await expect
      .poll(async () => (await fetch(`${apiRoot}/version`)).status, { timeout: 120_000, interval: 200 })
      .toBe(200);
  }
  onTestFinished(() => kill());
  await serve();

  async function addUser(name) {
    const account = ["--username", name, "--password", PASSWORD, "--email", `${name}@example.com`];
    const flags = [...account, "--must-change-password=false", "--access-token", "--access-token-scopes", "all"];
    const { stdout } = await promisify(execFile)("gitea", ["admin", "user", "create", ...flags], options);
    const [token] = /[\da-f]{40}/.exec(stdout);
    async function call(method, path, json) {
      const headers = { authorization: `token ${token}`, "content-type": "application/json" };
      const response = await fetch(apiRoot + path, { method, headers, body: json && JSON.stringify(json) });
      const text = await response.text();
      expect(response.ok, `${method} ${path}: ${text}`).toBe(true);
      return text ? JSON.parse(text) : undefined;
    }
    return { token, call };
  }
  const alice = await addUser("alice");
  const mallory = await addUser("mallory");
  await alice.call("POST", "/user/repos", { name: "app", auto_init: true, default_branch: "main" });

  /** Calls the service that Gitea's runners talk to. */
  async function asRunner(method, json, headers) {
    const response = await fetch(`${url}/api/actions/runner.v1.RunnerService/${method}`, {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
      body: JSON.stringify(json),
    });
    return response.json();
  }

  return {
    apiRoot,
    /** The git remote of alice/app. */
    remote: `${url}/alice/app.git`,
    alice,
    mallory,
    async whileDown(act) {
      await kill();
      await act();
      await serve();
    },
    /** Another token of alice's, with these scopes. */
    async addToken(...scopes) {
      const headers = { authorization: `Basic ${btoa(`alice:${PASSWORD}`)}`, "content-type": "application/json" };
      const body = JSON.stringify({ name: scopes.join(), scopes });
      return (await (await fetch(`${apiRoot}/users/alice/tokens`, { method: "POST", headers, body })).json()).sha1;
    },
    addHook: (hookUrl, secret) =>
      alice.call("POST", "/repos/alice/app/hooks", {
        type: "gitea",
        active: true,
        events: EVENTS,
        config: { url: hookUrl, secret, content_type: "json" },
      }),
    /** Registers a runner for the label "test". It runs nothing: `finishJob` waits for a job and reports a result and a log. */
    async addRunner() {
      const { token } = await alice.call("POST", "/repos/alice/app/actions/runners/registration-token");
      const { runner } = await asRunner("Register", { name: "runner", token, labels: ["test"] });
      const headers = { "x-runner-uuid": runner.uuid, "x-runner-token": runner.token };
      return {
        async finishJob(result, log = "") {
          const task = await vi.waitUntil(async () => (await asRunner("FetchTask", {}, headers)).task, {
            timeout: 90_000,
            interval: 200,
          });
          const rows = log.split("\n").map((content) => ({ time: new Date().toJSON(), content }));
          await asRunner("UpdateLog", { taskId: task.id, index: 0, rows, noMore: true }, headers);
          const state = { id: task.id, result: `RESULT_${result.toUpperCase()}`, stoppedAt: new Date().toJSON() };
          await asRunner("UpdateTask", { state }, headers);
        },
      };
    },
  };
}
