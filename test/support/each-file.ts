import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, vi } from "vitest";

// Node reads extra certificates at every start, which can double its cost. Only installing a package needs them.
if (!process.env.SWITCHBOARD_TEST_ALL) delete process.env.NODE_EXTRA_CA_CERTS;

// A hub in this process would otherwise put workspaces in the real home folder, and read its git config.
const cache = mkdtempSync(join(tmpdir(), "sb-cache-"));
Object.assign(process.env, { XDG_CACHE_HOME: cache, GIT_CONFIG_GLOBAL: join(cache, "gitconfig") });

// Test files share a process, so each must leave it as it found it.
afterAll(() => {
  rmSync(cache, { recursive: true, force: true, maxRetries: 5 });
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});
