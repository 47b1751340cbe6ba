import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { unknownRouteTargets } from "../../src/config/routes.ts";
import { whyNoSandbox } from "../../src/confinement/sandbox.ts";
import { describeWith } from "../support/needs.ts";
import { createStandInWorld } from "../support/stand-in.ts";

test("project add checks Claude Code and says what it means; list and remove follow", async () => {
  const { world, set } = await createStandInWorld();
  const cwd = world.project("my api");
  const add = (...args) => world.run(["project", "add", ...args], { cwd });
  const refusal = (why) => ({ code: 1, stderr: expect.stringMatching(why) });
  const before = readFileSync(world.home.config, "utf8");
  set({ version: "2.1.100" });
  expect(await add()).toMatchObject(refusal(/need Claude Code 2.1.336.*claude update/));
  set({ signedOut: true });
  expect(await add()).toMatchObject(refusal(/not signed in/));
  set({});
  expect([await add("missing"), await add(world.env.HOME)]).toMatchObject([
    refusal(/not a folder/),
    refusal(/one project/),
  ]);
  expect(readFileSync(world.home.config, "utf8")).toBe(before);

  expect((await add()).stdout).toMatch(/"my-api"[\s\S]*sandbox[\s\S]*my-api\.confine\.domains[\s\S]*\$20.00 a day/);
  expect(await add("--name", "twin")).toMatchObject(refusal(/already has that name or folder/));
  expect((await world.cli("project", "list")).split("\n")[0]).toBe(`my-api: asleep; $0.00 of $20.00 today; ${cwd}`);
  await world.cli("project", "remove", "MY-API");
  expect(await world.json("project", "list")).toEqual([]);
});

describeWith(
  "a sandbox that works, as with bubblewrap and socat",
  !(await whyNoSandbox()),
  "a confined project",
  () => {
    test("list and doctor have nothing to warn of", async () => {
      const { world } = await createStandInWorld();
      const cwd = world.project("api");
      await world.run(["project", "add"], { cwd });
      expect(await world.cli("project", "list")).toBe(`api: asleep; $0.00 of $20.00 today; ${cwd}\n`);
      const findings = JSON.parse((await world.run(["doctor", "--json"])).stdout);
      expect(findings.filter(({ check }) => /^(Project|Session)/.test(check))).toMatchObject([
        { level: "ok", check: "Project api", detail: "asleep" },
      ]);
    });
  },
);

test("a route's `to` that names no project and no running session gets a hint", () => {
  const routes = [{ to: "API" }, { to: "web" }, { to: "apj" }, { to: "far", forward: "fleet" }, {}];
  expect(unknownRouteTargets({ projects: { api: {} }, routes }, ["web"])).toEqual([
    expect.stringMatching(/^Route 3 sends to "apj".*use one of: api, web\.$/),
  ]);
});
