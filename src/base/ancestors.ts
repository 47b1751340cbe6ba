import { existsSync, readFileSync, statSync } from "node:fs";
import spawn from "cross-spawn";
import { SECOND } from "./units.ts";

/** The arguments of a process, starting with its program. */
export type Arguments = string[];

/** What is asked of the operating system. `read` and `run` throw when they fail. */
export interface System {
  platform: NodeJS.Platform;
  read(path: string): string;
  run(command: string, args: string[]): string;
  isFile(path: string): boolean;
}

const MAX_ANCESTORS = 8;

export const THIS_SYSTEM: System = {
  platform: process.platform,
  read: (path) => readFileSync(path, "utf8"),
  run(command, args) {
    const { status, stdout } = spawn.sync(command, args, { encoding: "utf8", timeout: 10 * SECOND, windowsHide: true });
    if (status !== 0) throw new Error(`${command} failed.`);
    return stdout;
  },
  isFile: (path) => existsSync(path) && statSync(path).isFile(),
};

/** The process `pid`, then its parent, and so on. Throws on reaching one that cannot be read. */
export function* ancestors(pid: number, system: System): Generator<Arguments> {
  if (system.platform === "win32") {
    for (const line of windowsCommandLines(pid, system)) yield splitWindowsCommandLine(line);
    return;
  }
  const read = system.platform === "linux" ? readFromProc : readFromPs;
  for (let next = pid, depth = 0; next > 0 && depth < MAX_ANCESTORS; depth++) {
    const { parent, args } = read(next, system);
    yield args;
    next = parent;
  }
}

type Entry = { parent: number; args: Arguments };

function readFromProc(pid: number, { read }: System): Entry {
  const parent = Number(/^PPid:\s*(\d+)/m.exec(read(`/proc/${pid}/status`))?.[1]);
  return { parent, args: read(`/proc/${pid}/cmdline`).split("\0") };
}

/** `ps` joins the arguments with spaces and quotes none, so the program's path is asked for separately. */
function readFromPs(pid: number, { run, isFile }: System): Entry {
  const ps = (columns: string): string => run("/bin/ps", ["-ww", "-o", columns, "-p", String(pid)]).trim();
  const [, parent, name = ""] = /^(\d+)\s+(.*)/.exec(ps("ppid=,comm=")) ?? [];
  const line = ps("args=");
  const program = line.startsWith(name) ? name : line.replace(/ .*/s, "");
  const words = line.slice(program.length).trim().split(" ");
  return { parent: Number(parent), args: [program, ...rejoinScript(words, isFile)] };
}

/** The path of a script may have spaces too. It ends at the first word that makes it name a file. */
function rejoinScript(words: string[], isFile: System["isFile"]): string[] {
  const start = words.findIndex((word) => !word.startsWith("-"));
  if (!words[start]?.startsWith("/")) return words;
  for (let end = start + 1; end <= words.length; end++) {
    const path = words.slice(start, end).join(" ");
    if (isFile(path)) return words.toSpliced(start, end - start, path);
  }
  return words;
}

/** PowerShell is slow to start, so one call lists the whole line of ancestors. */
function windowsCommandLines(pid: number, { run }: System): string[] {
  const script = [
    `$id = ${pid}`,
    `foreach ($depth in 1..${MAX_ANCESTORS}) { $found = Get-CimInstance Win32_Process -Filter ('ProcessId=' + $id)`,
    "if (-not $found) { break }",
    "[string]$found.CommandLine -replace '\\s', ' '",
    "$id = $found.ParentProcessId }",
  ].join("; ");
  const powershell = `${process.env.SystemRoot ?? "C:\\Windows"}\\System32\\WindowsPowerShell\\v1.0\\powershell.exe`;
  const output = run(powershell, ["-NoProfile", "-NonInteractive", "-Command", script]);
  return output.replace(/\r?\n$/, "").split(/\r?\n/);
}

/** On Windows, double quotes group words, and a backslash makes the quote after it plain text. */
function splitWindowsCommandLine(line: string): Arguments {
  const words = line.match(/(?:\\[\\"]|"(?:\\[\\"]|[^"])*"?|[^\s"])+/g);
  if (!words) throw new Error("Windows shows no command line for this process.");
  return words.map((word) => word.replace(/\\(")|"/g, "$1"));
}
