import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { FakeTelegram, serveTelegramWorld, TOKEN } from "../../support/fake-telegram.ts";
import { createWorld } from "../../support/world.ts";

test("source add checks the token before it saves anything", async () => {
  const telegram = await FakeTelegram.start();
  onTestFinished(() => telegram.close());
  const world = await createWorld();
  const add = (token) => world.run(["source", "add", "telegram", "--token", token, "--api-root", telegram.apiRoot]);
  expect(await add("1:wrong")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/rejects the bot token.*Nothing was saved/),
  });
  await world.serve();
  const elsewhere = await world.run(["source", "add", "telegram", "--token", TOKEN, "--api-root", world.url]);
  expect(elsewhere.stderr).toContain("not Telegram's Bot API");
  expect(await add(TOKEN)).toMatchObject({ stdout: expect.stringContaining("@test_bot"), stderr: "" });
  await expect.poll(() => world.cli("status")).toContain("telegram (telegram): @test_bot");
  const again = ["source", "add", "telegram", "work", "--token", TOKEN, "--api-root", telegram.apiRoot];
  expect((await world.run(again)).stderr).toContain('"telegram" already uses that token');
  expect((await world.run(again, { env: { WORK_BOT_TOKEN: "1:other" } })).stderr).toContain("would win");
});

test("import reads the plugin's files as people save them, changes neither, and says what it left", async () => {
  const { world } = await serveTelegramWorld();
  const folder = join(world.env.CLAUDE_CONFIG_DIR, "channels/telegram");
  const access = `\uFEFF{"dmPolicy":"Allowlist",\r\n"allowFrom":[1,"22","@bob"],"groups":{"-100":{"allowFrom":[]}},"pending":{"a":{}},"chunkMode":"newline"}`;
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "access.json"), access);
  const output = await world.cli("import");
  for (const phrase of ["2 senders and 1 group", "@bob", "chunkMode", "1 pending code", '"everyone"', "plugin disable"])
    expect(output).toContain(phrase);
  expect(await world.json("access", "list")).toMatchObject({
    policies: [{ policy: "allowlist" }],
    people: [
      { id: "1", role: "approver" },
      { id: "22", role: "member" },
    ],
    groups: [{ id: "-100", allow: ["1", "22"], requireMention: true }],
  });
  expect(readFileSync(join(folder, "access.json"), "utf8")).toBe(access);
});

test("import carries the token over", async () => {
  const world = await createWorld();
  // The imported source points at the real service, so its calls are sent to a closed port here.
  world.env.HTTPS_PROXY = "http://127.0.0.1:1";
  writeFileSync(join(world.project("old"), ".env"), `\uFEFFTELEGRAM_BOT_TOKEN="${TOKEN}"\r\n`);
  expect(await world.cli("import", "Telegram", "--from", world.project("old"))).not.toContain(TOKEN);
  expect(readFileSync(world.home.secrets, "utf8")).toBe(`TELEGRAM_BOT_TOKEN=${TOKEN}\n`);
});
