import { versionOf } from "../../agents/claude/client.ts";
import { messageOf } from "../../base/index.ts";
import { findHome } from "../../config/home.ts";
import { loadConfig } from "../../config/load.ts";
import { unknownRouteSources } from "../../config/routes.ts";
import { findPlugin } from "../claude-files.ts";
import type { JsonOption } from "../output.ts";
import { checkClaude, checkEnvironment, checkNode, checkRegistration } from "./claude.ts";
import { type Finding, fail, ok, reportFindings, warn } from "./finding.ts";
import { checkHub, checkModes } from "./hub.ts";

/** Reports what is wrong with the set-up. It changes no setting and starts no hub. */
export async function doctor(options: JsonOption): Promise<void> {
  const home = findHome();
  const { config, fault } = loadConfig(home);
  const checks: Record<string, () => Finding[] | Promise<Finding[]>> = {
    Node: () => [checkNode(process.versions.node, process.platform, process.arch)],
    "Claude Code": async () => [checkClaude(await versionOf(["claude"]), findPlugin() !== undefined)],
    Registration: () => checkRegistration(home, config),
    Environment: checkEnvironment,
    Config: () => [fault ? fail("Config", "it cannot be read", fault) : ok("Config", home.config)],
    Routes: () => unknownRouteSources(config).map((fix) => warn("Routes", "one names an unknown source", fix)),
    "File modes": () => checkModes(home),
    Hub: () => checkHub(home, config, fault),
  };
  const findings: Finding[] = [];
  for (const [name, check] of Object.entries(checks)) {
    try {
      findings.push(...(await check()));
    } catch (error) {
      findings.push(fail(name, "it could not be checked", messageOf(error)));
    }
  }
  reportFindings(options, findings);
}
