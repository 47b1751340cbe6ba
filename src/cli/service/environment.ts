import { existsSync, realpathSync } from "node:fs";
import { posix, win32 } from "node:path";
import { expandPath } from "../../base/index.ts";

/** A login service gets none of the shell's variables, so `service install` records those that the hub needs. */

const PROGRAMS = ["claude", "git"];
const PATHS = [
  "CLAUDE_CONFIG_DIR",
  "CLAUDE_CODE_GIT_BASH_PATH",
  "XDG_CONFIG_HOME",
  "NODE_EXTRA_CA_CERTS",
  "SSL_CERT_FILE",
];
const URLS = ["HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy", "ANTHROPIC_BASE_URL"];
const SETTINGS = [
  ...["NO_PROXY", "no_proxy", "LANG", "TZ"],
  ...["CLAUDE_CODE_USE_BEDROCK", "AWS_PROFILE", "AWS_REGION"],
  ...["CLAUDE_CODE_USE_VERTEX", "ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION"],
  ...["CLAUDE_CODE_USE_FOUNDRY", "ANTHROPIC_FOUNDRY_RESOURCE"],
];
const SIGN_INS = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"];

const SET_FOR_LOGIN = "Set it for your login session: see docs/platforms.md.";
const SIGN_IN = `For hosted sessions, sign in with \`claude auth login\`, or put it under "env" in Claude Code's settings.json.`;

interface Recorded {
  env: Record<string, string>;
  /** What the user should know that the service will lack. */
  notes: string[];
}

export function recordEnvironment(shell: NodeJS.ProcessEnv, node: string, platform: NodeJS.Platform): Recorded {
  const { env, notes } = recordPath(shell.PATH ?? "", node, platform);
  const { isAbsolute } = platform === "win32" ? win32 : posix;
  for (const name of [...PATHS, ...URLS, ...SETTINGS]) {
    const value = shell[name];
    if (!value) continue;
    if (URLS.includes(name) && /[@?]/.test(value))
      notes.push(`${name} is not recorded, since it seems to hold a password. ${SET_FOR_LOGIN}`);
    else env[name] = PATHS.includes(name) && !isAbsolute(value) ? expandPath(value) : value;
  }
  for (const name of SIGN_INS) if (shell[name]) notes.push(`${name} is a secret, and is not recorded. ${SIGN_IN}`);
  return { env, notes };
}

function recordPath(given: string, node: string, platform: NodeJS.Platform): Recorded {
  const { delimiter, dirname, isAbsolute } = platform === "win32" ? win32 : posix;
  const endings = platform === "win32" ? [".exe", ".cmd"] : [""];
  // A relative entry would be looked up in whichever project the hub is working in.
  const entries = given.split(delimiter).map((folder) => folder.replace(/^"(.*)"$/, "$1"));
  const folders = entries.filter(isAbsolute);
  const notes: string[] = [];
  for (const program of PROGRAMS) {
    const folder = folders.find((each) => endings.some((ending) => existsSync(`${each}/${program}${ending}`)));
    // Version managers such as fnm give each shell a link of its own, which is gone after a reboot.
    if (folder) folders.push(realpathSync(folder));
    else notes.push(`\`${program}\` is not on your PATH, so the hub will not find it. Add it, and run this again.`);
  }
  return { env: { PATH: [...new Set([...folders, dirname(node)])].join(delimiter) }, notes };
}
