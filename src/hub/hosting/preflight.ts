import type { ClaudeProcess } from "../../agents/claude/process.ts";
import { initializeAnswer, settingsAnswer } from "../../agents/claude/protocol.ts";
import { within } from "../../base/time.ts";
import { MINUTE } from "../../base/units.ts";
import { describeTooOld, versionOf } from "../../link/hosted-client.ts";
import { SERVER_NAME } from "./launch.ts";
import { Obstacle } from "./obstacles.ts";
import { SCREENED_TOOLS } from "./screen.ts";

const START_MS = MINUTE;

/** Greets a new process, and throws an Obstacle unless outside messages may be sent to it. Resolves with its allow rules. */
export async function preflight(claude: ClaudeProcess, command: readonly [string, ...string[]]): Promise<string[]> {
  const greeting = claude.control("initialize", {
    sdkMcpServers: [SERVER_NAME],
    hooks: { PreToolUse: [{ matcher: SCREENED_TOOLS.join("|"), hookCallbackIds: ["screen"] }] },
  });
  const settings = claude.control("get_settings");
  settings.catch(() => {});
  const hello = initializeAnswer.parse(await within(START_MS, greeting));
  const tooOld = describeTooOld(hello.claude_code_version ?? (await versionOf(command)));
  if (tooOld) throw new Obstacle(tooOld);

  const { sources, effective } = settingsAnswer.parse(await within(START_MS, settings));
  const managed = sources.find(
    ({ source, settings: values }) => source === "policySettings" && Object.keys(values).length > 0,
  );
  const isInOrganisation = managed !== undefined || /team|enterprise/i.test(hello.account?.subscriptionType ?? "");
  // Only the organisation's own settings count. A user's could say anything.
  if (isInOrganisation && managed?.settings.channelsEnabled !== true) {
    throw new Obstacle(
      "Your organisation does not let outside messages reach Claude Code. One of its admins can turn on channelsEnabled in the managed settings.",
    );
  }
  return effective?.permissions.allow ?? [];
}
