import { mkdirSync, readdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findToolsets, proposeDomains } from "../../src/cli/project-tools.ts";
import { fillOwnFolders, ownFolders } from "../../src/confinement/own-folders.ts";
import { readPackageSettings } from "../../src/confinement/package-settings.ts";
import { findToolchains } from "../../src/confinement/toolchains.ts";
import { write } from "../support/git.ts";
import { tempFolder } from "../support/world.ts";

function folderWith(files) {
  const folder = tempFolder();
  write(folder, files);
  return folder;
}

test.for([
  ["nvm", "n/bin", "n/bin/node n/lib/npm n/etc/npmrc", "n/bin n/lib"],
  ["rustup", ".cargo/bin", ".cargo/bin/cargo .cargo/credentials.toml .rustup/x", ".cargo/bin .rustup"],
  ["pyenv", ".pyenv/shims", ".pyenv/shims/python .python-version", ".pyenv .python-version"],
  ["pip --user", ".local/bin", ".local/bin/x .local/lib/x .local/share/keyrings/x", ".local/bin .local/lib"],
  ["pipx", "bin", "bin/x>v/bin/x v/bin/x v/lib/x v/secret", "bin v/bin v/lib"],
  ["a link to a lone program", "bin", "bin/x>work/x work/x work/secret", "bin work/x"],
])("what is opened for %s", ([, onPath, files, opened]) => {
  const home = tempFolder();
  for (const [path, target] of files.split(" ").map((file) => file.split(">"))) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    if (target) symlinkSync(join(home, target), join(home, path));
    else write(home, { [path]: "" });
  }
  const found = findToolchains({ PATH: `${join(home, onPath)}:.:/usr/bin:${home}/missing` }, home);
  expect(found.map((path) => relative(home, path)).sort()).toEqual(opened.split(" "));
});

test("a toolchain that is installed later is linked too, but never through a link that a command made", () => {
  const [userHome, elsewhere] = [tempFolder(), tempFolder()];
  const own = ownFolders(tempFolder(), crypto.randomUUID());
  onTestFinished(() => rmSync(own.temp, { recursive: true }));
  const rest = { workFolder: tempFolder(), userHome, packages: { files: {} }, variables: {}, mcpServers: {} };
  fillOwnFolders(own, { ...rest, toolchains: [] });
  symlinkSync(elsewhere, join(own.home, ".cargo"));
  fillOwnFolders(own, { ...rest, toolchains: [join(userHome, ".rustup"), join(userHome, ".cargo/bin")] });
  expect(readlinkSync(join(own.home, ".rustup"))).toBe(join(userHome, ".rustup"));
  expect(readdirSync(elsewhere)).toEqual([]);
});

test.for([
  [".npmrc", "registry=https://me:SECRET@m.test/ ; SECRET\n//m.test/:_authToken=SECRET", "registry=https://m.test/"],
  [".npmrc", "@us:registry = https://m.test/?token=SECRET\n_auth=SECRET", "@us:registry = https://m.test/"],
  [".yarnrc.yml", "npmRegistryServer: https://m.test\nnpmAuthToken: SECRET", "npmRegistryServer: https://m.test"],
  [
    ".pip/pip.conf",
    "[global]\nextra-index-url =\n  https://me:SE@CRET@a.test\n  https://b.test\nproxy =\n  https://p.test",
    "[global]\nextra-index-url =\n  https://a.test\n  https://b.test",
  ],
  [
    ".config/uv/uv.toml",
    'extra-index-url = [\n  "https://SECRET@a.test",\n]\npublish-password = "SECRET"',
    'extra-index-url = [\n  "https://a.test",\n]',
  ],
  [
    ".cargo/config.toml",
    '[registries.us]\n  index = "sparse+https://m.test/"\n  token = "SECRET"\n[env]\nKEY = "SECRET"',
    '[registries.us]\n  index = "sparse+https://m.test/"',
  ],
  [".config/go/env", "GOPROXY=https://me:SECRET@m.test,direct\nGOAUTH=SECRET", "GOPROXY=https://m.test,direct"],
])("%s is passed on without credentials, however it was saved", ([path, text, kept]) => {
  for (const saved of [text, `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`])
    expect(readPackageSettings({}, folderWith({ [path]: saved })).files).toEqual({ [path]: `${kept}\n` });
});

test("variables name a mirror, or the place of the settings", () => {
  const other = folderWith({ rc: "registry=https://a.test", "pip/pip.conf": "index-url=https://b.test" });
  const env = { npm_config_userconfig: `${other}/rc`, XDG_CONFIG_HOME: other, NPM_TOKEN: "SECRET" };
  expect(readPackageSettings({ ...env, PIP_INDEX_URL: "https://SECRET@c.test" }, tempFolder())).toEqual({
    files: { ".npmrc": "registry=https://a.test\n", ".config/pip/pip.conf": "index-url=https://b.test\n" },
    variables: { PIP_INDEX_URL: "https://c.test" },
  });
});

const [NODE, PYTHON, RUST] = [{ "package.json": "{}" }, { "requirements.txt": "x" }, { "Cargo.toml": "" }];
const [NPM, PYPI, CRATES] = [NODE, PYTHON, RUST].map(
  (files) => () => proposeDomains(findToolsets(folderWith(files)), [], { files: {}, variables: {} }),
);
const LOCK = '{\r\n"resolved": "https://L.test/x.tgz",\r\n"url": "https://funding.test"\r\n}';
const REGISTRY = '[registries.us]\nindex = "sparse+https://m.test/"\n';

test.for([
  [{ ...NODE, "package-lock.json": LOCK }, {}, {}, ["l.test"], NPM],
  [NODE, { ".npmrc": "registry=https://m.test:8443/", ".cargo/config": "index='https://c.test'" }, {}, ["m.test"]],
  [NODE, { ".npmrc": "@us:registry=https://m.test/" }, {}, ["m.test"], NPM],
  [NODE, {}, { npm_config_registry: "http://localhost:4873" }, []],
  [PYTHON, {}, { PIP_INDEX_URL: "https://m.test" }, ["m.test"]],
  [PYTHON, {}, { PIP_EXTRA_INDEX_URL: "https://m.test" }, ["m.test"], PYPI],
  [PYTHON, { ".pip/pip.conf": "[global]\nextra-index-url =\n  https://m.test" }, {}, ["m.test"], PYPI],
  [{ "requirements.txt": "\uFEFF-i https://me:SECRET@m.test\r\n" }, {}, {}, ["m.test"], PYPI],
  [RUST, { ".cargo/config.toml": REGISTRY }, {}, ["m.test"], CRATES],
  [RUST, { ".cargo/config.toml": `${REGISTRY}[source.crates-io]\nreplace-with = "us"` }, {}, ["m.test"]],
  [{ "README.md": "" }, { ".npmrc": "registry=https://m.test" }, {}, []],
])("domains are proposed from %j, %j and %j", ([files, settings, env, hosts, usual]) => {
  const folder = folderWith(files);
  const proposed = proposeDomains(findToolsets(folder), [folder], readPackageSettings(env, folderWith(settings)));
  expect(proposed.slice(0, hosts.length)).toEqual(hosts);
  expect(proposed.length > hosts.length).toBe(Boolean(usual));
  expect(proposed.slice(hosts.length)).toEqual(usual?.() ?? []);
});
