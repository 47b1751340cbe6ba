import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Where the owner's package managers fetch from, without the credentials that the same files may hold. */

const PIP = /^\s*(?:\[|(?:extra[-_])?index[-_]url|find[-_]links|trusted[-_]host|cert\b)/i;
const CARGO = /^\s*(?:\[(?:source|registries)\.|(?:replace-with|registry|index|protocol)\s*=)/;
const UV = /^\s*(?:\[|(?:name|url|(?:extra-)?index-url|default|explicit)\s*=)/;
/** A setting, with the indented values and the bracket that continue it. */
const SETTING = /^.+(?:\n(?:[ \t]+(?:["']?\w+:\/\/\S+|[\w.:-]+)|\])[ \t]*$)*/gm;

/** By a file's path in the home folder: the lines that are kept, and the variable that can name another file. */
const FILES: [path: string, keeps: RegExp, variable?: string, inIt?: string][] = [
  [".npmrc", /^\s*(?:(?:@[\w.-]+:)?registry|cafile)\s*=/i, "NPM_CONFIG_USERCONFIG"],
  [".yarnrc", /^\s*"?(?:@[\w.-]+:)?registry"?\s/],
  [".yarnrc.yml", /^npmRegistryServer:/],
  [".config/pip/pip.conf", PIP, "PIP_CONFIG_FILE"],
  [".pip/pip.conf", PIP],
  ["Library/Application Support/pip/pip.conf", PIP],
  [".config/uv/uv.toml", UV],
  [".cargo/config.toml", CARGO, "CARGO_HOME", "config.toml"],
  [".cargo/config", CARGO],
  [".config/go/env", /^GO(?:PROXY|SUMDB|NOSUMDB|PRIVATE)=/],
];
const VARIABLES =
  /^(?:(?:NPM_CONFIG|COREPACK_NPM)_REGISTRY|YARN_NPM_REGISTRY_SERVER|(?:PIP|UV)_(?:EXTRA_)?INDEX_URL|PIP_TRUSTED_HOST|UV_DEFAULT_INDEX|GOPROXY|GOSUMDB)$/i;

export interface PackageSettings {
  /** By their paths in the home folder. */
  files: Record<string, string>;
  variables: Record<string, string>;
}

export function readPackageSettings(env: NodeJS.ProcessEnv, userHome: string): PackageSettings {
  const files = FILES.flatMap(([path, keeps, variable = "", inIt = ""]) => {
    const named = env[variable] ?? env[variable.toLowerCase()];
    const usual = join(userHome, path).replace(join(userHome, ".config"), (config) => env.XDG_CONFIG_HOME || config);
    const source = named ? join(named, inIt) : usual;
    const text = existsSync(source) ? new TextDecoder().decode(readFileSync(source)).replaceAll("\r", "") : "";
    const lines = (text.match(SETTING) ?? []).filter((setting) => keeps.test(setting));
    return lines.length > 0 ? [[path, `${withoutCredentials(lines.join("\n"))}\n`]] : [];
  });
  const named = Object.keys(env).filter((name) => VARIABLES.test(name));
  const variables = named.map((name) => [name, withoutCredentials(env[name] ?? "")]);
  return { files: Object.fromEntries(files), variables: Object.fromEntries(variables) };
}

function withoutCredentials(text: string): string {
  return text.replace(/(?<=:\/\/)[^\s/]*@|[ \t]+[#;].*/g, "").replace(/(:\/\/[^\s?]*)\?[^\s"',]*/g, "$1");
}
