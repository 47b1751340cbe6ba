import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { createProgram } from "../../src/cli/program/program.ts";
import { parseConfig } from "../../src/config/load.ts";
import { unknownRouteSources } from "../../src/config/routes.ts";
import { configSchema } from "../../src/config/schema.ts";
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

const matchesIn = (text, pattern) => [...text.matchAll(pattern)].map(([, match]) => match);
const manual = pages
  .filter(({ path }) => path !== "CONTRIBUTING.md")
  .map(({ text }) => text)
  .join("\n");
const spans = matchesIn(manual.replace(/```[\s\S]*?```/g, ""), /`([^`]+)`/g).map((span) => span.replace(/\s+/g, " "));

test("every command and flag that the manual names exists", () => {
  const program = createProgram();
  const child = (command, word) => command.commands.find((each) => each.name() === word);
  const flagsOf = (command) =>
    command ? [...command.options.map(({ long }) => long), ...flagsOf(command.parent)] : [];
  const allFlags = (command) => [...flagsOf(command), ...command.commands.flatMap(allFlags)];
  const exists = (line) => {
    const words = line
      .replace(/"[^"]*"| -- .*| #.*|[[\]…]/g, "")
      .trim()
      .split(/ +/);
    let command = program;
    while (child(command, words[0])) command = child(command, words.shift());
    if (command.commands.length > 0 && /^[a-z]/.test(words[0] ?? "")) return false;
    return words.every((word) => !word.startsWith("--") || flagsOf(command).includes(word));
  };
  const lines = [
    ...matchesIn(manual.replaceAll("\\\n", ""), /^(?:\w+=\w+ )?switchboard (.+)/gm),
    ...spans.flatMap((span) => /^switchboard (.+)/.exec(span)?.[1] ?? (child(program, span.split(" ")[0]) ? span : [])),
  ];
  expect(lines.length).toBeGreaterThan(100);
  expect(lines.filter((line) => !exists(line))).toEqual([]);

  const ofOtherPrograms = ["--install-links", "--local", "--model", "--setting-sources"];
  const known = [...allFlags(program), ...ofOtherPrograms];
  expect(spans.filter((span) => /^--\w/.test(span) && !known.includes(span.split(" ")[0]))).toEqual([]);
});

test("every setting that the manual names is in the config's schema", () => {
  const pathsOf = (node, path) => [
    path,
    ...Object.entries(node.properties ?? {}).flatMap(([key, value]) => pathsOf(value, `${path}.${key}`)),
    ...[node.items, node.additionalProperties, node.anyOf, node.oneOf, node.allOf]
      .flat()
      .flatMap((inner) => (inner ? pathsOf(inner, path) : [])),
  ];
  const paths = pathsOf(z.toJSONSchema(configSchema, { io: "input" }), "");
  const names = [
    ...matchesIn(manual, /^\| (?:Key|Option|Under .*?|Project's key) \| (?:Default|Meaning|Lists).*\n((?:\|.*\n)+)/gm)
      .flatMap((table) => matchesIn(table, /^\| ([^|]+)/gm))
      .flatMap((cell) => matchesIn(cell, /`([^`]+)`/g)),
    ...spans.filter((span) => /^(http|delivery|permissions|hosting|reports|files|limits|confine)\.\w+$/.test(span)),
    ...spans.flatMap((span) => /^"(\w+)": /.exec(span)?.[1] ?? []),
  ];
  expect(names.length).toBeGreaterThan(100);
  const known = [...paths, "source.limits.text", "source.limits.fileBytes"]; // A custom source's members look like settings.
  expect(names.filter((name) => !known.some((path) => path.endsWith(`.${name}`)))).toEqual([]);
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
