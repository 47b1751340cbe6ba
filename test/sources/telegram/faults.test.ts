import { once } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import definition from "../../../src/sources/telegram/source.ts";
import { FakeTelegram, serveTelegramWorld, TOKEN } from "../../support/fake-telegram.ts";
import { withoutHub } from "../../support/hubless.ts";
import { createWorld, tempFolder } from "../../support/world.ts";

test("the hub waits as long as Telegram asks, and gets the next message after a reset", async () => {
  const { world, telegram } = await serveTelegramWorld();
  const claude = await world.session();
  telegram.faults.getUpdates = [{ error_code: 429, parameters: { retry_after: 1 } }, "reset"];
  telegram.push({});
  await expect.poll(() => telegram.faults.getUpdates).toEqual([]);
  telegram.say(1, "still there?");
  expect((await claude.nextEvent()).content).toBe("still there?");
  const [limited, next] = telegram.callsOf("getUpdates").filter(({ fault }) => fault);
  expect(next.at - limited.at).toBeGreaterThan(900);
  expect(readFileSync(world.home.log, "utf8")).toMatch(/cannot be reached/);
  expect(readFileSync(world.home.log, "utf8")).not.toContain(TOKEN.split(":")[1]);
});

test("a 409 shows in status, and a bad token leaves the session working", async () => {
  const { world, telegram } = await serveTelegramWorld();
  telegram.faults.getUpdates = Array(99).fill({
    error_code: 409,
    description: "Conflict: terminated by other getUpdates request",
  });
  telegram.push({});
  await expect.poll(() => world.cli("status")).toContain("another program is polling");

  writeFileSync(world.home.secrets, "TELEGRAM_BOT_TOKEN=1:wrong-token");
  const claude = await world.session();
  await expect.poll(async () => (await claude.callTool("inbox")).text).toContain("rejects the bot token");
});

test("calls and downloads go through the proxy", async () => {
  const telegram = await FakeTelegram.start();
  const proxy = createServer().listen(0, "127.0.0.1");
  // Only the proxy knows this name, and it leads to the fake.
  proxy.on("connect", (_request, client) => {
    const upstream = connect(new URL(telegram.apiRoot).port, "127.0.0.1").on("error", () => {});
    client.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(upstream).pipe(client);
  });
  onTestFinished(() => [telegram.close(), proxy.close()]);
  await once(proxy, "listening");
  const world = await createWorld(
    { sources: { tg: { type: "telegram", apiRoot: "http://bot-api.invalid" } } },
    { TELEGRAM_BOT_TOKEN: TOKEN },
  );
  world.env.HTTP_PROXY = `http://127.0.0.1:${proxy.address().port}`;
  await world.cli("access", "allow", "tg", "1");
  telegram.files.set("p", "pixels");
  telegram.say(1, undefined, { photo: [{ file_id: "p" }] });
  expect(readFileSync((await (await world.session()).nextEvent()).meta.image_path, "utf8")).toBe("pixels");
});

test("a self-hosted server's file is read from the bot's folder, and from nowhere else", async () => {
  const telegram = await FakeTelegram.start();
  onTestFinished(() => telegram.close());
  const root = tempFolder();
  const [photo, link, gone] = ["photo", "link", "gone"].map((name) => join(root, TOKEN, name));
  mkdirSync(join(root, TOKEN));
  writeFileSync(photo, "pixels");
  writeFileSync(join(root, "private"), "private");
  symlinkSync(join(root, "private"), link);
  telegram.localPaths = { photo, link, gone, above: `${root}/${TOKEN}/../private` };
  for (const id of Object.keys(telegram.localPaths)) telegram.files.set(id, undefined);
  const { source } = withoutHub(definition, { apiRoot: telegram.apiRoot }, { secret: TOKEN });
  expect(String(await source.download({ id: "photo" }))).toBe("pixels");
  for (const id of ["link", "above"])
    await expect(source.download({ id })).rejects.toThrow("outside this bot's folder");
  await expect(source.download({ id: "gone" })).rejects.toThrow(/^[^:]*ENOENT[^:]*$/);
});
