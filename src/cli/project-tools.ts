import { existsSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../base/files.ts";
import { jsonOrText, valueAt } from "../base/json.ts";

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
