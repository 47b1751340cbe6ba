import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { confineOf, projectsSchema } from "../../src/config/projects.ts";
import { describeBlocked, findBlocked } from "../../src/confinement/blocked.ts";
import { boundsOf, mayReach, mayRead, mayWrite } from "../../src/confinement/bounds.ts";
import { confinedSettings } from "../../src/confinement/client-settings.ts";
import { clientEnvironment } from "../../src/confinement/environment.ts";
import { readOwnerSettings } from "../../src/confinement/owner-settings.ts";
import { screen } from "../../src/confinement/screen.ts";
import { write } from "../support/git.ts";
import { createWorld, startWorld, tempFolder } from "../support/world.ts";

const WORK = "/u/.cache/sb/1/app";
const parse = (confine) => confineOf(projectsSchema.parse({ app: { path: "/u/app", confine } }).app);
const bounds = boundsOf(
  {
    folder: WORK,
    workspace: WORK,
    gitFolders: ["/u/.cache/sb/mirror"],
    home: "/u/.cache/sb/1/home",
    readOnly: [],
    temp: "/tmp/1",
  },
  parse({
    domains: ["a.test", "*.b.test", "10.0.0.5"],
    read: ["/u/docs", "/u/out/part"],
    write: ["/u/out"],
    env: ["WANTED"],
  }),
  {
    hasSandbox: true,
    userHome: "/u",
    closed: ["/u/.hub", "/u/.cache/sb"],
    private: ["/u/app", "/srv/other", "/tmp"],
    toolchains: ["/u/.cargo/bin", "/u", "/u/.hub/bin", "/srv/other/node_modules/.bin"],
    addresses: ["127.0.0.1", "10.0.0.5"],
    variables: ["PATH", "LC_ALL", "WANTED", "ANTHROPIC_API_KEY", "PATH_TOKEN"],
  },
);

describe("bounds", () => {
  test.each([
    [`${WORK}/a`, true, true],
    ["/u/out/a", true, true],
    ["/u/docs/a", true, false],
    ["/u/.cargo/bin/cargo", true, false],
    ["/usr/bin/git", true, false],
    ...[
      "/u/.ssh/id",
      "/u/docs2",
      "/u/.hub/bin/a",
      "/u/.cache/sb/2/app",
      "/u/app/a",
      "/tmp/2",
      "/srv/other/node_modules/.bin/a",
    ].map((path) => [path, false, false]),
  ])("%s: read %s, write %s", (path, ...expected) => {
    expect([mayRead(bounds, path), mayWrite(bounds, path)]).toEqual(expected);
  });

  test("only the listed domains are reached, and never this machine", () => {
    const hosts = ["a.test", "x.a.test", "xa.test", "b.test", "x.b.test", "xb.test", "localhost", "10.0.0.5", ""];
    expect(hosts.filter((host) => mayReach(bounds, host))).toEqual(["a.test", "x.b.test"]);
  });
});

describe("the client's settings", () => {
  const allow = ["Bash", "Edit(src/**)", "Edit(~/**)", "Write(//etc/**)", "Edit(../**)", "WebFetch(domain:x.test)"];
  const rules = { allow, ask: ["Bash(git push *)"], deny: ["Read(.env)"] };

  test("are strict, and take no allow rule that would widen the sandbox", () => {
    const { permissions, sandbox, disableAllHooks } = confinedSettings(bounds, rules, "/u/.hub/files");
    expect(disableAllHooks).toBe(true);
    expect(permissions).toMatchObject({ ...rules, allow: ["Bash", "Edit(src/**)"] });
    expect(sandbox).toMatchObject({
      failIfUnavailable: true,
      allowUnsandboxedCommands: false,
      network: { strictAllowlist: true },
    });
    expect(sandbox.credentials.envVars.map(({ name }) => name)).toEqual(["ANTHROPIC_API_KEY", "PATH_TOKEN"]);
    expect(sandbox.filesystem.allowRead).not.toContain("/u/out/part");
  });

  test("ask about every shell where there is no sandbox", () => {
    const { permissions } = confinedSettings({ ...bounds, hasSandbox: false }, rules, "/u/.hub/files");
    expect(permissions.ask).toEqual(["Bash(git push *)", "Bash", "PowerShell", "Monitor"]);
  });

  test("keep the meaning of the owner's rules", () => {
    const root = tempFolder();
    vi.stubEnv("CLAUDE_CONFIG_DIR", join(root, "user"));
    onTestFinished(() => vi.unstubAllEnvs());
    write(root, {
      "user/settings.json": '\uFEFF{ "permissions": { "deny": ["Read(/a)", "Read(//b)", "Bash(/bin/rm *)"] } }\r\n',
      "app/.claude/settings.local.json": '{ "permissions": { "deny": ["Edit(/c/**)", 7] } }',
    });
    expect(readOwnerSettings(join(root, "app"), "/work").rules.deny).toEqual([
      `Read(/${root}/user/a)`,
      "Read(//b)",
      "Bash(/bin/rm *)",
      "Edit(//work/c/**)",
      "7",
    ]);
  });
});

test("the client gets known variables only, and no relative PATH", () => {
  const env = { PATH: "/bin:.:node_modules/.bin:", LANG: "C", ANTHROPIC_API_KEY: "k", WANTED: "w" };
  const more = { GH_TOKEN: "t", NODE_OPTIONS: "-r ./a", CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: "1" };
  expect(clientEnvironment({ ...env, ...more }, ["WANTED"])).toEqual({ ...env, PATH: "/bin" });
});

