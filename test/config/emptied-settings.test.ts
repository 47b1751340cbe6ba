import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { findHome } from "../../src/config/home.ts";
import { loadConfig } from "../../src/config/load.ts";
import { addSecrets } from "../../src/config/secrets.ts";
import { Settings } from "../../src/hub/home/settings.ts";
import { serveWorld, tempFolder } from "../support/world.ts";

const put = (path, text) => (text === undefined ? rmSync(path) : writeFileSync(path, text));
const CONFIG = { sources: { web: { type: "web" } } };

test.each([
  ["empty", ""],
  ["white space", " \r\n\t"],
  ["a BOM", "\uFEFF"],
  ["comments", "// mine\n/* {} */"],
  ["null", "null"],
  ["missing", undefined],
])("a config that is %s leaves the last good one in use, across a restart too", async (_name, text) => {
  const world = await serveWorld(CONFIG);
  const good = readFileSync(world.home.config, "utf8");
  put(world.home.config, text);
  // Before the hub reads it, so that a fault here cannot move the hub to the default port.
  expect(loadConfig(world.home).config.http.port).toBe(world.port);
  for (const step of [() => world.call("reload"), world.serveAgain]) {
    await step();
    const { faults, sources } = await world.status();
    expect([faults, sources.length]).toEqual([[expect.stringMatching(/config.json.*last good/)], 1]);
    expect((await world.post("still here")).status).toBe(200);
  }
  expect(readFileSync(world.home.lastGoodConfig, "utf8")).toBe(good);
  put(world.home.config, good);
  await world.call("reload");
  expect((await world.status()).faults).toEqual([]);
});

test("commands do not build on an emptied or missing config", async () => {
  const world = await serveWorld(CONFIG);
  put(world.home.config, "");
  for (const args of [
    ["source", "add", "github", "ci"],
    ["project", "add", world.project("app")],
  ])
    expect((await world.run(args)).stderr).toMatch(/is empty. Copy .*config.last-good.json/);
  expect(readFileSync(world.home.config, "utf8")).toBe("");
  put(world.home.config, undefined);
  await world.cli("init", "--bare", "--no-rules");
  expect(existsSync(world.home.config)).toBe(false);
});

test("no file gives the defaults, as does {}, and an empty one that was never good opens nothing", () => {
  const home = findHome(tempFolder());
  for (const [text, usable] of [
    [undefined, true],
    ["", false],
    ["{}", true],
  ]) {
    if (text !== undefined) put(home.config, text);
    const settings = new Settings(home);
    expect([settings.usable, settings.faults.length]).toEqual([usable, usable ? 0 : 1]);
  }
});

test("the settings in use stay, even if no copy of them could be written", async () => {
  const home = findHome(tempFolder());
  mkdirSync(home.lastGoodConfig);
  put(home.config, '{"http":{"port":9001}}');
  const settings = new Settings(home);
  put(home.config, "");
  await settings.reload();
  expect([settings.usable, settings.config.http.port]).toEqual([true, 9001]);
});

test.each(["", "\uFEFF \n", "# mine\n", undefined])("secrets outlast a .env that becomes %j", async (text) => {
  const home = findHome(tempFolder());
  put(home.secrets, "SB_ONE=first-value\nSB_TWO=second-value\n");
  const settings = new Settings(home);
  for (const variable of ["SB_ONE", "SB_TWO"]) settings.secret(variable);
  const after = async (change) => {
    change();
    await settings.reload();
    return [settings.peek("SB_ONE"), settings.peek("SB_TWO"), ...settings.faults];
  };
  const kept = ["first-value", "second-value", expect.stringContaining("lacks SB_ONE, SB_TWO")];
  expect(await after(() => put(home.secrets, text))).toEqual(kept);
  expect(await after(() => addSecrets(home, { SB_NEW: "x" }))).toEqual(kept);
  expect(settings.faults.join()).not.toContain("-value");
  expect(await after(() => put(home.secrets, "SB_ONE=new\nSB_TWO=\n"))).toEqual(["new", undefined]);
  expect(await after(() => put(home.secrets, "SB_NEW=x\n"))).toEqual([undefined, undefined]);
});
