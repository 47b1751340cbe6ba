import { SECOND } from "../../base/units.ts";
import { describeFindings } from "../doctor/finding.ts";
import { type JsonOption, report } from "../output.ts";
import { inspect } from "./inspect.ts";
import { interact } from "./interactive.ts";

export async function check(
  [command = "", ...args]: string[],
  options: JsonOption & { interactive?: boolean; watch: number },
): Promise<void> {
  if (options.interactive) {
    await interact({ command, args });
  } else {
    const findings = await inspect({ command, args }, options.watch * SECOND);
    report(options, findings, describeFindings);
    process.exitCode = findings.some(({ level }) => level === "fail") ? 1 : 0;
  }
  process.stdin.destroy();
}
