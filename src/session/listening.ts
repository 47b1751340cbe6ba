import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename } from "node:path";

export interface Listening {
  listening: boolean;
  reason: string;
  /** Read from Claude Code's flags, which do not show whether it then registered the channel. */
  inferred?: boolean;
}

export const DEVELOPMENT_FLAG = "--dangerously-load-development-channels";
const WRAPPER = /^(?:npm|npx|pnpm|pnpx|yarn|bunx|env|sh|bash|zsh|dash|fish)(?:-cli)?(?:\.c?js)?$/;
const MAX_WRAPPERS = 6;

/** Every `claude -p` and `claude mcp list` starts us too, and would drop whatever we pushed. */
export function detectListening(): Listening {
  for (let pid = process.ppid, depth = 0; pid > 1 && depth < MAX_WRAPPERS; depth++) {
    const parent = readProcess(pid);
    if (!parent) break;
    const program = programOf(parent.args);
    if (
      /^claude(?:\.exe)?$/.test(basename(program)) ||
      /claude-code[\\/]cli\.js$|[\\/]claude[\\/]versions[\\/]/.test(program)
    ) {
      return { ...judgeArguments(parent.args), inferred: true };
    }
    if (!WRAPPER.test(basename(program))) break;
    pid = parent.ppid;
  }
  return { listening: true, reason: "its parent is not Claude Code" };
}

export function judgeArguments(args: readonly string[]): Listening {
  const no = (reason: string): Listening => ({ listening: false, reason });
  const development = valuesOf(args, DEVELOPMENT_FLAG).filter(namesUs);
  const allowlisted = valuesOf(args, "--channels").filter(namesUs);
  if (development.some((entry) => allowlisted.includes(entry)))
    return no("both channel flags name it, which Claude Code refuses");
  if (allowlisted.some((entry) => entry.startsWith("plugin:")))
    return { listening: true, reason: "--channels names it" };
  if (development.length === 0)
    return no("Claude Code was started with no channel flag that names it; use `switchboard run`");
  if (args.some((arg) => /^(?:-[a-z]*p[a-z]*|--print|--input-format(?:=.*)?)$/.test(arg))) {
    return no("Claude Code ignores the development flag under -p and in the SDK; the inbox tool still works");
  }
  return { listening: true, reason: "the development channel flag names it" };
}

function namesUs(entry: string): boolean {
  return /^(?:server|plugin):[^@]*switchboard/i.test(entry);
}

function valuesOf(args: readonly string[], flag: string): string[] {
  let inFlag = false;
  return args.flatMap((arg) => {
    if (arg.startsWith(`${flag}=`)) return arg.slice(flag.length + 1).split(/[ ,]/);
    if (arg.startsWith("-")) inFlag = arg === flag;
    return inFlag ? arg.split(/[ ,]/) : [];
  });
}

/** The script, if the process is a runtime. npm writes its whole command over its first argument. */
function programOf([first = "", ...rest]: string[]): string {
  if (/^(?:node|bun)(?:js|\.exe)?$/.test(basename(first))) return rest.find((arg) => !arg.startsWith("-")) ?? first;
  return first.startsWith("npm ") ? "npm" : first;
}

function readProcess(pid: number): { ppid: number; args: string[] } | undefined {
  try {
    if (process.platform === "linux") {
      const ppid = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);
      return { ppid, args: readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0") };
    }
    const [ppid, ...args] = execFileSync("/bin/ps", ["-ww", "-o", "ppid=,args=", "-p", String(pid)], {
      encoding: "utf8",
    })
      .trim()
      .split(/\s+/);
    return { ppid: Number(ppid), args };
  } catch {
    return undefined;
  }
}
