import { expect, test, vi } from "vitest";
import { git } from "../../support/git.ts";
import { hasGitea, startGitea } from "../../support/gitea.ts";
import { bash, ourTool, startHostedWorld } from "../../support/hosted-world.ts";
import { describeWith } from "../../support/needs.ts";
import { CLAUDE, createClaudeWorld, isOffline } from "../../support/real-claude.ts";
import { tempFolder } from "../../support/world.ts";

const SLOW = { timeout: 180_000 };
const APP = "/repos/alice/app";
const WORKFLOW = "name: CI\non: pull_request\njobs:\n  unit:\n    runs-on: test\n    steps:\n      - run: exit 1\n";
const CHECK = "grep -q two a.txt";
const publish = (title) => ourTool("publish", { title });
const soon = (look) => expect.poll(look, { timeout: 40_000, interval: 250 });

/** A confined project that is a clone of alice/app. */
async function start(project, config) {
  const gitea = await startGitea();
  const { alice, apiRoot } = gitea;
  const addFile = (path, text, more, user = alice, repository = APP) =>
    user.call("POST", `${repository}/contents/${path}`, { content: btoa(text), ...more });
  await addFile(".gitea/workflows/ci.yml", WORKFLOW);
  const folder = tempFolder();
  git(folder, "clone", "-q", gitea.remote, ".");
  const events = ["workflow_run.completed.failure", "issue_comment", "pull_request_comment"];
  const forge = {
    type: "gitea",
    secretEnv: "S",
    authors: "alice",
    events,
    mention: "@claude",
    replyTokenEnv: "T",
    apiRoot,
  };
  const scene = await startHostedWorld(createClaudeWorld, {
    project: { path: folder, confine: undefined, check: CHECK, ...project },
    sources: { forge },
    secrets: { S: "the-webhook-secret", T: alice.token },
    ...config,
  });
  const { world, telegram, shown, sees, promptId } = scene;
  await gitea.addHook(`${world.url}/hooks/forge`, "the-webhook-secret");
  return {
    ...scene,
    ...gitea,
    addFile,
    runner: await gitea.addRunner(),
    cards: () => new Set(shown(1).match(/\(id [a-z]{5}\)/g)).size,
    comments: async () => (await alice.call("GET", `${APP}/issues/1/comments`)).map(({ body }) => body).join("\n"),
    fileOn: async (ref) => atob((await alice.call("GET", `${APP}/contents/a.txt?ref=${ref}`)).content),
    async openPull() {
      const { commit } = await addFile("a.txt", "one\n", { new_branch: "topic" });
      await alice.call("POST", `${APP}/pulls`, { title: "Add a", head: "topic", base: "main" });
      return commit.sha;
    },
    async approve(onCard, change) {
      telegram.say(1, `yes ${await promptId(onCard)}`);
      await sees(1, `Published change ${change}`);
    },
  };
}

