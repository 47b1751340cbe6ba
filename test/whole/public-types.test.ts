import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { tempFolder } from "../support/world.ts";

/** For each entry point, an import of every declaration that its exports are or refer to. */
function importsOfEveryNamedType() {
  const report = execFileSync(process.execPath, ["scripts/api-report.mjs"], { encoding: "utf8" });
  return report
    .split(/^\/\/ "\./m)
    .slice(1)
    .map((section) => {
      const names = [...section.matchAll(/^(?:interface|type|class|function|const) (\w+)/gm)].map(([, name]) => name);
      return `import type { ${names.join(", ")} } from "switchboard-channel${section.split('"')[0]}";`;
    });
}

/** It uses only what the first release had. */
const OLD_SOURCE = `
import { defineSource, SourceError, type OutgoingMessage, type Source } from "switchboard-channel";
async function send({ text }: OutgoingMessage): Promise<string | undefined> {
  throw new SourceError(text, "as-plain");
}
export default defineSource({
  create: (_options, context): Source => {
    // @ts-expect-error: it is internal.
    context.federation;
    return { markup: "slack", send, receive: ({ headers, body }) => context.acceptEvent({ text: headers.get("a") ?? String(body) }) };
  },
});`;

test("another project can import every type that a public signature names, and compile the examples", () => {
  const project = tempFolder();
  const installed = (name) => join(project, "node_modules", name);
  for (const path of ["package.json", "dist/types"])
    cpSync(path, join(installed("switchboard-channel"), path), { recursive: true });
  // No development dependency is within reach, as for anyone who installs the package.
  for (const name of ["@types/node", "@standard-schema/spec", "zod"]) {
    mkdirSync(dirname(installed(name)), { recursive: true });
    symlinkSync(resolve("node_modules", name), installed(name), "junction");
  }
  cpSync("examples", project, { recursive: true });
  const imports = importsOfEveryNamedType();
  expect(imports).toEqual([expect.stringContaining("WebhookRequest"), expect.stringContaining("Ending")]);
  writeFileSync(join(project, "types.mts"), imports.join("\n"));
  writeFileSync(join(project, "old-source.mts"), OLD_SOURCE);
  writeFileSync(join(project, "all.json"), JSON.stringify({ extends: "./tsconfig.json", include: ["*.mjs", "*.mts"] }));

  const tsc = [resolve("node_modules/typescript/bin/tsc"), "--project", "all.json", "--skipLibCheck", "false"];
  const { status, stdout, stderr } = spawnSync(process.execPath, tsc, { cwd: project, encoding: "utf8" });
  expect([stdout + stderr, status]).toEqual(["", 0]);
});
