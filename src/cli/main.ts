#!/usr/bin/env node
import module from "node:module";
import { codeOf, messageOf } from "../base/errors.ts";

// Node 22.8 and later can keep compiled code. It goes beside our own, as others can write to the default folder.
(module as { enableCompileCache?(folder: string): void }).enableCompileCache?.(`${import.meta.dirname}/compile-cache`);

const line = process.argv.slice(2).join(" ");

try {
  if (line === "mcp" || line === "mcp --hooks") {
    // Every start of Claude Code waits for one of these, so they skip the parser and load a bundle of their own.
    const require = module.createRequire(import.meta.url);
    const { runSession }: typeof import("../session/session.ts") = require("./session.cjs");
    await runSession({ listen: "auto", hooks: line !== "mcp" });
  } else {
    // `switchboard events | head` is no fault.
    process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? 0 : 1));
    await (await import("./program/program.ts")).createProgram().parseAsync();
  }
} catch (error) {
  console.error(`switchboard: ${messageOf(error)}`);
  process.exit(1);
}
