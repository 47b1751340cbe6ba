import { expect, test } from "vitest";
import { editJsonc } from "../../../src/base/jsonc.ts";
import { startHostedWorld } from "../../support/hosted-world.ts";
import { describeWith } from "../../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../../support/real-claude.ts";

describeWith("scripts/test-real-client", CLAUDE && isOffline, "a schedule with two projects and no default", () => {
  test("its firing waits for a route, runs once that is right, and fires again", { timeout: 120_000 }, async () => {
    const { world, model, sees } = await startHostedWorld(createClaudeWorld);
    const status = () => expect.poll(() => world.cli("status"), { timeout: 30_000 });
    editJsonc(world.home.config, ["projects", "web"], { path: world.project("web"), confine: false });
    await status().toContain("web");
    await world.cli("source", "add", "schedule", "nightly", "--cron", "*/2 * * * * *", "--text", "Tidy up.");
    await status().toContain('until a route names one in "to"');
    const [{ id }] = await world.call("listEvents", { state: "queued", limit: 9 });
    editJsonc(world.home.config, ["routes"], [{ source: "nightly", to: "wbe" }]);
    await status().toMatch(/Route 1 sends to "wbe"[\s\S]*Its route sends it to "wbe"/);

    model.script.push("Tidied once.", "Tidied twice.");
    editJsonc(world.home.config, ["routes"], [{ source: "nightly", to: "web", prompt: "BE CAREFUL" }]);
    await sees(1, "Tidied twice.");
    expect((await world.call("showEvent", { id })).run).toMatchObject({ outcome: "done", summary: "Tidied once." });
    expect(model.requests[0]).toContain("BE CAREFUL");
  });
});
