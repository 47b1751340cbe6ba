#!/usr/bin/env node
import { codeOf, messageOf } from "../base/errors.ts";

const line = process.argv.slice(2).join(" ");

try {
  if (line === "mcp" || line === "mcp --hooks") {
    // Every start of Claude Code waits for one of these, so they skip loading the parser.
    await (await import("../session/session.ts")).runSession({ listen: "auto", hooks: line !== "mcp" });
  } else {
    // `switchboard events | head` is no fault.
    process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? 0 : 1));
    await (await import("./program.ts")).createProgram().parseAsync();
  }
} catch (error) {
  console.error(`switchboard: ${messageOf(error)}`);
  process.exit(1);
}
