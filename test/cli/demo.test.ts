import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CLI, isRunning, tempFolder } from "../support/world.ts";

function startDemo(more) {
  const [user, temporary] = [tempFolder(), tempFolder()];
  const env = {
    PATH: process.env.PATH,
    HOME: user,
    CLAUDE_CONFIG_DIR: user,
    SWITCHBOARD_HOME: user,
    TMPDIR: temporary,
    ...more,
  };
  const child = spawn(process.execPath, [CLI, "demo"], { env, cwd: user });
  const closed = once(child, "close");
  onTestFinished(() => child.kill() && closed);
  const demo = {
    child,
    closed,
    output: "",
    type: (line) => child.stdin.write(`${line}\n`),
    async shows(pattern) {
      await expect.poll(() => demo.output).toMatch(pattern);
      return pattern.exec(demo.output);
    },
    async endsCleanly() {
      expect(await closed, demo.output).toEqual([0, null]);
      expect([...readdirSync(user), ...readdirSync(temporary)]).toEqual([]);
    },
  };
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text) => (demo.output += text));
  return demo;
}

test("the demo follows a failure to its fix on the branch, and then takes commands and requests", async () => {
  const demo = startDemo();
  const [, pid] = await demo.shows(
    /1\. .*cart.*failure.*2\. .*Process (\d+) .*not Claude.*3\. .*\(id (\w+)\).*PASSED.*\+ .*price \* quantity.*4\. .*"yes \2".*Published.*5\. .*\w{7} Count each item.*Add up the cart/s,
  );
  expect(isRunning(Number(pid))).toBe(true);

  const [, token, url, page] = await demo.shows(/curl -d .*X-Sender: ([\w-]+)\S* (\S+)\s+Or in a browser:\s+(\S+)\n/);
  expect((await fetch(page)).ok).toBe(true);
  await fetch(url, { method: "POST", body: "from curl", headers: { "x-sender": token } });
  await demo.shows(/\[Claude would read\] <channel .*>from curl</);
  demo.type("ask make clean");
  const [, id] = await demo.shows(/\[the sender reads\] Session stand-in .*\(id (\w+)\)/);
  demo.type(`no ${id}`);
  await demo.shows(/gets the verdict\] deny/);
  demo.type(`send /use shop\nsend who are you?`);
  await demo.shows(/\[the sender reads\] This is the demo's scripted stand-in, not Claude/);

  demo.type("quit");
  await demo.endsCleanly();
  expect(isRunning(Number(pid))).toBe(false);
});

test("a demo whose project cannot start says why, and ends", async () => {
  const preload = join(tempFolder(), "fail.cjs");
  writeFileSync(preload, 'if (/stand-in-worker/.test(process.argv[1])) { console.error("broken"); process.exit(3); }');
  const demo = startDemo({ NODE_OPTIONS: `--require ${preload}` });
  expect(await demo.closed).toEqual([1, null]);
  expect(demo.output).toMatch(/The demo cannot go on.*broken/s);
});

test("a demo that is interrupted in its story leaves nothing behind", async () => {
  const demo = startDemo();
  await once(demo.child.stdout, "data");
  demo.child.kill("SIGINT");
  await demo.endsCleanly();
});

test("a browser that the demo opens gets the user's own folders", { timeout: 60_000 }, async () => {
  const bin = tempFolder();
  const [preload, seen] = [join(bin, "terminal.cjs"), join(bin, "seen")];
  writeFileSync(preload, 'if (process.argv[2] === "demo") process.stdin.isTTY = process.stdout.isTTY = true;');
  for (const opener of ["open", "xdg-open"])
    writeFileSync(join(bin, opener), `#!/bin/sh\necho "$XDG_CACHE_HOME" > "${seen}"\n`, { mode: 0o755 });
  writeFileSync(seen, "");
  const cache = tempFolder();
  const PATH = `${bin}:${process.env.PATH}`;
  const demo = startDemo({ PATH, XDG_CACHE_HOME: cache, NODE_OPTIONS: `--require ${preload}` });
  await expect.poll(() => readFileSync(seen, "utf8"), { timeout: 50_000 }).toBe(`${cache}\n`);
  demo.child.kill("SIGINT");
  await demo.endsCleanly();
});
