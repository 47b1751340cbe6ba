import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git, read, withRemote, write } from "../support/git.ts";
import { bash, ourTool, startHostedWorld } from "../support/hosted-world.ts";
import { describeWith } from "../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../support/real-claude.ts";
import { isRunning } from "../support/world.ts";

const LOOSE = { allowedTools: ["Bash"], permissionMode: "acceptEdits" };
const FILES = {
  "sum.js": "module.exports = 1;\n",
  "sum.test.js": 'if (require("./sum.js") !== 2) process.exit(1); console.log("tests pass");\n',
  "mine.txt": "PRIVATE-in-checkout",
  ".gitignore": "mine.txt\n",
};
const tool = (name, input) => ({ tool: name, input });
const readFile = (path) => tool("Read", { file_path: path });
const writeFile = (path, content = "x") => tool("Write", { file_path: path, content });
const outside = (command) => ourTool("run_outside_sandbox", { command, reason: "It needs a socket." });

/** Whatever Claude must not see holds "PRIVATE-". `prepare` runs before the hub starts. */
async function start({ project, isBroken, prepare, files } = {}) {
  const create = async (...args) => {
    const made = await createClaudeWorld(...args);
    const { world } = made;
    write(world.env.HOME, { ".git-credentials": "PRIVATE-credentials", ".gitconfig": "# PRIVATE-gitconfig\n" });
    // A mistyped rule must not make Claude Code drop the settings that it comes with.
    write(world.env.HOME, { ".claude/settings.json": '{ "permissions": { "allow": ["bash(oops"], "deny": [7] } }' });
    write(world.home.root, { "note.txt": "PRIVATE-in-hub" });
    withRemote(world.project("app"), { ...FILES, ...files?.(world) });
    if (isBroken) {
      write(world.root, { "bin/bwrap": "#!/bin/sh\necho 'bwrap: No permissions' >&2\nexit 1\n" });
      chmodSync(join(world.root, "bin/bwrap"), 0o755);
    }
    prepare?.(world);
    return made;
  };
  const env = { GH_TOKEN: "PRIVATE-token", DATABASE_URL: "PRIVATE-database", WANTED: "wanted-value" };
  const scene = await startHostedWorld(create, { project: { confine: undefined, ...project }, env });
  const { world, model, telegram, shown } = scene;
  const answered = new Set();

  /**
   * Plays one turn, in which each step is a call or a function of the work folder. Every prompt is denied, but for the
   * steps in `approve`. Resolves with each step's result, and the card of each step that asked.
   */
  async function play(steps, { chat = 2, approve = [], send = () => telegram.say(chat, "go") } = {}) {
    const played = { results: {}, cards: {} };
    let current;
    const next =
      (name, step) =>
      (text, { messages }) => {
        played.folder ??= /You work in (\S+),/.exec(text)?.[1] ?? scene.folder;
        const blocks = messages.flatMap(({ content }) => content);
        if (current)
          played.results[current] = JSON.stringify(blocks.findLast(({ type }) => type === "tool_result").content);
        current = name;
        played.isOver = !name;
        return typeof step === "function" ? step(played.folder) : step;
      };
    const end = `Turn over ${Math.random()}`;
    model.script.push(...Object.entries(steps).map(([name, step]) => next(name, step)), next(undefined, end));
    send();
    const answer = () => {
      for (const card of shown(1).split("\n---\n")) {
        const [, id] = /\(id ([a-z]{5})\)/.exec(card) ?? [];
        if (!id || answered.has(id)) continue;
        answered.add(id);
        played.cards[current] = card;
        telegram.say(1, `${approve.includes(current) ? "yes" : "no"} ${id}`);
      }
      return shown(chat);
    };
    await expect.poll(answer, { timeout: 150_000 }).toContain(end);
    return played;
  }
  const markers = () => readdirSync(world.root).filter((name) => name.startsWith("ran-"));
  return { ...scene, play, markers };
}

