import type { Home } from "../config/home.ts";
import type { Rules } from "../confinement/client-settings.ts";
import { toolInputs } from "./tool-inputs.ts";

/** The permission rules that `init` offers to add to Claude Code's settings. */

/** The commands that grant access, reveal secrets or skip an approval. Claude Code is to ask before it runs one. */
const GUARDED_COMMANDS = [
  ...["sender", "access", "pair", "source", "import", "console", "init", "uninstall"],
  ...["project", "approvals", "backup", "restore", "mute", "service", "events release"],
  ...["changes apply", "changes publish"],
];

export function offeredRules(home: Home, asPlugin: boolean, platform = process.platform): Rules {
  const path = (absolute: string): string => rulePath(absolute, platform);
  return {
    // With `/**`, Claude could also list and search the folder, and so find other chats' files.
    allow: [...toolRules(asPlugin), `Read(${path(home.files)}/*)`],
    ask: (platform === "win32" ? ["Bash", "PowerShell"] : ["Bash"]).flatMap((shell) =>
      GUARDED_COMMANDS.map((command) => `${shell}(switchboard ${command}:*)`),
    ),
    deny: denyRules(home, path),
  };
}

/** Every rule that this or an earlier release may have added. */
export function everOfferedRules(home: Home, platform = process.platform): Rules {
  const { allow, ask, deny } = offeredRules(home, true, platform);
  // Release 0.1.0 wrote each path as it was, after one more slash.
  return { allow: [...allow, ...toolRules(false)], ask, deny: [...deny, ...denyRules(home, (path) => `/${path}`)] };
}

function toolRules(asPlugin: boolean): string[] {
  const server = asPlugin ? "plugin_switchboard_switchboard" : "switchboard";
  return Object.keys(toolInputs).map((tool) => `mcp__${server}__${tool}`);
}

function denyRules(home: Home, path: (absolute: string) => string): string[] {
  return [`Read(${path(home.secrets)})`, `Read(${path(home.database)}*)`, `Edit(${path(home.root)}/**)`];
}

/** In a rule, an absolute path starts with two slashes, `C:\Users` is `//c/Users`, and brackets would form a pattern. */
function rulePath(absolute: string, platform: NodeJS.Platform): string {
  const fromDrive = (path: string): string =>
    path.replace(/^([a-z]):/i, (_, drive: string) => `/${drive.toLowerCase()}`);
  const posix = platform === "win32" ? fromDrive(absolute.replaceAll("\\", "/")) : absolute;
  return `/${posix.replace(/[[\]*]/g, "\\$&")}`;
}
