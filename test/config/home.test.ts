import fs, { cpSync, mkdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import Sqlite from "libsql";
import { expect, onTestFinished, test, vi } from "vitest";
import { checkSocketFolder, createHome, findHome, PIPE_KEY_FILE } from "../../src/config/home.ts";
import { tempFolder } from "../support/world.ts";

const refusal = (pattern) =>
  expect.objectContaining({ kind: expect.any(String), message: expect.stringMatching(pattern) });

/** A path of exactly this many characters, in names that any file system takes. */
function pathOfLength(length) {
  let path = tempFolder();
  while (length - path.length > 150) path = join(path, "a".repeat(100));
  return join(path, "b".repeat(length - path.length - 1));
}

test("the Windows pipe's name is stable, and cannot be worked out from the home's path", () => {
  const [root, copy] = [join(tempFolder(), "state"), join(tempFolder(), "state")];
  const { socket } = findHome(root, "win32");
  expect(socket).toMatch(/^\\\\\.\\pipe\\switchboard-[0-9a-f]{24}$/);
  expect(statSync(join(root, PIPE_KEY_FILE)).mode & 0o077).toBe(0);
  fs.appendFileSync(join(root, PIPE_KEY_FILE), "the key of a process that lost the race\n");
  expect(findHome(root, "win32").socket).toBe(socket);

  cpSync(root, copy, { recursive: true });
  expect(findHome(copy, "win32").socket).not.toBe(socket);
  writeFileSync(join(root, PIPE_KEY_FILE), "");
  expect(findHome(root, "win32").socket).not.toBe(socket);
});

// These faults are injected, since the tests may run as root and cannot mount a disk.
test.each([
  ["mkdirSync", "EACCES", /may not write there.*SWITCHBOARD_HOME/],
  ["accessSync", "EACCES", /may not write there.*SWITCHBOARD_HOME/],
  ["chmodSync", "EROFS", /read-only.*SWITCHBOARD_HOME/],
  ["mkdirSync", "EROFS", /read-only.*SWITCHBOARD_HOME/],
  ["mkdirSync", "ENOSPC", /full\. Free some space/],
  ["mkdirSync", "EIO", /EIO: it broke.*SWITCHBOARD_HOME/],
])("when %s fails with %s, the cause and the fix are named", (call, code, pattern) => {
  const home = findHome(join(tempFolder(), "state"));
  const spy = vi.spyOn(fs, call).mockImplementation((_path, options) => {
    // On a real read-only mount, Node's recursive mkdir hides the cause in this way.
    throw Object.assign(new Error(`${code}: it broke`), { code: options?.recursive ? "ENOENT" : code });
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
  expect(() => createHome(home)).toThrow(refusal(pattern));
});

test("a file in the way, a broken link and an overlong name are each explained", () => {
  const folder = tempFolder();
  writeFileSync(join(folder, "file"), "");
  symlinkSync(join(folder, "unplugged/drive"), join(folder, "link"));
  for (const check of [createHome, checkSocketFolder, ({ root }) => findHome(root, "win32")])
    expect(() => check(findHome(join(folder, "file")))).toThrow(refusal(/a file stands where a folder is needed/));
  expect(() => createHome(findHome(join(folder, "link")))).toThrow(refusal(/behind a link/));
  expect(() => createHome(findHome(join(folder, "n".repeat(300))))).toThrow(refusal(/too long.*shorter path/));
});

test("the longest home that SQLite can open is accepted, and a longer one is refused", () => {
  // The socket of such a home would be under /tmp, which this test leaves alone.
  const homeOfLength = (length) => ({ ...findHome(pathOfLength(length)), socket: join(tempFolder(), "hub.sock") });
  const [longest, tooLong] = [homeOfLength(489), homeOfLength(490)];
  createHome(longest);
  new Sqlite(longest.database).close();
  expect(() => createHome(tooLong)).toThrow(refusal(/too long for the database.*shorter by 1 or more/));
  mkdirSync(tooLong.root, { recursive: true });
  expect(() => new Sqlite(tooLong.database)).toThrow();

  createHome(homeOfLength(236), "win32");
  expect(() => createHome(homeOfLength(237), "win32")).toThrow(refusal(/too long/));
});
