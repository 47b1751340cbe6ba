import { delimiter, isAbsolute } from "node:path";

/** The sandbox sets the proxy variables itself, and Claude Code the temporary folder. */
const HARMLESS = new RegExp(
  `^(?:${[
    "PATH|HOME|USER|LOGNAME|SHELL|TERM|COLORTERM|NO_COLOR|LANG|LANGUAGE|LC_[A-Z]+|TZ|TMPDIR|CI|(?:HTTPS?|NO|ALL|FTP)_PROXY",
    "SSL_CERT_(?:FILE|DIR)|NODE_EXTRA_CA_CERTS|(?:REQUESTS|CURL)_CA_BUNDLE|CC|CXX|PKG_CONFIG_PATH|(?:LD_)?LIBRARY_PATH|SDKROOT|DEVELOPER_DIR",
    "JAVA_HOME|GOROOT|DOTNET_ROOT|RUSTUP_(?:HOME|TOOLCHAIN)|(?:PY|RB|NOD|GO)ENV_(?:ROOT|VERSION)|NVM_DIR|VOLTA_HOME|ASDF_(?:DATA_)?DIR|MISE_DATA_DIR",
    "SYSTEMROOT|WINDIR|COMSPEC|PATHEXT|TEMP|TMP|USERPROFILE|(?:LOCAL)?APPDATA|PROGRAM(?:FILES|DATA).*|SWITCHBOARD_HOSTED",
  ].join("|")})$`,
  "i",
);

/** What Claude Code needs in order to sign in and to behave as its owner has set it. Commands see none of it. */
const CLAUDES_OWN =
  /^(?:(?:ANTHROPIC|CLAUDE|AWS|AZURE|GOOGLE|GCLOUD|CLOUDSDK|CLOUD_ML|VERTEX|OTEL|MCP|BASH|API|DISABLE|ENABLE|MAX|XDG|DBUS)_.*|DO_NOT_TRACK)$/i;

export const isHarmless = (name: string): boolean => HARMLESS.test(name);

/** What a confined Claude Code is started with. `wanted` are further names, or "all" where a program signs it in. */
export function clientEnvironment(env: NodeJS.ProcessEnv, wanted: readonly string[] | "all"): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(
    ([name]) => wanted === "all" || isHarmless(name) || CLAUDES_OWN.test(name) || wanted.includes(name),
  );
  return {
    ...Object.fromEntries(kept),
    // A relative entry would have Claude Code itself run a program from the workspace.
    PATH: env.PATH?.split(delimiter).filter(isAbsolute).join(delimiter),
    // It replaces the sandbox's settings with weaker ones.
    CLAUDE_CODE_SUBPROCESS_ENV_SCRUB: undefined,
  };
}

/** What commands get on top. With a home of their own, every tool's cache is the conversation's own, and lasts. */
export function commandVariables(home: string): Record<string, string> {
  return {
    HOME: home,
    // Java takes the home folder from the system, and not from HOME.
    GRADLE_USER_HOME: `${home}/.gradle`,
    MAVEN_OPTS: `-Duser.home=${home}`,
    NPM_CONFIG_UPDATE_NOTIFIER: "false",
    PIP_DISABLE_PIP_VERSION_CHECK: "1",
  };
}
