import { existsSync } from "node:fs";
import { join } from "node:path";
import { jsonOrText, readText, valueAt } from "../base/index.ts";
import { THIS_MACHINE } from "../config/projects.ts";
import type { PackageSettings } from "../confinement/package-settings.ts";

/** How a project is built and tested, going by the files in it. */
export interface Toolset {
  /** The file that shows it. */
  sign: string;
  setup?: string;
  check?: string;
}

const REQUIREMENTS = ["requirements.txt", "requirements-dev.txt"];
const VENV = "python3 -m venv .venv && .venv/bin/pip install";

/** The first of each list that is present counts. A lockfile may lie at the root of the repository. */
export function findToolsets(folder: string, root = folder): Toolset[] {
  const read = (name: string): string => readText(join(folder, name)) ?? "";
  const has = (name: string): boolean => existsSync(join(folder, name));
  const hasLock = (name: string): boolean => [folder, root].some((each) => existsSync(join(each, name)));
  // A requirements.txt at the root is another project's.
  const isPresent = ({ sign }: Toolset): boolean => (sign === "requirements.txt" ? has(sign) : hasLock(sign));
  const script = valueAt(jsonOrText(read("package.json") || "{}"), "scripts.test");
  const node = (sign: string, setup: string, check: string): Toolset => ({
    sign,
    setup,
    check: typeof script === "string" && !script.includes("no test specified") ? check : undefined,
  });
  const usesPytest = ["pyproject.toml", ...REQUIREMENTS].some((name) => read(name).includes("pytest"));
  const tests = usesPytest || hasLock("pytest.ini") ? "pytest" : "python -m unittest";
  const rubyTests = read(".rspec") ? "rspec" : "rake test";
  const requirements = REQUIREMENTS.filter(has).map((name) => `-r ${name}`);

  const nodeToolsets = [
    node("pnpm-lock.yaml", "pnpm install --frozen-lockfile", "pnpm test"),
    node("yarn.lock", "yarn install", "yarn test"),
    node("bun.lock", "bun install --frozen-lockfile", "bun run test"),
    node("package-lock.json", "npm ci", "npm test"),
    node("package.json", "npm install --no-package-lock", "npm test"),
  ];
  const pythonToolsets = [
    { sign: "uv.lock", setup: "uv sync", check: `uv run ${tests}` },
    { sign: "poetry.lock", setup: "poetry install", check: `poetry run ${tests}` },
    { sign: "requirements.txt", setup: `${VENV} ${requirements.join(" ")}`, check: `.venv/bin/${tests}` },
    { sign: "pyproject.toml", setup: `${VENV} -e .${usesPytest ? " pytest" : ""}`, check: `.venv/bin/${tests}` },
  ];
  const languages: [manifests: string[], toolsets: Toolset[]][] = [
    [["package.json"], nodeToolsets],
    [["pyproject.toml", "requirements.txt"], pythonToolsets],
    [["Cargo.toml"], [{ sign: "Cargo.toml", setup: "cargo fetch", check: "cargo test" }]],
    [["go.mod"], [{ sign: "go.mod", setup: "go mod download", check: "go test ./..." }]],
    [["pom.xml"], [{ sign: "pom.xml", check: "mvn test" }]],
    [["gradlew"], [{ sign: "gradlew", check: "./gradlew test" }]],
    [["Gemfile"], [{ sign: "Gemfile", setup: "bundle install", check: `bundle exec ${rubyTests}` }]],
    [["Makefile"], /^test:/m.test(read("Makefile")) ? [{ sign: "Makefile", check: "make test" }] : []],
  ];
  return languages.flatMap(([manifests, toolsets]) => (manifests.some(has) ? (toolsets.find(isPresent) ?? []) : []));
}

/** A Makefile's `test` usually runs one of the others, so it counts only by itself. */
export function proposeCommands(toolsets: readonly Toolset[]): Pick<Toolset, "setup" | "check"> {
  const all = (field: "setup" | "check", among: readonly Toolset[]): string | undefined =>
    among.flatMap((toolset) => toolset[field] ?? []).join(" && ") || undefined;
  const withoutMake = toolsets.filter(({ sign }) => sign !== "Makefile");
  return { setup: all("setup", toolsets), check: all("check", withoutMake) ?? all("check", toolsets) };
}

const NPM = ["registry.npmjs.org"];
const PYPI = ["pypi.org", "files.pythonhosted.org"];
/** For each kind of project: what shows it, which of the owner's settings are about it, its files that name hosts, and its usual hosts. */
const KINDS: [signs: RegExp, settings: RegExp, files: string[], usual: string[]][] = [
  [/^(?:package|pnpm|bun)/, /npm/i, ["package-lock.json", "pnpm-lock.yaml", "bun.lock", ".npmrc"], NPM],
  [/^yarn/, /npm|yarn/i, ["yarn.lock", ".npmrc", ".yarnrc.yml"], ["registry.yarnpkg.com", ...NPM]],
  [/^(?:uv|poetry|requirements|pyproject)/, /pip|uv/i, ["uv.lock", "poetry.lock", "requirements.txt"], PYPI],
  [/^Cargo/, /cargo/i, [".cargo/config.toml"], ["index.crates.io", "static.crates.io"]],
  [/^go\./, /^GO|\/go\//, [], ["proxy.golang.org", "sum.golang.org"]],
  [/^pom/, /maven/, [], ["repo.maven.apache.org"]],
  [/^gradlew/, /gradle/, [], ["repo.maven.apache.org", "services.gradle.org", "plugins.gradle.org"]],
  [/^Gemfile/, /gem/, ["Gemfile.lock"], ["rubygems.org", "index.rubygems.org"]],
];
/** A lockfile also holds addresses that nothing is fetched from, such as those for funding. */
const FETCHED_FROM = /resolved|tarball|registry|index|remote:|url\s*=|^-[if] |^--find-links/i;
/** Settings and variables that replace the usual registry. Others add one beside it. */
const REPLACES =
  /^\s*"?(?:registry"?[ =]+"?http|npmRegistryServer|index[-_]url|replace-with|default\s*=\s*true|GOPROXY|\w+_REGISTRY|(?:PIP|UV)_(?:DEFAULT_)?INDEX)/im;

/** The hosts that installing the project's packages needs. A mirror takes the place of the usual ones. */
export function proposeDomains(toolsets: Toolset[], folders: string[], owners: PackageSettings): string[] {
  const settings = Object.entries({ ...owners.files, ...owners.variables });
  const hosts = KINDS.flatMap(([signs, names, files, usual]) => {
    if (!toolsets.some(({ sign }) => signs.test(sign))) return [];
    const relevant = settings.filter(([name]) => names.test(name));
    const mirrors = relevant.flatMap(([, text]) => hostsIn(text));
    const isReplaced = relevant.some(([name, text]) => REPLACES.test(`${name}\n${text}`));
    const lines = folders.flatMap((folder) => files.flatMap((file) => readText(join(folder, file))?.split("\n") ?? []));
    const locked = lines.filter((line) => FETCHED_FROM.test(line)).flatMap(hostsIn);
    return [...mirrors, ...locked, ...(isReplaced ? [] : usual)];
  });
  return [...new Set(hosts)].filter((host) => !THIS_MACHINE.test(host));
}

function hostsIn(text: string): string[] {
  const addresses = text.matchAll(/https?:\/\/(?:[^\s/@]*@)?([\w-]+(?:\.[\w-]+)*)/g);
  return [...addresses].map(([, host = ""]) => host.toLowerCase());
}
