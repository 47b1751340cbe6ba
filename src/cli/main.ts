#!/usr/bin/env node
import { codeOf, messageOf } from "../base/errors.ts";
import { createProgram } from "./program.ts";

// `switchboard events | head` is no fault.
process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? 0 : 1));

try {
  await createProgram().parseAsync();
} catch (error) {
  console.error(`switchboard: ${messageOf(error)}`);
  process.exit(1);
}
