import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { hasGitea, startGitea } from "../../support/gitea.ts";
import { describeWith } from "../../support/needs.ts";
import { createWorld, eventsOf, textsOf } from "../../support/world.ts";

const APP = "/repos/alice/app";
const WORKFLOW = "name: CI\non: pull_request\njobs:\n  unit:\n    runs-on: test\n    steps:\n      - run: exit 1\n";
const MARKER = "WRITTEN_BY_AN_OUTSIDER";

describeWith("gitea and git", hasGitea, "a real Gitea", () => {
  test("a member's failed pull request and mention get through, and an outsider's text does not", {
    timeout: 120_000,
  }, async () => {
    const gitea = await startGitea();
    const { alice, mallory, apiRoot } = gitea;
    const world = await createWorld();
    const { secret } = await world.json(
      ...["source", "add", "gitea", "forge", "--authors", "alice"],
      ...["--mention", "@claude", "--reply-token", alice.token, "--api-root", apiRoot],
    );
    await world.cli(
      "source",
      "add",
      "gitea",
      "polled",
      "--repo",
      "alice/app",
      "--poll",
      "--api-root",
      apiRoot,
      "--token",
      alice.token,
    );
    await gitea.addHook(`${world.url}/hooks/forge`, secret);
    for (const args of [
      ["init", "-q"],
      ["remote", "add", "origin", gitea.remote],
    ])
      execFileSync("git", args, { cwd: world.project("app"), env: world.env });
    const { sources } = JSON.parse(readFileSync(world.home.config, "utf8"));
    await world.configure({
      delivery: { window: 0 },
      sources: {
        forge: { ...sources.forge, events: "*" },
        polled: { ...sources.polled, pollSeconds: 1, authors: "alice" },
      },
    });
    const claude = await world.session("app");
    const reasons = async () =>
      (await world.call("listEvents", { state: "filtered", limit: 100 })).map(({ reason }) => reason);
    const addFile = (user, path, text, more) => user.call("POST", path, { content: btoa(text), ...more });

    const runner = await gitea.addRunner();
    await addFile(alice, `${APP}/contents/.gitea/workflows/ci.yml`, WORKFLOW);
    await addFile(alice, `${APP}/contents/a`, "a", { new_branch: "fix" });
    await alice.call("POST", `${APP}/pulls`, { title: "Add a", head: "fix", base: "main" });
    await runner.finishJob("failure");
    await expect
      .poll(() => textsOf(claude))
      .toEqual(
        expect.arrayContaining([
          expect.stringMatching(/^alice opened pull request #1 "Add a"/),
          expect.stringMatching(/^Status in alice\/app by gitea-actions: failure\n.*\/actions\/runs\/1/s),
          expect.stringMatching(/^Workflow "CI" in alice\/app by alice: failure\n.*PR #1/s),
        ]),
      );

    await expect.poll(() => eventsOf(claude).filter(({ meta }) => meta.via === "polled")).toHaveLength(1);

    await mallory.call("PATCH", "/user/settings", { full_name: MARKER, description: MARKER });
    await mallory.call("POST", `${APP}/forks`, {});
    const inFork = { new_branch: MARKER, message: MARKER };
    await addFile(
      mallory,
      "/repos/mallory/app/contents/.gitea/workflows/x.yml",
      WORKFLOW.replace(/CI|unit/g, MARKER),
      inFork,
    );
    await mallory.call("POST", `${APP}/pulls`, {
      title: MARKER,
      body: MARKER,
      head: `mallory:${MARKER}`,
      base: "main",
    });
    await mallory.call("POST", `${APP}/issues/1/comments`, { body: `@claude ${MARKER}` });
    await alice.call("POST", `${APP}/issues/1/comments`, { body: "Not for the bot." });
    await expect
      .poll(async () => (await reasons()).filter((reason) => reason.startsWith("Written by mallory")))
      .toHaveLength(2);
    await expect.poll(reasons).toContainEqual(expect.stringContaining("It does not mention @claude."));

    await alice.call("POST", `${APP}/issues/2/comments`, { body: "@claude is this safe?" });
    const mentions = () => eventsOf(claude).filter(({ meta }) => meta.chat_id);
    const { content, meta } = await vi.waitUntil(() => mentions()[0], 15_000);
    expect(content).toMatch(/^Comment created by alice on pull request #2 .*\n@claude is this safe\?/);
    expect(meta).toMatchObject({ user: "alice", next: "reply", visibility: expect.stringMatching(/^public/) });
    await claude.callTool("reply", { chat_id: meta.chat_id, text: "No, says @claude: it **adds a workflow**." });
    await expect.poll(reasons).toContainEqual(expect.stringContaining("Switchboard posted this comment itself."));
    expect((await alice.call("GET", `${APP}/issues/2/comments`)).map(({ body }) => body)).toEqual([
      "@claude is this safe?",
      expect.stringMatching(/-->\n\nNo, says @claude: it \*\*adds a workflow\*\*\.$/),
    ]);
    expect([mentions().length, await world.stateOf(meta.event_id)]).toEqual([1, "done"]);

    for (const { meta, content } of eventsOf(claude)) {
      const { text } = await claude.callTool("get_event", { event_id: meta.event_id });
      expect(content + text).not.toContain(MARKER);
    }
  });
});
