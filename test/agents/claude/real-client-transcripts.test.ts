import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { pathOf, readTranscript } from "../../support/claude-stand-in/transcripts.mjs";
import { describeWith } from "../../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../../support/real-claude.ts";
import { normalise } from "./normalise.ts";
import { play, SCENARIOS } from "./scenarios.ts";

describeWith("scripts/test-real-client", CLAUDE && isOffline, "the real client still writes its transcript", () => {
  test.for(Object.keys(SCENARIOS))("%s", async (name) => {
    const { world, model } = await createClaudeWorld();
    const folder = world.project("app");
    const frames = normalise(await play(name, { command: [CLAUDE], model, folder, env: world.env }), folder);
    if (process.env.SWITCHBOARD_TEST_RECORD)
      writeFileSync(pathOf(name), frames.map((frame) => `${JSON.stringify(frame)}\n`).join(""));
    expect(frames, "If the client has changed, run scripts/record-transcripts").toEqual(readTranscript(name));
  });
});
