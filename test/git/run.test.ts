import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { tempFolder } from "../support/world.ts";

const WITH_NO_FILES_LEFT = `
  import { openSync } from "node:fs";
  import { git } from "./src/git/run.ts";
  const { stdout } = process;
  try {
    for (;;) openSync(process.execPath);
  } catch {}
  git(["version"], { cwd: "." }).catch(({ message }) => stdout.write(message));
`;

test.skipIf(process.platform === "win32")("with no file descriptor left, git fails with the cause", async () => {
  const outfile = join(tempFolder(), "run.cjs");
  const stdin = { contents: WITH_NO_FILES_LEFT, resolveDir: "." };
  await build({ stdin, outfile, bundle: true, platform: "node", logLevel: "error" });
  const { stdout } = await promisify(execFile)("sh", ["-c", 'ulimit -n 100; "$0" "$1"', process.execPath, outfile]);
  expect(stdout).toMatch(/git could not be started.*EMFILE/);
});
