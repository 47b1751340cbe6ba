import type { Command } from "../../agents/claude/client.ts";

/** What a login service must run. */
export interface HubLaunch {
  node: string;
  /** The arguments for Node. */
  args: string[];
  env: Record<string, string>;
  /** The file for what the hub prints when it cannot start. */
  log: string;
}

/** How one operating system starts a program at login. */
export interface ServiceManager {
  /** The file that defines the service. The service counts as installed while it exists. */
  path: string;
  /** A second file, which the definition runs. */
  script?: { path: string; text(launch: HubLaunch): string };
  definition(launch: HubLaunch): string | Buffer;
  /** What the script, or else the definition, holds only if it runs the hub of this home. */
  homeSetting(root: string): string;
  register?: Command;
  start: Command;
  stop: Command;
  unregister?: Command;
}
