import { expect, test } from "vitest";
import { startHostedWorld } from "../../support/hosted-world.ts";
import { describeWith } from "../../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../../support/real-claude.ts";
import { runsContract } from "../../support/runs-contract.ts";

describeWith("scripts/test-real-client", CLAUDE && isOffline, "runs, with the real client", () => {
  runsContract(createClaudeWorld);

  test("a turn in which Claude stops its own background command ends with its answer", async () => {
    const { model, ask } = await startHostedWorld(createClaudeWorld, { project: { allowedTools: ["Bash"] } });
    model.script.push(
      { tool: "Bash", input: { command: "sleep 300", run_in_background: true } },
      (request) => ({ tool: "TaskStop", input: { task_id: /with ID: (\w+)/.exec(request)[1] } }),
      "The server works",
    );
    expect([await ask("try the server"), model.requests.length]).toEqual(["The server works", 3]);
  });

  test("Claude has remind, and none of the client's timers", async () => {
    const { model, ask } = await startHostedWorld(createClaudeWorld);
    model.script.push((_messages, { tools }) => tools.map(({ name }) => name).join(" "));
    expect((await ask("hello")).match(/\w*(cron|schedul|wake|timer|remind)\w*/gi)).toEqual([
      "mcp__switchboard__remind",
    ]);
  });
});
