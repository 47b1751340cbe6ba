import { spawn } from "node:child_process";
import { appendFileSync, existsSync, renameSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { createHome } from "../../src/config/home.ts";
import { openLog } from "../../src/hub/home/log.ts";
import { CLI } from "../support/commands.ts";
import { createWorld } from "../support/world.ts";

test("logs shows both files as safe text, and starts no hub", async () => {
  const world = await createWorld();
  expect(await world.run(["logs"])).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("Nothing") });
  createHome(world.home);
  const log = openLog(world.home.log, (text) => text);
  log.info("too old");
  log.warn("gone\u001b[2J\n2030-01-01 info forged", { source: "tg" });
  renameSync(world.home.log, `${world.home.log}.1`);
  writeFileSync(world.home.log, '{"cut\u0007\n');
  log.error(new Error("broken"));
  expect(await world.cli("logs", "--limit", "3")).toMatch(
    /^\S+Z warn {2}\[source tg\] gone\\u\{1b\}\[2J\n {2}2030-01-01 info forged\n {2}\{"cut\\u\{7\}\n\S+Z error Error: broken\n +at /,
  );
  expect(existsSync(world.home.database)).toBe(false);
});

test("--follow shows each entry once: before there is a file, when half written, and across a rotation", async () => {
  const world = await createWorld();
  createHome(world.home);
  const child = spawn(process.execPath, [CLI, "logs", "--follow"], { env: world.env });
  onTestFinished(() => child.kill());
  let shown = "";
  child.stdout.on("data", (data) => (shown += data));
  await new Promise((resolve) => child.stderr.once("data", resolve));
  const messages = () => [...shown.matchAll(/info {2}(.{1,5})/g)].map(([, text]) => text);
  const log = openLog(world.home.log, (text) => text);
  const line = Buffer.from('{"level":30,"time":"t","msg":"twö"}\n');
  log.info("one");
  appendFileSync(world.home.log, line.subarray(0, -4));
  await expect.poll(messages).toEqual(["one"]);
  appendFileSync(world.home.log, line.subarray(-4));
  log.info("x".repeat(6 << 20));
  log.info("four");
  expect(existsSync(`${world.home.log}.1`)).toBe(true);
  await expect.poll(messages).toEqual(["one", "twö", "xxxxx", "four"]);
});
