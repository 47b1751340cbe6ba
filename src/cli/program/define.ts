import { type Command, type CommandOptions, InvalidArgumentError, Option } from "commander";

/** Adds a command to `parent`, and returns the new one. */
export function define(parent: Command, usage: string, description: string, options?: CommandOptions): Command {
  return parent.command(usage, options).description(description);
}

/**
 * Makes actions of a file's functions, so that the file loads only when one of its commands runs. A function is called
 * with `first`, then the command's arguments, and then its options, with those of the commands above it.
 */
export function actionsIn<Name extends string>(load: () => Promise<Record<Name, unknown>>) {
  return (name: Name, ...first: string[]) =>
    async function (this: Command): Promise<void> {
      const run = (await load())[name] as (...args: unknown[]) => unknown;
      await run(...first, ...this.processedArgs, this.optsWithGlobals());
    };
}

/** As `define`, for a command that can print JSON. */
export function defineJson(parent: Command, usage: string, description: string, options?: CommandOptions): Command {
  return define(parent, usage, description, options).option("--json", "print JSON");
}

export const limit = (byDefault: string): Option =>
  new Option("--limit <n>", `how many of the newest to show (default: ${byDefault})`).argParser((value) => {
    if (!/^[1-9]\d{0,4}$|^100000$/.test(value)) throw new InvalidArgumentError("Give a whole number from 1 to 100000.");
    return Number(value);
  });
