import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "vitest/config";

// Files are chosen by what they hold and not by their paths, so that moving one cannot keep it from running.
const holds = (text: string) => (file: string) => readFileSync(file, "utf8").includes(text);
const [usesRealClient, playsLong, mocksModules] = [holds("/real-claude.ts"), holds("env.MODE"), holds("vi.mock(")];

function chooseFiles(mode: string): string[] {
  const all = readdirSync("test", { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".test.ts"))
    .map((name) => `test/${name.replaceAll("\\", "/")}`);
  if (mode === "long") return all.filter(playsLong);
  if (mode === "real-client") return all.filter(usesRealClient);
  // CI runs the real client's suites by themselves, through scripts/test-real-client.
  return process.env.SWITCHBOARD_TEST_ALL ? all.filter((file) => !usesRealClient(file)) : all;
}

export default defineConfig(({ mode }) => {
  const files = chooseFiles(mode);
  const settings = {
    // These only end a test that hangs. Many tests start real processes, which a loaded machine starts slowly.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    expect: { poll: { timeout: 45_000, interval: 25 } },
    setupFiles: "test/support/each-file.ts",
    // A project does not inherit `--mode long`.
    env: { MODE: mode },
  };
  return {
    test: {
      maxWorkers: 4,
      // Loading the hub's code takes longer than most files' tests, so files share a process unless they mock a module.
      projects: [
        { test: { ...settings, name: "shared", isolate: false, include: files.filter((file) => !mocksModules(file)) } },
        { test: { ...settings, name: "isolated", include: files.filter(mocksModules) } },
      ],
    },
  };
});
