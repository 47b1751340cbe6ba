import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { findHome } from "../../../src/config/home.ts";
import { proxyVariables } from "../../../src/config/secrets.ts";
import { createWorld, isRunning, startWorld, tempFolder } from "../../support/world.ts";

/** A copy of the built package. `without` names dependencies to leave out. */
function install(folder, without = []) {
  cpSync("dist", join(folder, "dist"), { recursive: true, filter: (path) => !/types|compile-cache/.test(path) });
  cpSync("package.json", join(folder, "package.json"));
  mkdirSync(join(folder, "node_modules"));
  for (const name of readdirSync("node_modules"))
    if (!without.includes(name)) symlinkSync(resolve("node_modules", name), join(folder, "node_modules", name));
  return join(folder, "dist", "cli.js");
}

const runWith = (cli, args, options) => promisify(execFile)(process.execPath, [cli, ...args], options).catch((e) => e);
const faultsOf = async (world) => (await world.status()).faults;

test("every command and tool gives up on a frozen hub, and names its pid and the remedy", async () => {
  const world = await startWorld();
  const claude = await world.session();
  const { pid } = (await world.status()).hub;
  process.kill(pid, "SIGSTOP");
  onTestFinished(() => void (isRunning(pid) && process.kill(pid, "SIGKILL")));
  const [tool, ...commands] = await Promise.all([
    claude.callTool("reply", { chat_id: "http:dev", text: "hello" }),
    ...["status", "status --check", "doctor", "stop", "events"].map((line) => world.run(line.split(" "))),
  ]);
  const remedy = new RegExp(`pid ${pid}\\) has not answered.*kill -9 ${pid}.*switchboard restart`, "s");
  expect(tool).toMatchObject({ isError: true, text: expect.stringMatching(remedy) });
  for (const { code, stdout, stderr } of commands)
    expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(remedy)]);

  process.kill(pid, "SIGKILL");
  await expect.poll(() => isRunning(pid)).toBe(false);
  await world.cli("restart");
  expect((await claude.callTool("inbox")).isError).toBe(false);
});

test("a hub outlives the deletion of its socket, database and lock; status --check tells its state", async () => {
  const world = await startWorld();
  const check = async () => (await world.run(["status", "--check"])).code;
  const { pid } = (await world.status()).hub;
  rmSync(world.home.socket);
  expect((await world.json("status")).hub.pid).toBe(pid);
  expect(await check()).toBe(0);

  const ids = [(await world.post("before")).id];
  rmSync(world.home.database);
  ids.push((await world.post("after")).id);
  expect([await check(), await world.cli("status")]).toEqual([1, expect.stringContaining("wrote it again")]);
  await world.killHub();
  await world.cli("restart");
  expect(await Promise.all(ids.map(world.stateOf))).toEqual(["queued", "queued"]);

  const second = (await world.status()).hub.pid;
  rmSync(world.home.lock);
  await expect.poll(async () => (await world.status()).hub.pid).not.toBe(second);
  rmSync(world.home.socket);
  expect(await world.cli("stop")).toContain("has stopped");
  expect([await check(), await world.cli("status")]).toEqual([1, expect.stringContaining("not running")]);
});

test("a hub whose home is deleted confirms nothing, and ends", async () => {
  const world = await startWorld();
  const { pid } = (await world.status()).hub;
  renameSync(world.home.root, join(world.root, "gone"));
  expect((await world.post("lost?").catch(() => ({}))).status).not.toBe(200);
  await expect.poll(() => isRunning(pid)).toBe(false);
  expect(existsSync(world.home.root)).toBe(false);
});

