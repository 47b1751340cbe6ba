import { execFileSync } from "node:child_process";
import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findToolsets, proposeCommands } from "../../src/cli/project-tools.ts";
import { commit, git, read, write } from "../support/git.ts";
import { createStandInWorld } from "../support/stand-in.ts";
import { tempFolder } from "../support/world.ts";

const NODE = { "package.json": '{"scripts":{"test":"vitest"}}' };

test.for([
  [{ ...NODE, "package-lock.json": "{}", Makefile: "test:\n" }, "npm ci", "npm test"],
  [
    { "package.json": `\uFEFF${NODE["package.json"]}`, "pnpm-lock.yaml": "" },
    "pnpm install --frozen-lockfile",
    "pnpm test",
  ],
  [{ "package.json": "{ broken" }, "npm install --no-package-lock", undefined],
  [
    { "pyproject.toml": "pytest", "uv.lock": "", "go.mod": "" },
    "uv sync && go mod download",
    "uv run pytest && go test ./...",
  ],
  [{ Makefile: "all:\r\ntest: all\r\n" }, undefined, "make test"],
  [{ "README.md": "" }, undefined, undefined],
])("setup and check are proposed from %j", ([files, setup, check]) => {
  const folder = tempFolder();
  write(folder, files);
  expect(proposeCommands(findToolsets(folder))).toEqual({ setup, check });
});

test("pip is always given something to install", () => {
  const root = tempFolder();
  write(root, { "requirements.txt": "", "api/pyproject.toml": "" });
  expect(proposeCommands(findToolsets(join(root, "api"), root)).setup).toMatch(/pip install -e \.$/);
  expect(proposeCommands(findToolsets(root)).setup).toMatch(/pip install -r requirements\.txt$/);
});

test("project add saves what it proposes, and says why a repository gets no workspaces", async () => {
  const { world } = await createStandInWorld();
  const cwd = tempFolder();
  git(cwd, "init", "-q");
  commit(cwd, { ...NODE, "package-lock.json": "{}", ".gitmodules": '[submodule "x"]\n' });
  const { stdout } = await world.run(["project", "add", "--name", "api"], { cwd });
  expect(stdout).toMatch(/uses submodules[\s\S]*npm ci[\s\S]*npm test[\s\S]*package-lock.json/);
  expect(JSON.parse(read(world.home.config)).projects.api).toMatchObject({
    worktree: false,
    setup: "npm ci",
    check: "npm test",
  });
});

test.runIf(process.platform === "linux")(
  "project add says which domains it chose, and how to mend the sandbox",
  async () => {
    const { world } = await createStandInWorld();
    const [cwd, bin] = [tempFolder(), tempFolder()];
    write(cwd, NODE);
    write(world.env.HOME, { ".npmrc": "registry=https://me:SECRET@mirror.test/" });
    writeFileSync(join(bin, "bwrap"), "#!/bin/sh\necho no namespaces >&2; exit 1", { mode: 0o755 });
    const add = async (PATH) => {
      const { stdout } = await world.run(["project", "add", "--name", "api"], { cwd, env: { PATH } });
      expect(JSON.parse(read(world.home.config)).projects.api.confine).toEqual({ domains: ["mirror.test"] });
      await world.cli("project", "remove", "api");
      return stdout;
    };
    symlinkSync(execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim(), join(bin, "git"));
    expect(await add(bin)).toMatch(
      /no namespaces.*user namespaces.*\n.*reach mirror.test,.*projects.api.confine.domains/,
    );
    rmSync(join(bin, "bwrap"));
    expect(await add(bin)).toMatch(/sandbox is off.*apt install bubblewrap socat/);
  },
);
