import { SECOND } from "../../base/index.ts";
import { reportFindings } from "../doctor/finding.ts";
import type { JsonOption } from "../output.ts";
import { inspect } from "./inspect.ts";
import { interact } from "./interactive.ts";

export async function check(
  [command = "", ...args]: string[],
  options: JsonOption & { interactive?: boolean; watch: number },
): Promise<void> {
  if (options.interactive) await interact({ command, args });
  else reportFindings(options, await inspect({ command, args }, options.watch * SECOND));
  process.stdin.destroy();
}
