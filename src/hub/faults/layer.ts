import type { Approvals } from "../approvals/approvals.ts";
import type { Prompts } from "../approvals/prompts.ts";
import type { Verdicts } from "../approvals/verdicts.ts";
import type { RoutingParts } from "../routing/layer.ts";
import type { Reports } from "../runs/reports.ts";
import type { Runs } from "../runs/runs.ts";
import type { FaultReports } from "./fault-reports.ts";

/** The parts up to this layer, with prompts, runs and reports. A later part picks those that it needs. */
export interface WorkParts extends RoutingParts {
  approvals: Approvals;
  prompts: Prompts;
  verdicts: Verdicts;
  runs: Runs;
  reports: Reports;
  faultReports: FaultReports;
}
