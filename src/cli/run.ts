import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { codeOf, Refusal } from "../base/errors.ts";
import { hasServerEntry, SERVER_NAME } from "./claude-files.ts";

const WARNING = `Claude Code is about to warn you about loading a development channel. It does so for every channel that is not on
Anthropic's or your organisation's list, and the choice covers Switchboard only. Confirm it to receive events.
`;

export async function run(args: string[], { name }: { name?: string }): Promise<void> {
  if (!hasServerEntry())
    console.error(
      "Switchboard is not registered for this user. Unless this project's .mcp.json has it, first run: switchboard init\n",
    );
  console.error(
    args.some((arg) => arg === "-p" || arg === "--print")
      ? "Under -p nothing is pushed, but Claude can call the inbox tool.\n"
      : WARNING,
  );

  // With "=": the flag takes a list, and would otherwise swallow a prompt that follows it.
  const claude = spawn("claude", [`--dangerously-load-development-channels=server:${SERVER_NAME}`, ...args], {
    stdio: "inherit",
    env: { ...process.env, ...(name && { SWITCHBOARD_SESSION: name }) },
  });
  // The terminal sends Ctrl+C to Claude Code as well.
  process.on("SIGINT", () => {});
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => claude.kill(signal));
  try {
    const [code, signal] = (await once(claude, "exit")) as [number | null, NodeJS.Signals];
    process.exit(code ?? 128 + constants.signals[signal]);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw error;
    throw new Refusal(
      "not-found",
      "The `claude` command is not on your PATH. Install Claude Code, or try: switchboard demo",
    );
  }
}
