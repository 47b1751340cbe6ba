import type { Tool } from "../../channel/tool.ts";
import type { Changes } from "../changes/changes.ts";
import type { Asker } from "../chat/commands.ts";
import type { WorkParts } from "../faults/layer.ts";
import type { Session } from "../sessions/session.ts";
import type { RunTool } from "../tools/tools.ts";
import type { Workspaces } from "../workspaces/workspaces.ts";
import type { Budget } from "./budget.ts";
import type { Conversations } from "./conversations.ts";
import type { Failures } from "./failures.ts";
import type { Faults } from "./faults.ts";
import type { Joins } from "./joins.ts";
import type { Projects } from "./projects.ts";
import type { Reminders } from "./reminders.ts";
import type { SandboxCheck } from "./sandbox-check.ts";
import type { HostedTurns } from "./turns.ts";
import type { Workplaces } from "./workplaces.ts";

/** What this folder is given by the rest of the hub. */
export interface HostingUses extends WorkParts {
  projects: Projects;
  workspaces: Workspaces;
  changes: Changes;
  runTool: RunTool;
  publishTool(session: Session): Tool;
  propose(id: number, asker: Asker): Promise<string>;
}

/** Those, and this folder's own parts. A file here picks the ones that it needs. */
export interface HostingParts extends HostingUses {
  conversations: Conversations;
  budget: Budget;
  faults: Faults;
  sandbox: SandboxCheck;
  joins: Joins;
  reminders: Reminders;
  failures: Failures;
  turns: HostedTurns;
  workplaces: Workplaces;
}