test.each(["restart", "hub"])(
  "a hub started by `%s` shows that its package is gone, and restarts into the next",
  async (command) => {
    const world = await createWorld();
    const folder = join(world.root, "package");
    const starter = spawn(process.execPath, [install(folder), command], { env: world.env, stdio: "ignore" });
    const exited = once(starter, "exit");
    await expect.poll(() => faultsOf(world)).toEqual([]);
    const { pid } = (await world.status()).hub;
    const claude = await world.session();
    await world.sender("dev");

    rmSync(folder, { recursive: true });
    await expect.poll(() => faultsOf(world)).toEqual([expect.stringContaining("changed or removed")]);
    await world.post("meanwhile");
    const { meta } = await claude.nextEvent();
    install(folder);
    await expect.poll(async () => (await world.status()).hub.pid, { timeout: 40_000 }).not.toBe(pid);
    expect(await faultsOf(world)).toEqual([]);
    expect(readFileSync(world.home.log, "utf8")).toContain("The package was upgraded");
    await claude.callTool("reply", { chat_id: meta.chat_id, text: "still here" });
    expect((await world.get(`/events/${meta.event_id}`)).text).toContain("still here");
    if (command === "hub") starter.kill("SIGTERM");
    expect(await exited).toEqual([0, null]);
  },
);

test("a driver that does not load is explained by a command and by doctor", async () => {
  const { env, root } = await createWorld();
  const cli = install(join(root, "package"), ["libsql"]);
  for (const { code, stdout, stderr } of await Promise.all(
    ["events", "doctor"].map((name) => runWith(cli, [name], { env })),
  ))
    expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(/libsql, cannot be loaded.*npm install/s)]);
});

test("a read-only home is explained by a command and by doctor", async () => {
  const { env, root, home } = await createWorld();
  const cli = install(join(root, "package"), ["libsql"]);
  chmodSync(root, 0o755);
  chmodSync(home.root, 0o555);
  onTestFinished(() => chmodSync(home.root, 0o700));
  // Root may write anywhere.
  const options = { env, cwd: root, uid: process.getuid() === 0 ? 65534 : undefined };
  mkdirSync(join(root, "locked"), 0o555);
  const commands = [
    runWith(cli, ["events"], { ...options, env: { ...env, SWITCHBOARD_HOME: join(root, "locked", "home") } }),
    runWith(cli, ["doctor"], options),
  ];
  for (const { code, stdout, stderr } of await Promise.all(commands))
    expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(/may not write there.*SWITCHBOARD_HOME/s)]);
});

test("an error from a custom source's own timer is logged once and shown, without its secret", async () => {
  const world = await createWorld(
    { sources: { own: { type: "module", module: "./own.mjs" } } },
    { KEY: "hush-hush-123" },
  );
  writeFileSync(
    join(world.home.root, "own.mjs"),
    `export default { create(_, context) {
      const key = context.secret("KEY");
      setInterval(() => { throw new Error("boom " + key); }, 10);
      return { async run() {} };
    } };`,
  );
  await world.sender("dev");
  await expect.poll(() => faultsOf(world)).toEqual([expect.stringMatching(/own\.mjs.*boom.*The hub went on/)]);
  expect((await world.post("still served")).status).toBe(200);
  const [doctor, log] = [(await world.run(["doctor"])).stdout, readFileSync(world.home.log, "utf8")];
  expect([doctor.includes("boom"), log.match(/"msg":"boom/g).length]).toEqual([true, 1]);
  expect(doctor + log).not.toContain("hush-hush");
});

test("the hub uses a proxy that .env names", async () => {
  const asked = [];
  const proxy = createServer().listen(0, "127.0.0.1");
  proxy.on("connect", ({ url }, socket) => asked.push(url) && socket.end("HTTP/1.1 502 No\r\n\r\n"));
  onTestFinished(() => proxy.close());
  await once(proxy, "listening");
  const address = `127.0.0.1:${proxy.address().port}`;
  const sources = { tg: { type: "telegram", tokenEnv: "TG", apiRoot: `http://${address}` } };
  await startWorld({ sources }, { TG: "1:token", HTTP_PROXY: `http://${address}` });
  await expect.poll(() => asked).toContain(address);
});

test("proxy settings in the environment win over .env, in either letter case", () => {
  const home = findHome(tempFolder());
  writeFileSync(home.secrets, "HTTPS_PROXY=file\nHTTP_PROXY=file\nno_proxy=here\nOTHER=x");
  expect(proxyVariables(home, { https_proxy: "env", HTTP_PROXY: "env" })).toEqual({
    NO_PROXY: "here",
    no_proxy: "here",
  });
});
