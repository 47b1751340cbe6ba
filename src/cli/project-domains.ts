import { join } from "node:path";
import { readText } from "../base/files.ts";
import { THIS_MACHINE } from "../config/projects.ts";
import type { PackageSettings } from "../confinement/package-settings.ts";
import type { Toolset } from "./project-tools.ts";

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
