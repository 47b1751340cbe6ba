import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { DISCORD_TOKEN, FakeDiscord } from "../support/fake-discord.ts";
import { FakeMessages } from "../support/fake-messages.ts";
import { FakeSlack } from "../support/fake-slack.ts";
import { FakeTelegram } from "../support/fake-telegram.ts";
import { CLI, createWorld } from "../support/world.ts";

test("one hub runs every platform: a verdict on one closes the rest, and one that hangs delays none", async () => {
  const fakes = {
    telegram: await FakeTelegram.start(),
    discord: await FakeDiscord.start(),
    slack: await FakeSlack.start(),
    imessage: new FakeMessages(),
  };
  const drivers = Object.entries(fakes).map(([name, { driver }]) => ({ name, ...driver }));
  onTestFinished(() => drivers.map((driver) => driver.close()));
  const sources = {
    ...Object.fromEntries(drivers.map(({ name, entry }) => [name, entry])),
    broken: { type: "discord", tokenEnv: "UNSET" },
  };
  const world = await createWorld({ sources }, Object.assign({}, ...drivers.map(({ secrets }) => secrets)));
  world.env.PATH = fakes.imessage.path;
  await world.startHub();
  for (const { name, people } of drivers)
    await world.call("allow", { source: name, id: people.approver, role: "approver" });
  await expect.poll(async () => (await world.status()).sources.filter(({ detail }) => detail).length).toBe(4);
  const claude = await world.session();
  const [, ...healthy] = drivers;
  const allSee = (text) =>
    expect
      .poll(() => healthy.map(({ sentTo, people }) => sentTo(people.approver).some((sent) => sent.text.includes(text))))
      .toEqual([true, true, true]);

  fakes.telegram.faults.sendMessage = ["hang"];
  const { requestId, verdict } = claude.requestPermission();
  await allSee(requestId);
  healthy[1].sentTo("U1")[0].buttons.Allow("U1");
  expect(await verdict).toBe("allow");
  await allSee("Allow sent by");
  expect(healthy[0].sentTo("1")).toMatchObject([{ buttons: {} }]);
});

test("a platform that is not configured is never loaded", async () => {
  const world = await createWorld({ sources: { ci: { type: "github" } } });
  const [hooks, log] = [join(world.root, "hooks.mjs"), join(world.root, "loaded")];
  writeFileSync(
    hooks,
    `import fs from "node:fs"; export const resolve = (name, context, next) => (fs.appendFileSync(${JSON.stringify(log)}, name + "\\n"), next(name, context));`,
  );
  writeFileSync(
    `${hooks}.cjs`,
    `const Module = require("module");
    if (require("worker_threads").isMainThread) Module.register("${pathToFileURL(hooks)}");
    const load = Module.prototype.require;
    Module.prototype.require = function (name) {
      if (this.filename.startsWith(${JSON.stringify(dirname(CLI))}) && !Module.isBuiltin(name))
        require("fs").appendFileSync(${JSON.stringify(log)}, name + "\\n");
      return load.call(this, name);
    };`,
  );
  world.env.NODE_OPTIONS = `--require ${hooks}.cjs`;
  await (await world.session()).callTool("inbox");
  const packages = readFileSync(log, "utf8")
    .split("\n")
    .filter((name) => /^(?!node:|file:)[@a-z]/.test(name) && !["fs", "path", "os", "module"].includes(name));
  expect([...new Set(packages)]).toEqual(["libsql"]);
});

test("import covers Discord and iMessage, and refuses an id that JSON has rounded", async () => {
  const messages = new FakeMessages();
  onTestFinished(() => messages.close());
  const world = await createWorld();
  // The imported bot points at the real service, so its calls are sent to a closed port here.
  Object.assign(world.env, { HTTPS_PROXY: "http://127.0.0.1:1", IMESSAGE_DB_PATH: messages.dbPath });
  const write = (platform, file, text) => {
    mkdirSync(join(world.env.HOME, ".claude/channels", platform), { recursive: true });
    writeFileSync(join(world.env.HOME, ".claude/channels", platform, file), text);
  };
  write("discord", ".env", `DISCORD_BOT_TOKEN='${DISCORD_TOKEN}'`);
  write("imessage", "access.json", '{"allowFrom":["Friend@Example.com"]}');
  write("discord", "access.json", '{"allowFrom":[123456789012345678]}');
  expect((await world.run(["import"])).stderr).toContain("put this number in quotes");
  write("discord", "access.json", '{"allowFrom":"123456789012345678"}');
  await world.cli("import");
  expect((await world.json("access", "list")).people.map(({ id }) => id)).toEqual([
    "123456789012345678",
    "friend@example.com",
    "me",
  ]);
});
