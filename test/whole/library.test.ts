import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { folderDriver, tryStandaloneExamples } from "../support/examples.ts";
import { describeContract } from "../support/source-contract.ts";

test("the exported API is the one in its report (`npm run api` rewrites it)", () => {
  expect(execFileSync(process.execPath, ["scripts/api-report.mjs"], { encoding: "utf8" })).toBe(
    readFileSync("docs/api-report.txt", "utf8"),
  );
});

test("importing the library starts nothing, and loads no package", () => {
  const script = `await import("./dist/index.js"); console.log(JSON.stringify([process.getActiveResourcesInfo().filter((name) => !/Req|Pipe/.test(name)), Object.keys((await import("node:module")).default._cache)]))`;
  expect(JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", script]))).toEqual([[], []]);
});

test("the standalone examples work", () =>
  tryStandaloneExamples((file) => ({ command: process.execPath, args: [join("examples", file)] })));

test("the docs link to each example, or show it as it is", () => {
  const page = readFileSync("docs/writing-a-channel.md", "utf8");
  for (const file of readdirSync("examples").filter((name) => name.endsWith(".mjs")))
    if (!page.includes(`(../examples/${file})`)) expect(page).toContain(readFileSync(join("examples", file), "utf8"));
});

describeContract(() => folderDriver(resolve("examples/folder-source.mjs")));
