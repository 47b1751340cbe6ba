import { once } from "node:events";
import { constants } from "node:os";
import spawn from "cross-spawn";
import { SERVER_NAME } from "../agents/claude/launch.ts";
import { codeOf, invalid, notFound } from "../base/index.ts";
import { DEVELOPMENT_FLAG } from "../session/listening.ts";
import { findChannelFaults, readManagedSettings, WITHOUT_CHANNELS } from "./channel-availability.ts";
import { findPlugin, findServerEntry } from "./claude-files.ts";

const WARNING = `If channels are available to your account, Claude Code is about to warn you about loading a development channel. It does
so for every channel that is not on Anthropic's or your organisation's list, and the choice covers Switchboard only.
Confirm it to receive events. If it says "Channels are not currently available" instead, nothing is pushed.
${WITHOUT_CHANNELS}
`;
const UNDER_PRINT = "Under -p nothing is pushed, but Claude can call the inbox tool.\n";
const NOT_REGISTERED =
  "Switchboard is not registered for this user. Unless this project's .mcp.json has it, first run: switchboard init\n";

export async function run(
  args: string[],
  { name, allowlisted }: { name?: string; allowlisted?: boolean },
): Promise<void> {
  const plugin = findPlugin();
  if (allowlisted && !plugin) throw invalid("Only a plugin can be allowlisted. Install it with: switchboard init");
  const notes = plugin || findServerEntry() ? [] : [NOT_REGISTERED];
  const entry = plugin ? `plugin:${plugin}` : `server:${SERVER_NAME}`;
  const managed = readManagedSettings();
  const isListed =
    allowlisted || managed?.allowedChannelPlugins?.some((each) => `${each.plugin}@${each.marketplace}` === plugin);
  // Claude Code refuses an entry that both flags name.
  const flag = args.some((arg) => arg.includes(entry)) ? [] : [isListed ? "--channels" : DEVELOPMENT_FLAG, entry];
  const faults = findChannelFaults(managed);
  if (faults.length > 0) notes.push(...faults.map(({ detail, fix }) => `Warning: ${detail}. ${fix}\n`));
  else if (flag[0] === DEVELOPMENT_FLAG)
    notes.push(args.includes("-p") || args.includes("--print") ? UNDER_PRINT : WARNING);

  // The flag goes last: it takes a list, and would swallow a prompt that followed it.
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const env = { ...process.env, ...(name && { SWITCHBOARD_SESSION: name }) };
  const claude = spawn("claude", args.toSpliced(end, 0, ...flag), { stdio: "inherit", env });
  if (claude.pid !== undefined) for (const note of notes) console.error(note);
  // The terminal sends Ctrl+C to Claude Code as well.
  process.on("SIGINT", () => {});
  // Windows has no such signals to pass on.
  if (process.platform !== "win32")
    for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => claude.kill(signal));
  try {
    const [code, signal] = (await once(claude, "exit")) as [number | null, NodeJS.Signals];
    process.exit(code ?? 128 + constants.signals[signal]);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    throw notFound("The `claude` command is not on your PATH. Install Claude Code, or try: switchboard demo");
  }
}
