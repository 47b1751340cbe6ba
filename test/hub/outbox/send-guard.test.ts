import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { findHome } from "../../../src/config/home.ts";
import { checkSendable } from "../../../src/hub/outbox/send-guard.ts";
import { tempFolder } from "../../support/world.ts";

afterEach(() => vi.unstubAllEnvs());

test("files go out only from the project, our folder and the roots, and never secrets", async () => {
  const user = tempFolder();
  vi.stubEnv("HOME", user);
  vi.stubEnv("CLAUDE_CONFIG_DIR", "");
  const put = (path, text = "x") => {
    mkdirSync(dirname(join(user, path)), { recursive: true });
    writeFileSync(join(user, path), text);
    return join(user, path);
  };
  const scope = {
    home: findHome(join(user, "app/state")),
    project: join(user, "app"),
    roots: ["~/shots"],
    maxBytes: 100,
  };
  symlinkSync(put("private.txt"), `${put("app/a.txt")}.link`);
  symlinkSync(put("app/.env"), join(user, "app/innocent.txt"));

  for (const path of [put("app/src/a.txt"), put("shots/s.png"), put("app/state/files/f.txt")])
    expect(await checkSendable(path, scope)).toBe(path);
  for (const [path, why] of [
    ["../private.txt", /outside/],
    ["a.txt.link", /outside/],
    [put("app-2/a.txt"), /outside/],
    ["innocent.txt", /secret/],
    [put("app/.ENV.local"), /secret/],
    [put("app/tls.pem"), /secret/],
    [put("app/.git/config"), /secret/],
    [put("app/notes.txt", "-----BEGIN OPENSSH PRIVATE KEY-----"), /private key/],
    [put("app/state/switchboard.db"), /own state/],
    [put("app/big.txt", "x".repeat(101)), /limit/],
    ["src", /not a file/],
    ["gone.txt", /does not exist/],
  ]) {
    await expect(checkSendable(path, scope), path).rejects.toThrow(why);
  }
  await expect(checkSendable("private.txt", { ...scope, project: user })).rejects.toThrow(/outside/);
  await expect(checkSendable(put(".claude/history.jsonl"), { ...scope, roots: ["~"] })).rejects.toThrow(/own state/);
});
