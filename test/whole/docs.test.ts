import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.ts";
import { unknownRouteSources } from "../../src/config/routes.ts";
import { startChatBench } from "../support/chat-bench.ts";
import { createStandIn } from "../support/stand-in.ts";
import { tempFolder } from "../support/world.ts";

const pages = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", ...readdirSync("docs").map((name) => join("docs", name))]
  .filter((path) => path.endsWith(".md"))
  .map((path) => ({ path, text: readFileSync(path, "utf8") }));

test("every link between pages leads to a file and a heading that exist", () => {
  const anchorsOf = (path) =>
    [...readFileSync(path, "utf8").matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const links = pages.flatMap(({ path, text }) =>
    [...text.replace(/```[\s\S]*?```|`[^`\n]*`/g, "").matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(
      ([, file, anchor]) => ({
        from: path,
        to: file ? join(dirname(path), file) : path,
        anchor,
      }),
    ),
  );
  expect(links.length).toBeGreaterThan(50);
  expect(links.filter(({ to, anchor }) => !existsSync(to) || (anchor && !anchorsOf(to).includes(anchor)))).toEqual([]);
});

describe("the recipes for running unattended", () => {
  const recipes = [...readFileSync("docs/unattended.md", "utf8").matchAll(/```json\n([^`]+)```/g)].map(
    ([, json]) => json,
  );

  test("both load, and their routes name sources and projects that they have", () => {
    expect(recipes).toHaveLength(2);
    for (const config of recipes.map((json) => parseConfig(json, "config.json"))) {
      expect(unknownRouteSources(config)).toEqual([]);
      expect(Object.keys(config.projects)).toEqual([...new Set(config.routes.flatMap(({ to }) => to ?? []))]);
    }
  });

  test("triage wakes Claude at once for a critical alert, and once for a batch of others", async () => {
    const [claude, path] = [await createStandIn(), join(tempFolder(), "ops")];
    mkdirSync(path);
    const { projects, routes, permissions } = JSON.parse(recipes[0]);
    const hosting = { command: claude.command };
    const bench = await startChatBench({ projects: { ops: { ...projects.ops, path } }, routes, permissions, hosting });
    const alert = (text, severity) =>
      bench.hub.acceptor.acceptFrom("alerts", { text, payload: { alerts: [{ labels: { severity } }] } });
    const reports = () => bench.shown("ann").map((text) => text.split("\n")[0]);
    for (const text of ["disk at 80%", "slow queries"]) await alert(text, "warning");
    await alert("site down", "critical");
    await bench.until(reports).toEqual(['Done: "site down"']);
    await bench.pass(300_000);
    await bench.until(reports).toEqual(['Done: "site down"', expect.stringContaining("2 events from alerts")]);
  });
});
