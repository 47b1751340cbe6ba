import { execFile } from "node:child_process";
import { MINUTE } from "../../base/units.ts";
import { SourceError } from "../source.ts";

const script = (what: string): string =>
  `on run {chatId, payload}\ntell application "Messages" to send ${what} to chat id chatId\nend run`;
const SCRIPTS = { text: script("payload"), file: script("(POSIX file payload)") };

/** The payload is only ever an argument, and comes after the chat so that it cannot be read as an option. */
export function sendThroughMessages(chatGuid: string, kind: keyof typeof SCRIPTS, payload: string): Promise<void> {
  return new Promise((resolve, reject) => {
    execFile(
      "osascript",
      ["-e", SCRIPTS[kind], chatGuid, payload.replaceAll("\0", "")],
      { timeout: MINUTE },
      (error, _stdout, stderr) => {
        if (!error) resolve();
        else if (stderr.includes("-1743"))
          reject(
            new Error(
              "In System Settings > Privacy & Security > Automation, let the program that starts the hub control Messages.",
            ),
          );
        else if (stderr.includes("-1728"))
          reject(new SourceError("Messages has no such conversation. Have them write first.", "give-up"));
        else reject(new Error(`osascript failed: ${stderr.trim() || error.code || error.signal}`));
      },
    );
  });
}
