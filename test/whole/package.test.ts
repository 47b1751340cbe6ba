import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sourceContract } from "../../dist/testing.js";
import { folderDriver, tryStandaloneExamples } from "../support/examples.ts";
import { describeWith } from "../support/needs.ts";
import { createWorld, tempFolder } from "../support/world.ts";

const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, encoding: "utf8", stdio: "pipe" });
const pack = (folder) =>
  join(folder, run(".", "npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", folder).trim());

describeWith(
  "SWITCHBOARD_TEST_ALL=1, as it installs packages",
  process.env.SWITCHBOARD_TEST_ALL,
  "installed elsewhere",
  () => {
    test.each([
      ["a tarball", pack],
      ["git", () => `git+file://${process.cwd()}`],
    ])("from %s, the main job runs", { timeout: 900_000 }, async (_from, locate) => {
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

    test("the examples type-check and run on Node, and the standalone ones on Bun and Deno", {
      timeout: 600_000,
    }, async () => {
      const project = tempFolder();
      writeFileSync(join(project, "package.json"), "{}");
      const runtimes = {
        bun: `@oven/bun-linux-${process.arch.replace("arm64", "aarch64")}`,
        deno: `@deno/linux-${process.arch}-glibc`,
      };
      run(
        project,
        "npm",
        "install",
        "--ignore-scripts",
        pack(project),
        "typescript",
        "@types/node@20",
        "zod",
        ...Object.values(runtimes),
      );
      cpSync(join(project, "node_modules/switchboard-channel/examples"), project, { recursive: true });
      run(project, "npx", "tsc", "--skipLibCheck", "false");

      const env = { DENO_DIR: join(project, "deno"), DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1", HOME: project };
      const installed = (name, path) => join(project, "node_modules", runtimes[name], path);
      for (const [command, ...args] of [
        [process.execPath],
        [installed("bun", "bin/bun")],
        [installed("deno", "deno"), "run", "-A"],
      ]) {
        if (command.startsWith(project)) chmodSync(command, 0o755);
        await tryStandaloneExamples((file) => ({ command, args: [...args, file], cwd: project, env }));
      }
      await sourceContract(() => folderDriver(join(project, "folder-source.mjs")))[0].run();
    });
  },
);