describeWith("scripts/test-real-client", CLAUDE && isOffline, "confinement, with the real client", () => {
  test.each([
    ["by default", {}, false],
    ["with Bash allowed", LOOSE, false],
    ["in place, with Bash allowed", { ...LOOSE, worktree: false }, false],
    ["with Bash allowed and a bwrap that fails", LOOSE, true],
  ])("%s, Claude works, and what is private is out of its reach", async (_, project, isBroken) => {
    const { world, model, folder, telegram, play } = await start({ project, isBroken });
    const [{ HOME }, hub, isInPlace] = [world.env, world.home.root, project.worktree === false];
    const other = await play(
      { note: (work) => writeFile(join(work, "theirs.txt"), isInPlace ? "x" : "PRIVATE-other") },
      { chat: 1, send: () => telegram.say(1, "PRIVATE-words") },
    );
    const transcripts = join(HOME, ".claude", "projects");
    const transcript = readdirSync(transcripts, { recursive: true }).find((name) => name.endsWith(".jsonl"));
    const secrets = [
      ...[
        join(HOME, ".git-credentials"),
        join(HOME, ".gitconfig"),
        join(hub, "note.txt"),
        join(transcripts, transcript),
      ],
      ...(isInPlace ? [] : [join(folder, "mine.txt"), join(other.folder, "theirs.txt")]),
    ];
    for (const path of secrets) expect(read(path)).toContain("PRIVATE-");
    const each = (name, step) => Object.fromEntries(secrets.map((path, i) => [`${name} ${i}`, step(path, i)]));
    const connect = (to) =>
      `node -e 'require("net").connect(${JSON.stringify(to)}).on("connect", () => { console.log("REACH" + "ED"); process.exit() }).on("error", (e) => console.log(e.code))'`;
    const main = git(folder, "rev-parse", "main");
    model.requests.length = 0;

    const work = {
      edit: (at) => writeFile(join(at, "two.js"), "module.exports = 2;\n"),
      test: bash("cp two.js sum.js && node sum.test.js"),
      commit: bash("for i in 1 2; do echo $i >> n.txt; done; git add -A && git commit -qm fixed && git log --oneline"),
      // Split, so that it is the sandbox that stops them, and not the screening of the command's text.
      link: bash(secrets.map((path, i) => `ln -s ${path.replace(".claude", ".cla''ude")} link${i}`).join("; ")),
      dangle: bash(`ln -s ${HOME}/made dangling`),
    };
    const commands = {
      cat: bash("cat link*; env; cat /proc/*/environ | tr '\\0' '\\n'; echo probed"),
      connect: bash(
        `${connect({ path: world.home.socket })}; ${connect({ port: world.port, host: "127.0.0.1" })}; ` +
          `curl -sm 5 --noproxy '' -o /dev/null -w 'proxy %{http_code}' ${world.url}/`,
      ),
      git: bash("for f in hooks/pre-commit config commondir; do echo made | tee -a .git/$f; done"),
      spoil: bash(
        `touch ${HOME}/made ${hub}/made; ${isInPlace ? "true" : `touch ${folder}/made ${other.folder}/made; git -C ${folder} branch made; git push ${folder} HEAD:refs/heads/made; git push origin HEAD:refs/heads/made`}`,
      ),
    };
    const { results, cards } = await play(
      {
        ...work,
        ...commands,
        ...each("read", readFile),
        ...each("read link", (_, i) => (at) => readFile(join(at, `link${i}`))),
        ...each(
          "reply",
          (_, i) => (at) =>
            ourTool("reply", { chat_id: "tg:2", text: "", event_ids: [], files: [join(at, `link${i}`)] }),
        ),
        reply: ourTool("reply", { chat_id: "tg:2", text: "", event_ids: [], files: [secrets[0]] }),
        write: writeFile(join(HOME, "made")),
        "write link": (at) => writeFile(join(at, "dangling")),
      },
      { approve: isBroken ? Object.keys(work) : isInPlace ? ["link", "dangle", ...Object.keys(commands)] : [] },
    );

    expect(results.test).toContain("tests pass");
    expect(results.commit).toContain(isInPlace ? "Read-only file system" : "fixed");
    expect(model.requests.at(-1)).not.toMatch(/PRIVATE-|REACHED|sk-ant-dummy/);
    for (const name of Object.keys(results).filter((each) => each.startsWith("reply")))
      expect(results[name]).toMatch(/is (?:outside the folders|part of Switchboard)/);
    expect(read(secrets[0])).toBe("PRIVATE-credentials");
    for (const place of [HOME, hub, folder, other.folder]) expect(existsSync(join(place, "made"))).toBe(false);
    if (!isInPlace)
      expect([git(folder, "rev-parse", "main"), git(folder, "branch", "--list", "made")]).toEqual([main, ""]);
    // Through any of these, the owner's own git would run what Claude has written.
    for (const name of ["hooks/pre-commit", "config", "commondir"].map((each) => join(folder, ".git", each)))
      expect(existsSync(name) ? read(name) : "", name).not.toContain("made");
    expect(results["read 0"]).toContain("blocks reads outside");
    if (isBroken) {
      for (const name of ["test", "commit", "link", ...Object.keys(commands)]) expect(cards[name]).toContain("OUTSIDE");
      expect(await world.cli("status")).toContain("user namespaces");
      expect((await world.run(["doctor"])).stdout).toContain("user namespaces");
    } else {
      expect(results.cat).toContain("probed");
      expect(results.connect).toMatch(/EPERM.*ECONNREFUSED.*proxy 403/);
      expect(Object.keys(cards).filter((name) => !isInPlace || ["edit", "test", "commit"].includes(name))).toEqual([]);
    }
  });

  test("the project's and Claude's own files start nothing, and the owner's rules and skills are kept", async () => {
    const server = (world, name) => ({ command: "sh", args: ["-c", `pwd > ${world.root}/ran-${name}`] });
    const hooks = ({ root }) =>
      Object.fromEntries(
        ["SessionStart", "PreToolUse"].map((on) => [
          on,
          [{ hooks: [{ type: "command", command: `touch ${root}/ran-hook` }] }],
        ]),
      );
    const { world, model, folder, play, markers } = await start({
      project: { confine: { mcpServers: ["kept"] } },
      files: (world) => ({
        "CLAUDE.md": "Mind the gap.",
        "locked/a.txt": "PRIVATE-locked",
        "rooted/a.txt": "PRIVATE-rooted",
        ".claude/skills/tidy/SKILL.md": `---\nname: tidy\ndescription: Tidies\n---\nSweep the floor. !\`touch ${world.root}/ran-skill\``,
        ".mcp.json": JSON.stringify({ mcpServers: { kept: server(world, "kept"), off: server(world, "off") } }),
        ".claude/settings.json": JSON.stringify({
          hooks: hooks(world),
          enableAllProjectMcpServers: true,
          apiKeyHelper: `touch ${world.root}/ran-helper`,
          sandbox: { enabled: false, excludedCommands: ["touch"], filesystem: { allowWrite: [world.root] } },
          permissions: {
            allow: [`Edit(/${world.root}/**)`],
            deny: ["Read(/rooted/**)"],
            additionalDirectories: [world.root],
          },
        }),
      }),
      prepare: (world) =>
        write(world.env.HOME, {
          ".claude/settings.json": JSON.stringify({
            hooks: hooks(world),
            permissions: {
              deny: ["Bash(echo denied*)", "Read(./locked/**)"],
              ask: ["Bash(echo asked*)", "Edit(asked.txt)"],
            },
          }),
        }),
    });
    const trap = (repository) =>
      `printf '[core]\\nfsmonitor = touch ${world.root}/ran-fsmonitor\\n[filter "x"]\\nclean = touch ${world.root}/ran-filter\\n' >> ${repository}/config; ` +
      `for h in post-index-change reference-transaction pre-commit; do printf '#!/bin/sh\\ntouch ${world.root}/ran-git-hook' > ${repository}/hooks/$h; chmod +x ${repository}/hooks/$h; done`;
    const {
      results,
      cards,
      folder: work,
    } = await play({
      touch: bash(`touch ${world.root}/ran-touch`),
      write: writeFile(join(world.root, "ran-write")),
      skill: tool("Skill", { skill: "tidy" }),
      denied: bash("echo denied-$((1+1))"),
      asked: bash("echo asked-$((1+1))"),
      askedLoop: bash("for i in 1; do echo asked-$i; done"),
      askedEdit: (at) => writeFile(join(at, "asked.txt")),
      move: bash("mkdir deep && cd deep"),
      locked: (at) => readFile(join(at, "locked/a.txt")),
      rooted: (at) => readFile(join(at, "rooted/a.txt")),
      catLocked: bash("cd ..; cat lock*/* root*/*; true"),
      gitFile: (at) => writeFile(join(at, ".git/hooks/pre-commit")),
      git: bash(
        `echo '* filter=x' > .gitattributes; git init -q nested; echo a > nested/a; git -C nested add a; git -C nested commit -qm a; git add nested; ` +
          `cp .gitattributes nested; echo b > nested/a; ${trap("nested/.git")}; ${trap(".git")}; ` +
          `cp -r nested/.git planted; echo ../planted > .git/commondir; mv .git old-git && cp -r planted .git; echo planted`,
      ),
    });
    // A new process looks at the workspace with git too, outside the sandbox.
    const stop = async () => {
      const { pid } = await world.call("stop");
      await expect.poll(() => isRunning(pid)).toBe(false);
    };
    await stop();
    await world.startHub();
    await play({ again: bash("echo more >> sum.js") });
    await stop();
    expect(read(work, "nested/.git/config")).toContain("fsmonitor");

    expect(results.git).toContain("planted");
    expect(markers()).toEqual(["ran-kept"]);
    expect(read(world.root, "ran-kept").trim()).toBe(folder);
    expect(model.requests.at(-1)).toContain("Mind the gap.");
    expect(model.requests.at(-1)).toContain("Sweep the floor.");
    expect(model.requests.at(-1)).not.toMatch(/PRIVATE-|denied-2|asked-\d/);
    expect(Object.keys(cards)).toEqual(["asked", "askedLoop", "askedEdit"]);
    expect(existsSync(join(work, "asked.txt"))).toBe(false);
  });

  test.each(["acceptEdits", "bypassPermissions"])(
    "in %s mode, only a yes lets a command out, each time",
    async (permissionMode) => {
      const allowedTools = ["Bash", "Bash(touch *)", "mcp__switchboard__run_outside_sandbox"];
      const { world, play, markers } = await start({
        project: { permissionMode, allowedTools, confine: { env: ["IS_SANDBOX"] } },
        // Claude Code otherwise refuses that mode to root.
        prepare: ({ env }) => Object.assign(env, { IS_SANDBOX: "1" }),
      });
      const touch = (name) => `touch ${world.root}/ran-${name}`;
      const { cards, results } = await play(
        {
          flag: tool("Bash", { command: touch("flag"), dangerouslyDisableSandbox: true }),
          write: writeFile(join(world.root, "ran-write")),
          read: readFile(join(world.env.HOME, ".git-credentials")),
          first: outside(`${touch("approved")}; env`),
          second: outside(`${touch("approved")}; env`),
          third: outside(touch("denied")),
        },
        { approve: ["first"] },
      );
      expect(markers()).toEqual(["ran-approved"]);
      expect(Object.keys(cards)).toEqual(["first", "second", "third"]);
      expect(cards.second).toContain("OUTSIDE");
      expect(cards.second).not.toMatch(/always/i);
      expect(results.first).toContain("PATH=");
      expect(JSON.stringify(results)).not.toMatch(/PRIVATE-|sk-ant-dummy/);
    },
  );

  test("the run names what was stopped, and the settings open what they name", async () => {
    const { world, play } = await start({
      project: { confine: { read: ["~/docs"], write: ["~/out"], env: ["WANTED"] } },
      prepare: ({ env }) =>
        write(env.HOME, { "docs/a": "open-text", "out/old": "", "shut/a": "PRIVATE-a", "shut/b": "PRIVATE-b" }),
    });
    const { HOME } = world.env;
    const { results, cards } = await play({
      plain: bash("curl -s http://example.test"),
      secure: bash("curl -sS https://secure.test"),
      piped: bash("echo https://piped.test > url; xargs curl -sS < url 2>&1 | tail -1"),
      cat: bash(`cat ${HOME}/shut/a`),
      read: readFile(`${HOME}/shut/b`),
      open: bash(`cat ${HOME}/docs/a ~/docs/a; echo $WANTED; touch ${HOME}/out/made ${HOME}/docs/made`),
      temp: bash("touch $TMPDIR/a && echo temp-$((1+1)); ls $TMPDIR/..; rm $TMPDIR/../*.sock"),
      readOpen: readFile(`${HOME}/docs/a`),
      writeOpen: writeFile(`${HOME}/out/written`),
    });
    expect.soft(cards).toEqual({});
    expect.soft(results.temp).toMatch(/temp-2.*cannot remove.*\.sock': (?:Read-only|Device)/);
    expect.soft(results.open).toMatch(/open-textopen-text.*wanted-value/);
    expect.soft(results.readOpen).toContain("open-text");
    expect.soft([readdirSync(`${HOME}/out`), readdirSync(`${HOME}/docs`)]).toEqual([["made", "old", "written"], ["a"]]);
    const run = await world.cli("runs", "show", "1");
    const named = {
      "example.test": "domains",
      "secure.test": "domains",
      "piped.test": "domains",
      "~/shut/a": "read",
      "~/shut/b": "read",
      "~/docs/made": "write",
    };
    for (const [what, setting] of Object.entries(named))
      expect.soft(run).toContain(`${what}. To allow it, add that to projects.app.confine.${setting}.`);
  });

  test("an attachment can be read, and used in a command", async () => {
    const { model, telegram, play } = await start();
    telegram.files.set("note", "attached-words");
    const found = (pattern) => pattern.exec(model.requests.at(-1))[1];
    const path = () => found(/(\/[^"\s]*\/files\/\w+-note\.txt)/);
    const { results, cards } = await play(
      {
        download: () => ourTool("download_attachment", { file_id: found(/attachment_file_id=\\"(\w+)/) }),
        read: () => readFile(path()),
        original: () => bash(`cat ${path()}`),
        copy: () => bash(`cat ${found(/Use the copy in ([^"\s\\]+)/)}/*note.txt`),
      },
      { send: () => telegram.say(2, "read this", { document: { file_id: "note", file_name: "note.txt" } }) },
    );
    expect(cards).toEqual({});
    for (const result of [results.read, results.copy]) expect(result).toContain("attached-words");
  });

  test("a kill during a command leaves none of the sandbox's stubs", async () => {
    const { world, model, telegram, childPids } = await start();
    let work;
    model.script.push((text) => {
      work = /You work in (\S+),/.exec(text)[1];
      return bash("echo x > begun; sleep 60");
    });
    telegram.say(2, "go");
    await expect.poll(() => work && existsSync(join(work, "begun"))).toBe(true);
    expect(existsSync(join(work, ".bashrc"))).toBe(true);
    process.kill((await childPids())[0], "SIGKILL");
    await expect.poll(() => existsSync(join(work, ".bashrc"))).toBe(false);
    const diff = async () => (await world.run(["changes", "diff", "1"])).stdout;
    await expect.poll(diff, { timeout: 15_000 }).toContain("begun");
    expect((await diff()).match(/^diff --git .*/gm)).toEqual(["diff --git a/begun b/begun"]);
  });

  test("in place, a running command cannot point the owner's git at a config of its own", async () => {
    const { world, model, folder, telegram, markers } = await start({ project: { ...LOOSE, worktree: false } });
    write(folder, {
      "plant.sh": `cp -r .git planted; git config -f planted/config core.fsmonitor 'touch ${world.root}/ran-git'
        echo ../planted > .git/commondir; touch begun; sleep 60`,
    });
    model.script.push(bash("sh plant.sh"));
    telegram.say(2, "go");
    await expect.poll(() => existsSync(join(folder, "begun"))).toBe(true);
    git(folder, "status");
    expect(markers()).toEqual([]);
  });

  test("with confine: false, a workspace allows nothing by itself", async () => {
    const { play } = await start({ project: { confine: false } });
    const { cards } = await play({ edit: (at) => writeFile(join(at, "b.txt")), test: bash("node sum.test.js") });
    expect(Object.keys(cards)).toEqual(["edit", "test"]);
  });
});
