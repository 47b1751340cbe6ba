import { realpathSync } from "node:fs";
import { expect, test } from "vitest";
import { readTranscript, withoutReasons } from "../../support/claude-stand-in/transcripts.mjs";
import { createStandIn } from "../../support/stand-in.ts";
import { tempFolder } from "../../support/world.ts";
import { normalise } from "./normalise.ts";
import { play, SCENARIOS } from "./scenarios.ts";

test.for(Object.keys(SCENARIOS))("the stand-in writes what the real client wrote: %s", async (name) => {
  const [{ command, model, set }, folder] = [await createStandIn(), realpathSync(tempFolder())];
  set(SCENARIOS[name]().faults);
  const frames = await play(name, { command, model, folder, env: { PATH: process.env.PATH } });
  expect(normalise(frames, folder)).toEqual(readTranscript(name).map(withoutReasons));
});

test("the model is told how a background command ended", async () => {
  const { command, model } = await createStandIn();
  await play("background-command", { command, model, folder: tempFolder(), env: { PATH: process.env.PATH } });
  expect(model.requests.map((request) => request.includes("completed (exit code 0)"))).toEqual([false, false, true]);
});
