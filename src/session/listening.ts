import { win32 } from "node:path";
import { type Arguments, ancestors, THIS_SYSTEM } from "../base/ancestors.ts";

export interface Listening {
  listening: boolean;
  reason: string;
  /** Read from Claude Code's flags, which do not show whether it then registered the channel. */
  inferred?: boolean;
}

export const DEVELOPMENT_FLAG = "--dangerously-load-development-channels";

/** Programs that may stand between Claude Code and this process. */
const WRAPPERS = [
  ...["npm", "npx", "pnpm", "pnpx", "yarn", "bunx", "volta", "mise"],
  ...["env", "sh", "bash", "zsh", "dash", "fish", "cmd", "powershell", "pwsh"],
  // The Claude desktop app starts its children through this helper.
  "disclaimer",
  // Where `node` is a version manager's shim, our own launcher shows up as our parent.
  "launch.mjs",
];

/**
 * Whether the Claude Code that started us takes pushed events. Every `claude -p` and `claude mcp list` starts us too,
 * and would drop whatever we pushed.
 */
export const detectListening = (): Listening => judgeAncestors(ancestors(process.ppid, THIS_SYSTEM), process.env);

export function judgeAncestors(
  processes: Iterable<Arguments>,
  env: NodeJS.ProcessEnv,
  platform = process.platform,
): Listening {
  // On macOS a prompt's words look like flags, so Claude Code's own word counts for more.
  const isAtTerminal = platform === "darwin" && env.CLAUDE_CODE_ENTRYPOINT === "cli";
  try {
    for (const args of processes) {
      const program = programOf(args);
      if (isClaudeCode(program)) return { ...judgeArguments(args, isAtTerminal), inferred: true };
      if (!WRAPPERS.includes(nameOf(program))) break;
    }
    return { listening: true, reason: "its parent is not Claude Code" };
  } catch {
    // Claude Code sets this variable to "cli" at a terminal, and to other values under -p, in the SDK and in apps.
    const listening = (env.CLAUDE_CODE_ENTRYPOINT ?? "cli") === "cli";
    const reason = listening ? "its parent's flags could not be read" : "Claude Code is not running at a terminal";
    return { listening, reason, inferred: true };
  }
}

export function judgeArguments(args: readonly string[], isAtTerminal = false): Listening {
  const no = (reason: string): Listening => ({ listening: false, reason });
  const development = valuesOf(args, DEVELOPMENT_FLAG).filter(namesUs);
  const allowlisted = valuesOf(args, "--channels").filter(namesUs);
  if (development.some((entry) => allowlisted.includes(entry)))
    return no("both channel flags name it, which Claude Code refuses");
  if (allowlisted.some((entry) => entry.startsWith("plugin:")))
    return { listening: true, reason: "--channels names it" };
  if (development.length === 0)
    return no("Claude Code was started with no channel flag that names it; use `switchboard run`");
  if (!isAtTerminal && args.some((arg) => /^(?:-[a-z]*p[a-z]*|--print|--input-format(?:=.*)?)$/.test(arg))) {
    return no("Claude Code ignores the development flag under -p and in the SDK; the inbox tool still works");
  }
  return { listening: true, reason: "the development channel flag names it" };
}

const namesUs = (entry: string): boolean => /^(?:server|plugin):[^@]*switchboard/i.test(entry);

function valuesOf(args: readonly string[], flag: string): string[] {
  let inFlag = false;
  return args.flatMap((arg) => {
    if (arg.startsWith(`${flag}=`)) return arg.slice(flag.length + 1).split(/[ ,]/);
    if (arg.startsWith("-")) inFlag = arg === flag;
    return inFlag ? arg.split(/[ ,]/) : [];
  });
}

function isClaudeCode(program: string): boolean {
  return nameOf(program) === "claude" || /claude-code[\\/]cli\.js$|[\\/]claude[\\/]versions[\\/]/.test(program);
}

/** The script, if the process is a runtime. npm writes its whole command over its first argument. */
function programOf([first = "", ...rest]: Arguments): string {
  if (["node", "nodejs", "bun"].includes(nameOf(first))) return rest.find((arg) => !arg.startsWith("-")) ?? first;
  return first.startsWith("npm ") ? "npm" : first;
}

/** `npx` for both /usr/bin/npx and C:\nodejs\npx-cli.js. The Windows form of `basename` takes either slash. */
function nameOf(program: string): string {
  return win32
    .basename(program)
    .toLowerCase()
    .replace(/(?:-cli)?\.(?:exe|cmd|c?js)$/, "");
}
