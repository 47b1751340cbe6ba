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
