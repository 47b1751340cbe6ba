import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createWorld } from "../../support/world.ts";

test("typing is renewed while a message is open, and stops at its reply", async () => {
  const world = await createWorld({ sources: { quick: { type: "module", module: "./quick.mjs" } } });
  const log = join(world.root, "typing");
  writeFileSync(log, "");
  writeFileSync(
    join(world.home.root, "quick.mjs"),
    `import { appendFileSync } from "node:fs";
    export default { create: (_, hub) => ({
      limits: { typingMs: 100 },
      async run() {
        await hub.admitOwner("1");
        for (const thread of "ab") await hub.accept({ id: thread, sender: { id: "1" }, thread, text: "hi" });
      },
      send: async () => "sent",
      typing: async ({ thread }) => appendFileSync(${JSON.stringify(log)}, thread),
    }) };`,
  );
  const times = (thread) => readFileSync(log, "utf8").split(thread).length - 1;
  await world.serve();
  const claude = await world.session();
  const { meta } = await claude.nextEvent();
  await expect.poll(() => times("a")).toBeGreaterThan(1);

  await claude.callTool("reply", { chat_id: meta.chat_id, text: "hello" });
  const [answered, open] = [times("a"), times("b")];
  await expect.poll(() => times("b")).toBeGreaterThan(open + 3);
  expect(times("a")).toBe(answered);
});
