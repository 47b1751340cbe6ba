import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { read, withRemote, write } from "../support/git.ts";
import { bash } from "../support/hosted-world.ts";
import { describeWith, works } from "../support/needs.ts";
import { MIRROR, MIRROR_HOST, startMirror } from "../support/package-mirror.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../support/real-claude.ts";

const output = (script) => execFileSync("sh", ["-ec", script], { encoding: "utf8" }).trim();

/** By hard links where that is allowed, as toolchains are large. */
function place(from, to) {
  mkdirSync(dirname(to), { recursive: true });
  if (!works("cp", "-alT", realpathSync(from), to)) output(`rm -rf '${to}'; cp -RT '${realpathSync(from)}' '${to}'`);
}

const PROJECTS = [
  {
    name: "Node",
    program: "npm",
    install(prefix) {
      place(process.execPath, join(prefix, "bin/node"));
      place(join(realpathSync(output("command -v npm")), "../.."), join(prefix, "lib/node_modules/npm"));
      symlinkSync("../lib/node_modules/npm/bin/npm-cli.js", join(prefix, "bin/npm"));
    },
    settings: { ".npmrc": `registry=${MIRROR}/npm/\n//${MIRROR_HOST}:8080/npm/:_authToken=DUMMY-TOKEN\n` },
    files: {
      ".gitignore": "node_modules\n",
      "package.json": JSON.stringify({ scripts: { test: "node test.js" }, dependencies: { answer: "1.0.0" } }),
      "test.js": 'require("assert").equal(require("answer"), 41);\n',
    },
    broken: "test.js",
    failure: "42 == 41",
    cache: ".npm/_cacache",
    fromCache: "rm -r node_modules && npm install --offline --no-package-lock",
  },
  {
    name: "Python",
    program: "python3",
    install(prefix) {
      const [program, library] = output(
        `python3 -c 'import os, sys; print(sys._base_executable); print(os.path.dirname(os.__file__))'`,
      ).split("\n");
      place(program, join(prefix, "bin/python3"));
      place(library, join(prefix, "lib", library.split("/").at(-1)));
    },
    settings: {
      ".config/pip/pip.conf": `[global]\nindex-url = ${MIRROR.replace("//", "//me:DUMMY-TOKEN@")}/simple\ntrusted-host = ${MIRROR_HOST}\n`,
    },
    files: {
      ".gitignore": ".venv\n__pycache__\n",
      "requirements.txt": "answer==1.0\n",
      "test_it.py":
        "import answer, unittest\nclass It(unittest.TestCase):\n  def test(self): self.assertEqual(answer.VALUE, 41)\n",
    },
    broken: "test_it.py",
    failure: "42 != 41",
    cache: ".cache/pip",
    fromCache: "rm -r .venv/lib/*/site-packages/answer* && .venv/bin/pip install -r requirements.txt",
  },
  {
    name: "Rust",
    program: "cargo",
    install(prefix) {
      for (const part of ["bin", "lib"]) place(join(output("rustc --print sysroot"), part), join(prefix, part));
    },
    settings: {
      ".cargo/config.toml": `[source.crates-io]\nreplace-with = "ours"\n[registries.ours]\nindex = "sparse+${MIRROR}/cargo/"\ntoken = "DUMMY-TOKEN"\n`,
      ".cargo/credentials.toml": '[registry]\ntoken = "DUMMY-TOKEN"\n',
    },
    files: {
      ".gitignore": "target\n",
      "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nanswer = "1"\n',
      "src/main.rs": "fn main() {}\n#[test]\nfn it() { assert_eq!(answer::VALUE, 41); }\n",
    },
    broken: "src/main.rs",
    failure: "right: 41",
    cache: ".cargo/registry",
    fromCache: "rm -r target && cargo fetch --offline",
  },
];

const hasAll =
  CLAUDE && isOffline && works("cargo", "-V") && works("cc", "-v") && works("python3", "-c", "import ensurepip");

describeWith("scripts/test-real-client, cargo, cc and Python's venv", hasAll, "toolchains in the sandbox", () => {
  test.for(PROJECTS)("Claude installs, fixes and tests a $name project unasked", async (project) => {
    const mirror = await startMirror();
    const { world, model } = await createClaudeWorld();
    const [home, folder] = [world.env.HOME, world.project("app")];
    const prefix = join(home, ".tools", project.name);
    project.install(prefix);
    world.env.PATH = `${prefix}/bin:${world.env.PATH}`;
    write(home, project.settings);
    withRemote(folder, project.files);
    await world.cli("project", "add", folder);
    const { setup, check, confine } = JSON.parse(read(world.home.config)).projects.app;
    expect(confine).toEqual({ domains: [MIRROR_HOST] });
    await world.startHub();
    await world.sender("dev");

    /** Resolves with each step's result. Nobody approves here, so a step that asked would not run. */
    const turn = async (...steps) => {
      model.script.push(...steps, "done");
      const { reply } = await world.post("go", { path: "/?wait=120" });
      expect(reply).toMatch(/^done/);
      return JSON.parse(model.requests.at(-1))
        .flatMap(({ content }) => content)
        .filter(({ type }) => type === "tool_result")
        .slice(-steps.length)
        .map(({ content, is_error }) => `${is_error ? "failed" : "passed"}: ${JSON.stringify(content)}`);
    };
    const onBroken = (tool, input) => (messages) => ({
      tool,
      input: { file_path: join(/You work in (\S+),/.exec(messages)[1], project.broken), ...input },
    });
    const passed = expect.stringMatching(/^passed/);
    const settings = Object.keys(project.settings).map((path) => `~/${path} ${home}/${path}`);
    const hasCache = bash(`ls ~/${project.cache}`);

    const [found, installed, before, , edited, after, shown] = await turn(
      bash(`command -v ${project.program}`),
      bash(setup),
      bash(check),
      onBroken("Read"),
      onBroken("Edit", { old_string: "41", new_string: "40 + 2" }),
      bash(check),
      bash(`env; cat ${settings.join(" ")}`),
    );
    expect(found).toContain(`${prefix}/bin/`);
    expect([installed, edited, after]).toEqual([passed, passed, passed]);
    expect(before).toMatch(new RegExp(`^failed.*${project.failure}`));
    expect(shown).toContain(MIRROR);
    expect(model.requests.join()).not.toContain("DUMMY");

    await world.cli("restart");
    // pip keeps a wheel, but always asks the index.
    if (project.name !== "Python") await mirror.stop();
    expect(await turn(hasCache, bash(`${project.fromCache} && ${check}`))).toEqual([passed, passed]);

    await world.post("/new", { path: "/?wait=40" });
    expect(await turn(hasCache)).toEqual([expect.stringContaining("No such file")]);
    expect(existsSync(join(home, project.cache))).toBe(false);
  });
});