describeWith(
  "scripts/test-real-client and gitea",
  CLAUDE && isOffline && hasGitea,
  "publishing, with real programs",
  () => {
    test(
      "a failed run turns green with one card, a comment on a line is answered, and a merge ends it",
      SLOW,
      async () => {
        const { world, model, alice, runner, openPull, approve, cards, comments, fileOn, shown, sees } = await start();
        const sent = [];
        const steps = [
          bash("echo at $(git rev-parse HEAD); env; git config -l; echo two >> a.txt"),
          bash(CHECK),
          publish("Add two"),
          "Done.",
        ];
        model.script.push(...steps.map((step) => (_, body) => sent.push(JSON.stringify(body)) && step));
        const failed = await openPull();
        await runner.finishJob("failure", "building\n\u001b[31mexpected two lines\u001b[0m");
        await approve("+two", 1);
        expect(shown(1)).toMatch(/Add two.*branch topic.*pull request 1.*PASSED.*\+two/s);
        expect(await fileOn("topic")).toBe("one\ntwo\n");
        expect(model.requests[1]).toContain(`"at ${failed}`);
        await runner.finishJob("success");
        await sees(1, "CI passed on change 1");
        expect([cards(), model.requests.length]).toEqual([1, 4]);
        expect(model.requests[0]).toContain("expected two lines");

        model.script.push("Because the test counts two.");
        const onLine = { path: "a.txt", new_position: 2, body: "@claude why this line?" };
        await alice.call("POST", `${APP}/pulls/1/reviews`, { event: "COMMENT", comments: [onLine] });
        await soon(comments).toMatch(/a\.txt.*Because the test counts two/s);
        expect(model.requests.at(-1)).toMatch(/Add two.*why this line/s);
        for (const secret of [alice.token, btoa(`x-access-token:${alice.token}`)])
          expect([...sent, ...model.requests].join()).not.toContain(secret);

        await vi.waitFor(() => alice.call("POST", `${APP}/pulls/1/merge`, { Do: "merge" }), {
          timeout: 20_000,
          interval: 500,
        });
        await sees(1, "Pull request 1 was merged");
        expect(await world.call("listChanges", { limit: 9 })).toMatchObject([{ state: "merged" }]);
      },
    );

    test(
      "a chat's proposal outlasts a restart, and neither a later edit nor the chat's words leave unseen",
      SLOW,
      async () => {
        const { world, model, alice, telegram, promptId, approve, comments, fileOn, sees } = await start();
        model.script.push(
          bash("echo two > a.txt"),
          publish("First try"),
          "Proposed.",
          bash("echo unseen >> a.txt"),
          "Edited.",
        );
        telegram.say(2, "add a.txt, for PRIVATE-reasons");
        const stale = await promptId("First try");
        await sees(2, "Proposed.");
        telegram.say(2, "one more line");
        await sees(2, "Edited.");
        telegram.say(1, `yes ${stale}`);
        model.script.push(bash("echo three > a.txt"), publish("Second try"), "Proposed anew.");
        telegram.say(2, "start over");
        await sees(2, "Proposed anew.");
        await promptId("Second try");
        expect(await alice.call("GET", `${APP}/branches`)).toHaveLength(1);

        await world.cli("restart");
        await approve("Second try", 1);
        await sees(2, "/alice/app/pulls/1");
        const pull = await alice.call("GET", `${APP}/pulls/1`);
        expect([pull.draft, pull.title, await fileOn(pull.head.sha)]).toEqual([true, "WIP: Second try", "three\n"]);

        model.script.push(bash("cat a.txt"), "It adds a file.");
        await alice.call("POST", `${APP}/issues/1/comments`, { body: "@claude what is this for?" });
        await soon(comments).toContain("It adds a file.");
        expect(model.requests.at(-1)).toMatch(/what is this for.*three/s);
        expect(model.requests.at(-1)).not.toContain("PRIVATE-");
      },
    );

    test("a fix that keeps failing stops after followUps", SLOW, async () => {
      const { world, model, runner, openPull, approve, sees, shown } = await start({ followUps: 2 });
      await openPull();
      for (const n of [1, 2]) {
        model.script.push(bash(`echo ${n} >> a.txt`), publish(`Attempt ${n}`), "Done.");
        await runner.finishJob("failure");
        await soon(() => shown(1)).toMatch(new RegExp(`Attempt ${n}.*\\+${n}`, "s"));
        await approve(`+${n}`, n);
      }
      await runner.finishJob("failure");
      await sees(1, "Pull request 1 needs a person");
      expect(shown(1)).toMatch(/What was tried:\n.*Attempt 1.*\n.*Attempt 2/);
      await soon(async () =>
        JSON.stringify(await world.call("listEvents", { state: "filtered", limit: 99 })),
      ).toContain("needs a person");
      expect(model.requests).toHaveLength(6);
    });

    test("a fork's pull request is discussed, and never pushed to", SLOW, async () => {
      const { model, alice, mallory, addFile, comments, cards } = await start();
      await mallory.call("POST", `${APP}/forks`, {});
      await addFile("a.txt", "from the fork\n", { new_branch: "topic" }, mallory, "/repos/mallory/app");
      const ours = await addFile("a.txt", "ours\n", { new_branch: "topic" });
      await mallory.call("POST", `${APP}/pulls`, { title: "Add a", head: "mallory:topic", base: "main" });
      model.script.push(bash("cat a.txt; echo two >> a.txt"), publish("Add two"), "Here is the diff.");
      await alice.call("POST", `${APP}/issues/1/comments`, { body: "@claude fix this" });
      await soon(comments).toContain("Here is the diff.");
      expect(model.requests.at(-1)).toMatch(/from the fork.*comes from a fork, to which nothing is pushed/s);
      expect([cards(), (await alice.call("GET", `${APP}/branches/topic`)).commit.id]).toEqual([0, ours.commit.sha]);
    });

    test("a rule with an input and a quorum makes a confined command ask", SLOW, async () => {
      const permissions = { rules: [{ input: "*deploy*", quorum: 2 }] };
      const { world, model, telegram, promptId, sees, cards } = await start({}, { permissions });
      for (const id of ["1", "3"]) await world.call("allow", { source: "tg", id, role: "approver", person: `p${id}` });
      model.script.push(bash("touch free"), bash("touch deploy"), "Both ran.");
      telegram.say(2, "go");
      const id = await promptId("touch deploy");
      telegram.say(1, `yes ${id}`);
      await sees(1, "1 of 2");
      expect([cards(), model.requests.length]).toEqual([1, 2]);
      telegram.say(3, `yes ${id}`);
      await sees(2, "Both ran.");
    });
  },
);
