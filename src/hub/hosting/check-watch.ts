import { READERS, type ScreenedCall, SHELLS } from "../../confinement/screen.ts";
import type { CheckResult } from "../workspaces/workspace-table.ts";

/** Whether the project's check has run on exactly the files that are there now. In any doubt, it has not. */
export class CheckWatch {
  /** Undefined while nothing has touched the files since it was last taken. */
  #result?: CheckResult["result"];
  /** The calls under way that may change files, and the one among them that is a check with nothing beside it. */
  readonly #running = new Set<string | undefined>();
  #check?: string;
  /** A command has left something running that Claude Code knows nothing of. */
  #hasDetached = false;

  constructor(private readonly command: string | undefined) {}

  started(id: string | undefined, { tool, input, cwd }: ScreenedCall, folder: string, isAlone: boolean): void {
    if ([...READERS, "WebFetch"].includes(tool)) return;
    const command = SHELLS.includes(tool) ? String(input.command).trim() : undefined;
    const isCheck = command !== undefined && command === this.command && cwd === folder && !input.run_in_background;
    this.#hasDetached ||= /(?<![&>|])&(?![&>])|\b(?:nohup|setsid)\b/.test(command ?? "");
    this.#check = isCheck && isAlone && this.#running.size === 0 && !this.#hasDetached ? id : undefined;
    this.#running.add(id);
    this.#result = "unseen";
  }

  ended(id: string, output: string, isError: boolean, isAlone: boolean): void {
    this.#running.delete(id);
    // A command that takes too long is moved to the background, and one that is refused has no exit code.
    const hasRun = isError
      ? /^Exit code \d/.test(output)
      : !/running in (?:the )?background|moved to the background/i.test(output);
    if (id === this.#check && isAlone && hasRun) this.#result = isError ? "failed" : "passed";
  }

  take(): CheckResult | undefined {
    const result = this.#result;
    this.#result = this.#running.size > 0 ? "unseen" : undefined;
    return result && { command: this.command ?? "", result };
  }
}