test.each([
  ["Bash", { command: "make" }, {}, "allow"],
  ["Bash", { command: "make" }, { permissionMode: "plan" }, "ask"],
  ["Bash", { command: "make" }, { bounds: { ...bounds, workspace: undefined } }, "ask"],
  ["Bash", { command: "make" }, { bounds: undefined }, "ask"],
  ["Bash", { command: "ls" }, { bounds: { ...bounds, hasSandbox: false }, allowRules: ["Bash"] }, "ask"],
  ["Monitor", { ws: { url: "ws://a.test" } }, {}, "deny"],
  ["WebFetch", { url: "https://a.test/x" }, {}, "allow"],
  ["WebFetch", { url: "https://a.test@c.test/" }, {}, "deny"],
  ["Write", { file_path: "src/a" }, {}, "allow"],
  ["Write", { file_path: "src/a" }, { bounds: undefined }, undefined],
  ["Write", { file_path: "/u/out/a" }, {}, "allow"],
  ["Write", { file_path: "/u/docs/a" }, {}, undefined],
  ["Write", { file_path: "../../2/app/a" }, {}, undefined],
  ["Write", { file_path: "sub/.GIT/config" }, {}, "deny"],
  ["Write", { file_path: ".git/commondir" }, { bounds: { ...bounds, workspace: undefined } }, "deny"],
  ["Edit", { file_path: ".claude/settings.json" }, {}, undefined],
  ["Read", { file_path: "/u/docs/a" }, {}, "allow"],
  ["Read", { file_path: "/proc/self/environ" }, {}, undefined],
  ["Read", { file_path: "/u/.hub/files/theirs" }, {}, "deny"],
])("screening case %#: %s %j", (tool, input, { permissionMode, ...more }, decision) => {
  const reach = { folder: WORK, sharedFolders: ["/u/.hub/files"], isOwn: () => false, allowRules: [], bounds, ...more };
  expect(screen({ tool, input, cwd: WORK, permissionMode }, reach)?.decision).toBe(decision);
});

test.each([
  ["Bash", {}, "deny network-outbound c.test:443 (host is not on the allow list)", /c\.test.*app\.confine\.domains/],
  ["Bash", {}, "deny network-outbound 127.0.0.1:80 (host is on the deny list)", /127\.0\.0\.1, which no setting/],
  ["Bash", {}, "touch: cannot touch '/u/docs/a': Read-only file system", /~\/docs\/a.*confine\.write/],
  ["Bash", {}, "/bin/bash: line 1: /opt/a: Read-only file system", /to \/opt\/a.*confine\.write/],
  ["Bash", {}, "cat: /u/absent: No such file or directory", /^$/],
  ["Read", { file_path: "/u/notes" }, "", /~\/notes.*confine\.read/],
  ["Read", { file_path: "/u/.hub/.env" }, "", /which no setting allows/],
  ["Read", { file_path: "absent" }, "", /^$/],
  ["WebFetch", { url: "https://c.test/x" }, "", /c\.test.*confine\.domains/],
  ["WebFetch", { url: "http://x.localhost/" }, "", /which no setting allows/],
])("what stopped %s %j %s", (tool, input, result, expected) => {
  const found = findBlocked({ tool, input, result, isError: true }, bounds);
  expect(found.map((each) => describeBlocked("app", each)).join("\n")).toMatch(expected);
});

describe("confine in the config", () => {
  test.each([[undefined], [true], ["true"], [{}]])("%j confines", (typed) => {
    expect(parse(typed)).toEqual({ domains: [], read: [], write: [], env: [], mcpServers: [] });
  });
  test.each([[false], ["false"], ["False"]])("%j does not", (typed) => expect(parse(typed)).toBeUndefined());
  test.each([["a.test"], [["A.Test"]], [["https://a.test:8443/simple/"]], [[" a.test "]]])(
    "%j is a domain",
    (domains) => {
      expect(parse({ domains }).domains).toEqual(["a.test"]);
    },
  );
  test.each([
    [{ domains: ["*"] }, /example\.com/],
    [{ domains: ["*.com"] }, /example\.com/],
    [{ domains: ["http://localhost:3000"] }, /own ports/],
    [{ domains: ["127.0.0.1"] }, /own ports/],
    [{ domain: ["a.test"] }, /domain/],
  ])("%j is refused", (typed, cause) => expect(() => parse(typed)).toThrow(cause));

  test("a setting that would open the hub's folder stops that project alone, and status says why", async () => {
    const world = await startWorld();
    const confines = {
      read: { read: [world.root] },
      write: { write: [join(world.home.root, "files")] },
      home: { read: ["~"] },
      fine: { read: ["~/docs"] },
    };
    const projects = Object.entries(confines).map(([name, confine]) => [name, { path: world.project(name), confine }]);
    await world.configure({ projects: Object.fromEntries(projects) });
    const troubled = async () =>
      (await world.status()).projects.filter(({ trouble }) => trouble).map(({ name }) => name);
    await expect.poll(troubled, { timeout: 10_000 }).toEqual(["read", "write", "home"]);
    expect(await world.cli("status")).toContain(`${world.root} would open the hub's own folder`);
  });

  test("status names the hooks and servers that are off, until confine is set", async () => {
    const world = await createWorld();
    const path = world.project("app");
    write(path, {
      ".mcp.json": '{"mcpServers":{"db":{"command":"db"}}}',
      ".claude/settings.json": '{"hooks":{"Stop":[]}}',
    });
    world.writeConfig({ projects: { app: { path } } });
    await world.serve();
    expect(await world.cli("status")).toContain("your hooks and the MCP servers db are off");
    await world.configure({ projects: { app: { path, confine: {} } } });
    expect(await world.cli("status")).not.toContain("are off");
  });
});
