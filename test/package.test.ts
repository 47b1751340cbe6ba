import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeWith } from "./support/needs.ts";
import { createWorld, tempFolder } from "./support/world.ts";

const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });

describeWith(
  "SWITCHBOARD_TEST_ALL=1, as it installs packages",
  process.env.SWITCHBOARD_TEST_ALL,
  "installed elsewhere",
  () => {
    test.each([
      [
        "a tarball",
        (folder) =>
          join(folder, run(".", "npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", folder).trim()),
      ],
      ["git", () => `git+file://${process.cwd()}`],
    ])("from %s, the main job runs", { timeout: 300_000 }, async (_from, locate) => {
      const folder = tempFolder();
      const project = join(folder, "project");
      mkdirSync(project);
      writeFileSync(join(project, "package.json"), "{}");
      run(project, "npm", "install", locate(folder));

      const world = await createWorld();
      const command = join(project, "node_modules/.bin/switchboard");
      execFileSync(command, ["sender", "add", "dev", "--token", "dev"], { env: world.env });
      const claude = await world.session("app", { command, commandArgs: ["mcp"] });
      const waiting = world.post("ping", { path: "/?wait=30" });
      await claude.callTool("reply", { chat_id: (await claude.nextEvent()).meta.chat_id, text: "pong" });
      expect((await waiting).reply).toBe("pong");
    });
  },
);
