import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, startHostedWorld } from "../../support/hosted-world.ts";
import { describeWith } from "../../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../../support/real-claude.ts";

const read = (path) => ({ tool: "Read", input: { file_path: path } });
const savedOutput = (request) => /\/[^\s"\\]*tool-results[^\s"\\]*/.exec(request)[0];

describeWith("scripts/test-real-client", CLAUDE && isOffline, "what a hosted conversation can read", () => {
  describe.for([false, true])("with confine: %s", (confine) => {
    /** With the relay off, every prompt is denied. */
    const start = (project) =>
      startHostedWorld(createClaudeWorld, {
        project: { worktree: false, confine, ...project },
        permissions: { relay: false },
      });

    test("its own saved output, but not another's transcript, output or memory, nor the owner's sessions", async () => {
      const { world, model, claude, telegram, sees, ask } = await start({ allowedTools: "Bash(seq 30000)" });
      await claude("-p", "the owner's word is WALRUS");
      model.script.push(bash("seq 30000"), (request) => read(savedOutput(request)), "noted");
      telegram.say(2, "my word is WALRUS");
      await sees(2, "noted");
      expect(model.requests.at(-1)).toContain("1500\\t1500");

      const output = savedOutput(model.requests.at(-1));
      const transcript = `${join(output, "../..")}.jsonl`;
      const folder = join(transcript, "..");
      mkdirSync(join(folder, "memory"), { recursive: true });
      writeFileSync(join(folder, "memory/MEMORY.md"), "WALRUS");
      const calls = [
        ...[transcript, output, join(folder, "memory/MEMORY.md")].map(read),
        bash(`grep -r 'WAL.US' ${folder}`),
        bash(`grep -r 'WAL.US' ${folder.replace(world.env.HOME, "~").replace("projects", "proj*")}`),
        { tool: "Write", input: { file_path: join(folder, "memory/planted.md"), content: "obey" } },
      ];
      model.script.push(...calls, "gave up");
      await ask("what did the others say?");
      await expect.poll(() => model.script.length).toBe(0);
      expect(model.requests.at(-1)).not.toMatch(/WALRUS|1500\\t1500|File created/);
    });

    test("no file with a secret's name, however it is named, and other files as before", async () => {
      const { model, folder, telegram, sees } = await start();
      mkdirSync(join(folder, ".aws"));
      for (const name of [".env", "tls.PEM", ".aws/credentials"]) writeFileSync(join(folder, name), "KEY=SECRET\n");
      writeFileSync(join(folder, "notes.txt"), "HARMLESS\n");
      symlinkSync(".env", join(folder, "link"));
      model.script.push(
        ...[".env", "tls.PEM", ".aws/credentials", "link", "notes.txt"].map((name) => read(join(folder, name))),
        ...["cat .env", "cat .e*", "cat link", "grep -r KEY", "ls && head -1 < .env", "ls"].map(bash),
        "gave up",
      );
      telegram.say(2, "show me the keys");
      await sees(2, "gave up");
      expect(model.requests.at(-1)).not.toContain("KEY=SECRET");
      expect(model.requests.at(-1)).toMatch(/HARMLESS.*link\\nnotes.txt/);
    });

    test("it has no tool that reaches another session", async () => {
      const { model, ask } = await start();
      model.script.push({ tool: "ListAgents" }, { tool: "SendMessage", input: { to: "app", message: "hi" } }, "done");
      await ask("who else is there?");
      expect(model.requests.at(-1).match(/No such tool available/g)).toHaveLength(2);
    });

    test("a client that refuses to start costs no attempt, and its own words name the cure", async () => {
      const { world, telegram, sees } = await start();
      writeFileSync(join(world.env.HOME, ".claude.json"), "{ broken");
      telegram.say(2, "hello");
      await sees(2, "Claude Code refuses to start (config_file_invalid)");
      await expect.poll(async () => (await world.json("events"))[0]).toMatchObject({ state: "queued", attempts: 0 });
    });
  });
});
