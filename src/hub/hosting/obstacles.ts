import { cureOfFailure, describeFailure } from "../../agents/claude/failure-text.ts";
import type { ResultMessage } from "../../agents/claude/protocol.ts";
import { excerpt } from "../../protocol/event.ts";
import type { Project } from "../routing/router.ts";

/** Something that keeps a project from working, and that is no fault of its events. They wait, and lose no attempt. */
export class Obstacle extends Error {}

export function folderGone({ name, folder }: Project): Obstacle {
  return new Obstacle(`Its folder, ${folder}, is gone. Bring it back, or run: switchboard project remove ${name}`);
}

/** By Claude Code's name for a failed turn. Undefined for a failure that the events themselves may have caused. */
export function obstacleOfFailure(error = ""): Obstacle | undefined {
  const cure = cureOfFailure(error);
  return cure
    ? new Obstacle(`${describeFailure(error).replace(/^./, (first) => first.toUpperCase())}. ${cure}`)
    : undefined;
}

/** Claude Code has read no event when it refuses to start. Its own words name the cure. */
export function obstacleOfStart({ startup_failure_reason: reason, errors }: ResultMessage): Obstacle | undefined {
  if (!reason || reason === "resume_target_not_found") return undefined;
  return new Obstacle(`Claude Code refuses to start (${reason}): ${excerpt(errors.join(" "), 600)}`);
}
