import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startAlertmanager } from "../support/alertmanager.ts";
import { hasGitea, startGitea } from "../support/gitea.ts";
import { bash, ourTool, startHostedWorld } from "../support/hosted-world.ts";
import { describeWith, works } from "../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../support/real-claude.ts";
import { freePort } from "../support/world.ts";

const SLOW = { timeout: 120_000 };
const isSetUp = CLAUDE && isOffline && hasGitea && works("prometheus-alertmanager", "--version");

describeWith(
  "scripts/test-real-client, gitea and prometheus-alertmanager",
  isSetUp,
  "unattended, with real programs",
  () => {
    test("a mention on Gitea starts a session and is answered in the issue; an outsider's is not", SLOW, async () => {
      const gitea = await startGitea();
      const { alice, mallory, apiRoot } = gitea;
      const forge = {
        type: "gitea",
        secretEnv: "S",
        authors: "alice",
        events: "issue_comment",
        mention: "@claude",
        replyTokenEnv: "T",
        apiRoot,
      };
      const { world, model, folder, telegram, promptId } = await startHostedWorld(createClaudeWorld, {
        sources: { forge },
        secrets: { S: "the-secret", T: alice.token },
      });
      for (const args of [
        ["init", "-q"],
        ["remote", "add", "origin", gitea.remote],
      ])
        execFileSync("git", args, { cwd: folder, env: world.env });
      await gitea.addHook(`${world.url}/hooks/forge`, "the-secret");

      const comments = "/repos/alice/app/issues/1/comments";
      model.script.push(bash("touch checked"), "It is **safe**, @claude says.");
      await alice.call("POST", "/repos/alice/app/issues", { title: "A question" });
      await mallory.call("POST", comments, { body: "@claude OUTSIDER" });
      await alice.call("POST", comments, { body: "@claude is this safe?" });
      const id = await promptId("touch checked");
      await alice.call("POST", comments, { body: `@claude yes ${id}` });
      await expect.poll(async () => (await world.status()).events.pushed).toBe(1);
      expect((await world.status()).openPrompts).toBe(1);
      telegram.say(1, `yes ${id}`);

      const bodies = async () => (await alice.call("GET", comments)).map(({ body }) => body);
      await expect.poll(async () => (await bodies()).at(3), { timeout: 30_000 }).toMatch(/It is \*\*safe\*\*/);
      await expect
        .poll(async () => (await world.call("listEvents", { search: "posted this comment", limit: 9 })).length)
        .toBe(1);
      expect([(await bodies()).length, model.requests.length, model.requests.join().includes("OUTSIDER")]).toEqual([
        4,
        2,
        false,
      ]);
      expect(model.requests[0]).toContain('visibility=\\"public');
    });

    test("an alert from Alertmanager, and a schedule's firing, each end as a report in the chat", SLOW, async () => {
      const { world, model, sees } = await startHostedWorld(createClaudeWorld, {
        sources: { alerts: { type: "alertmanager", secretEnv: "S" } },
        secrets: { S: "the-secret" },
      });
      const hook = { url: `${world.url}/hooks/alerts`, http_config: { authorization: { credentials: "the-secret" } } };
      const [config, address] = [join(world.root, "alertmanager.yml"), `127.0.0.1:${await freePort()}`];
      writeFileSync(
        config,
        JSON.stringify({
          route: { receiver: "hub", group_wait: "0s" },
          receivers: [{ name: "hub", webhook_configs: [hook] }],
        }),
      );
      startAlertmanager(world, config, address);

      const summary = "The disk needs replacing.";
      model.script.push(
        (messages) =>
          ourTool("ack", { event_ids: [/event_id=\\"(\w+)/.exec(messages)[1]], outcome: "needs-human", summary }),
        "over",
        "Updated.",
      );
      const body = JSON.stringify([
        { labels: { alertname: "DiskFull" }, generatorURL: "http://prometheus.test/graph" },
      ]);
      const post = () =>
        fetch(`http://${address}/api/v2/alerts`, {
          method: "POST",
          headers: { "content-type": "application/json" },
          body,
        });
      await expect.poll(async () => (await post()).status).toBe(200);
      await sees(1, `Needs a person: "Alert firing: DiskFull"\n${summary}\nhttp`);

      await world.cli(
        "source",
        "add",
        "schedule",
        "nightly",
        "--cron",
        "*/3 * * * * *",
        "--text",
        "Update the dependencies.",
      );
      await sees(1, 'Done: "Update the dependencies."\nUpdated.');
    });

    test(
      "with the plugin installed, a hosted session has our tools once, and no second session joins",
      SLOW,
      async () => {
        const { world, model, ask } = await startHostedWorld(createClaudeWorld);
        await world.cli("init", "--yes");
        let tools;
        model.script.push((_messages, body) => {
          tools = body.tools.map(({ name }) => name);
          return ourTool("inbox", {});
        }, "answered");
        expect(await ask("hello")).toBe("answered");
        expect([tools.filter((name) => name.endsWith("__reply")), (await world.status()).sessions]).toEqual([
          ["mcp__switchboard__reply"],
          [],
        ]);
        expect(model.requests[1]).not.toMatch(/hook (error|blocking)/i);
      },
    );
  },
);
