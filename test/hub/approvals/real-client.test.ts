import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, startHostedWorld } from "../../support/hosted-world.ts";
import { describeWith } from "../../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../../support/real-claude.ts";

const SLOW = { timeout: 180_000 };

describeWith(
  "scripts/test-real-client",
  CLAUDE && isOffline,
  "approvals in a hosted session of the real client",
  () => {
    test(
      "40 identical commands ask once, one changed character asks again, and a reason reaches the model",
      SLOW,
      async () => {
        const { model, telegram, folder, shown, sees, promptId } = await startHostedWorld(createClaudeWorld);
        model.script.push(...Array(40).fill(bash("echo a >> tally")), bash("echo b >> tally"), "all done");
        telegram.say(2, "count");
        telegram.say(1, `always ${await promptId("echo a >> tally")}`);
        await expect.poll(() => model.requests.length, { timeout: 120_000 }).toBe(41);
        telegram.say(1, `no ${await promptId("echo b >> tally")} use yarn instead`);
        await sees(2, "all done");
        expect(readFileSync(join(folder, "tally"), "utf8")).toBe("a\n".repeat(40));
        expect(new Set(shown(1).match(/\(id [a-z]{5}\)/g)).size).toBe(2);
        expect(model.requests.at(-1)).toContain("use yarn instead");
      },
    );

    test.each([
      ["git push", "An ask rule in its settings matches."],
      ["cd sub && git push", "An ask rule in its settings matches: Bash(git push:*)"],
      ["git push && npm test", "A part of this command needs approval each time."],
    ])("under an ask rule, `%s` says why, offers no Always, and asks again", SLOW, async (command, why) => {
      const { model, telegram, folder, shown, sees, promptId } = await startHostedWorld(createClaudeWorld);
      for (const name of [".claude", "sub"]) mkdirSync(join(folder, name));
      writeFileSync(join(folder, ".claude/settings.json"), '{"permissions":{"ask":["Bash(git push:*)"]}}');
      model.script.push(bash(command), bash(command), "all done");
      telegram.say(2, "publish");
      const first = await promptId(command);
      expect(shown(1)).toContain(why);
      expect(shown(1)).not.toContain("always");
      telegram.say(1, `always ${first}`);
      await sees(1, "wants this call approved each time");
      telegram.say(1, `yes ${first}`);
      await expect.poll(() => promptId(command), { timeout: 30_000 }).not.toBe(first);
      telegram.say(1, `no ${await promptId(command)}`);
      await sees(2, "all done");
    });

    test("the chat and the CLI say why the client asks, and Always stays for calls with no mark", SLOW, async () => {
      const { world, model, telegram, shown, sees, promptId } = await startHostedWorld(createClaudeWorld);
      const outside = join(world.root, "outside.txt");
      writeFileSync(outside, "x");
      const steps = [
        [{ tool: "Read", input: { file_path: outside } }, "Why Claude Code asks: Path is outside allowed working"],
        [bash("echo a >> tally"), "Why Claude Code asks: It reaches the path /"],
        [bash("mkdir a && mkdir b"), "mkdir a && mkdir b"],
      ];
      model.script.push(...steps.map(([step]) => step), "all done");
      telegram.say(2, "look");
      for (const [, text] of steps) {
        const id = await promptId(text);
        expect(JSON.stringify(await world.cli("approvals"))).toContain(text);
        expect(shown(1)).toContain(`"always ${id}"`);
        telegram.say(1, `no ${id}`);
      }
      await sees(2, "all done");
    });

    test("the words after /new are the first message of the new conversation", SLOW, async () => {
      const { model, telegram, sees } = await startHostedWorld(createClaudeWorld);
      model.script.push("noted", "afresh");
      telegram.say(2, "my word is otter");
      await sees(2, "noted");
      telegram.say(2, "/new my word is heron");
      await sees(2, "afresh");
      expect(model.requests.at(-1)).toContain("my word is heron");
      expect(model.requests.at(-1)).not.toContain("otter");
    });

    test("a background agent's prompt is answered after its parent's turn has ended", SLOW, async () => {
      const { model, telegram, folder, sees, promptId } = await startHostedWorld(createClaudeWorld);
      const agent = { tool: "Agent", input: { description: "Make", prompt: "make it", run_in_background: true } };
      const [parent, child] = [
        [agent, "it is launched", "it is made"],
        [bash("touch made"), "made"],
      ];
      model.script.push(...Array(5).fill((messages) => (messages.includes("delegate this") ? parent : child).shift()));
      telegram.say(2, "delegate this");
      await sees(2, "it is launched");
      telegram.say(1, `yes ${await promptId("touch made")}`);
      await sees(2, "it is made");
      expect(existsSync(join(folder, "made"))).toBe(true);
    });
  },
);
