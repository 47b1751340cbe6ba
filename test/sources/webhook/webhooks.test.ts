import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startAlertmanager } from "../../support/alertmanager.ts";
import { deliver, repository, SECRET, workflowRun } from "../../support/github.ts";
import { describeWith, works } from "../../support/needs.ts";
import { createWorld, eventsOf, freePort, serveWorld, startWorld, textsOf } from "../../support/world.ts";

const withSources = (more = {}, start = serveWorld) =>
  start(
    {
      sources: {
        ci: { type: "GitHub", secretEnv: ["OLD", "NEW"] },
        alerts: { type: "alertmanager", secretEnv: "NEW" },
      },
      ...more,
    },
    { NEW: SECRET },
  );

const alert = (world, name, status = "firing") =>
  world.http("POST", "/hooks/alerts", {
    body: JSON.stringify({ status, groupKey: name, commonLabels: { alertname: name }, alerts: [{ status }] }),
    headers: { authorization: `Bearer ${SECRET}` },
  });

test("a bad signature stores nothing; a good one works under any Host; a repeat is a duplicate after a restart", async () => {
  const world = await withSources({}, startWorld);
  const run = workflowRun();
  expect((await deliver(world, "workflow_run", run, { secret: "wrong" })).status).toBe(401);
  expect((await deliver(world, "ping", { zen: "hi" })).status).toBe(200);
  expect((await deliver(world, "push", `${"[".repeat(101)}${"]".repeat(101)}`)).status).toBe(400);
  expect((await world.post("x", { path: "/hooks/nothing" })).status).toBe(404);
  expect(await world.json("events")).toEqual([]);

  const first = await deliver(world, "workflow_run", run, { id: "d1", headers: { host: "tunnel.example" } });
  expect(first).toMatchObject({ status: 200, state: "queued" });
  await world.killHub();
  await world.serve();
  expect(await deliver(world, "workflow_run", workflowRun(), { id: "d1" })).toMatchObject({
    status: 200,
    id: first.id,
    duplicate: true,
  });
  expect(await deliver(world, "workflow_run", run, { id: "replayed" })).toMatchObject({
    id: first.id,
    duplicate: true,
  });
});

test("an accepted delivery is found by its sender's id, even if it was filtered, and Claude is not shown that id", async () => {
  const sources = { ci: { type: "github", secretEnv: "NEW" }, lab: { type: "gitlab", secretEnv: "NEW" } };
  const world = await withSources({ sources, routes: [{ source: "lab", drop: true }] });
  const passed = await deliver(world, "workflow_run", workflowRun({ id: 1, conclusion: "success" }), { id: "guid-1" });
  const failed = await deliver(world, "workflow_run", workflowRun({ id: 2 }), { id: "guid-12" });
  const fromGitLab = async (id) => {
    const body = JSON.stringify({ object_kind: "pipeline", object_attributes: { id, status: "failed" } });
    const headers = { "x-gitlab-token": SECRET, "x-gitlab-event-uuid": "shared-1" };
    expect((await world.http("POST", "/hooks/lab", { body, headers })).status).toBe(200);
  };
  await fromGitLab(1);
  await fromGitLab(2);

  const search = (text) => world.json("events", "--search", text);
  expect(await search(" guid-1 ")).toMatchObject([{ id: passed.id, state: "filtered" }]);
  expect(await search("guid-12")).toMatchObject([{ id: failed.id, state: "queued" }]);
  expect(await search("shared-1")).toMatchObject(Array(2).fill({ source: "lab", state: "filtered" }));
  expect(await search("delivery")).toEqual([]);
  expect(JSON.stringify(await world.json("events", "show", failed.id))).not.toContain("guid-12");
});

test("a source with no secret refuses everything and says so, until .env has it", async () => {
  const world = await serveWorld({ sources: { ci: { type: "github", secretEnv: "LATER" } } });
  expect((await deliver(world, "workflow_run", workflowRun(), { secret: "" })).status).toBe(401);
  expect(await world.cli("status")).toMatch(/Source ci: It has no secret.*LATER is not set/);
  writeFileSync(world.home.secrets, `\uFEFFexport LATER = "${SECRET}"\r\n`);
  await expect.poll(async () => (await deliver(world, "workflow_run", workflowRun())).status).toBe(200);
});

test("routes drop, address and instruct; get_event gives the original, but nothing filtered", async () => {
  const routes = [
    { source: "ci", where: { "sender.login": "dependabot[bot]" }, drop: true },
    {
      source: "ci",
      where: { "workflow_run.head_branch": ["main", "release/*"], "repository.id": 1 },
      to: "ops",
      prompt: "Find the cause.",
    },
  ];
  const world = await withSources({ routes });
  const ops = await world.session("ops");
  const dropped = await deliver(world, "workflow_run", workflowRun({ sender: "dependabot[bot]" }));
  await deliver(world, "workflow_run", workflowRun({ head_branch: "feature" }));
  const run = workflowRun({ head_branch: "release/2" });
  const { id } = await deliver(world, "workflow_run", run);

  expect(await ops.nextEvent()).toMatchObject({
    content: expect.stringMatching(/^Find the cause.\n\nWorkflow "CI" on release\/2 in acme\/api by alice: failure/),
    meta: { event_id: id, via: "ci", next: "ack", event: "workflow_run.completed.failure" },
  });
  const get = async (input) => (await ops.callTool("get_event", { event_id: id, ...input })).text;
  expect(JSON.parse((await get()).split("\n")[1])).toEqual(run);
  expect(await get({ path: "workflow_run.actor.login" })).toMatch(/\nalice$/);
  expect(await get({ path: "workflow_run.nope" })).toContain("head_sha");
  expect(await get({ event_id: dropped.id })).toMatch(/^Event \w+ was filtered, so its content is withheld/);
  expect((await world.status()).events).toMatchObject({ filtered: 1, queued: 1 });

  const sent = await world.json("send", '{"workflow_run":{"head_branch":"main"}}');
  expect(await world.cli("routes", "test", sent.id)).toContain("Route 1 does not match: the source is cli");

  const file = join(world.root, "payload.json");
  writeFileSync(file, `\uFEFF${JSON.stringify(run)}\r\n`);
  expect(await world.cli("routes", "test", file, "--source", "CI")).toMatch(
    /Route 1 does not match: sender.login is "alice"\nRoute 2 matches\nGoes to the session ops/,
  );
});

test("long numbers, states out of order, a stored event's routes and refused deliveries, through the hub", async () => {
  const BUILD = "1234567890123456789";
  const world = await withSources({
    sources: { ci: { type: "github", secretEnv: "NEW" }, any: { type: "webhook", secretEnv: "NEW" } },
    routes: [
      { where: { build_id: BUILD }, to: "ops" },
      { source: "ci", to: "nobody" },
    ],
  });
  const ops = await world.session("ops");
  const body = `{"build_id":${BUILD}}`;
  const { id } = await world.http("POST", "/hooks/any", { body, headers: { authorization: `Bearer ${SECRET}` } });
  expect((await ops.nextEvent()).content).toBe(`Webhook: build_id: ${BUILD}\nbuild_id: ${BUILD}`);
  const get = async (path) => (await ops.callTool("get_event", { event_id: id, path })).text.split("\n")[1];
  expect([await get(), await get("build_id")]).toEqual([body, BUILD]);
  expect(await world.cli("routes", "test", id)).toContain("Route 1 matches\nGoes to the session ops");

  await deliver(world, "ping", {}, { secret: "wrong" });
  expect((await world.run(["doctor"])).stdout).toMatch(/Deliveries are being refused. The secret does not match/);

  const run = (more) => deliver(world, "workflow_run", workflowRun({ id: 1, run_attempt: 1, ...more }));
  const failure = await run({});
  await run({ conclusion: null, status: "queued" });
  expect([await world.stateOf(failure.id), (await world.status()).faults]).toEqual(["queued", []]);
  expect(await world.cli("routes", "test", failure.id)).toMatch(
    /kind workflow_run.completed.failure\n.*Route 2 matches/s,
  );
  await run({ conclusion: "success", run_attempt: 2 });
  expect(await world.stateOf(failure.id)).toBe("superseded");
});

test("a route that names no source is reported, as is a mistake in routes test", async () => {
  const sources = { alerts: { type: "alertmanager", secretEnv: "S" } };
  const routes = [
    { source: ["ALERT*", "http"], to: "ops" },
    { source: "alrets", drop: true },
  ];
  const world = await createWorld({ sources, routes }, { S: "secret" });
  const problem = 'Route 2 names "alrets", which is no source. Use one of: alerts, http, cli.';
  const tried = (...args) => world.run(["routes", "test", ...args], { input: '{"alerts":[]}' });
  expect((await world.json("status")).faults).toEqual([problem]);
  await world.serve();
  expect((await world.status()).faults).toEqual([problem]);
  expect((await tried("-")).stdout).toContain(problem);

  expect((await tried("-", "--source", "alrets")).stderr).toContain("No source is named alrets");
  expect((await tried("missing.json")).stderr).toContain("There is no file missing.json");
  expect((await tried(world.root)).stderr).toContain(`${world.root} is a folder`);
});

test("a storm of alerts with no session gives one digest, and a person still gets through", async () => {
  const world = await withSources();
  let next = 0;
  await Promise.all(
    Array.from({ length: 16 }, async () => {
      while (next < 100) await alert(world, `alert ${next++}`);
    }),
  );
  await alert(world, "alert 7", "resolved");
  expect((await world.status()).events).toMatchObject({ queued: 100, superseded: 1 });

  const claude = await world.session();
  await claude.nextEvent();
  await world.post("good morning");
  await expect.poll(() => textsOf(claude)).toEqual([expect.stringContaining("99 firing, 1 resolved"), "good morning"]);
});

test("the owner releases a stranger's comment, and Claude then reads it", async () => {
  const world = await withSources({ routes: [{ source: "ci", to: "app" }] });
  const claude = await world.session();
  const comment = { user: { login: "eve" }, author_association: "NONE", body: "It crashes on start." };
  const { id } = await deliver(world, "issue_comment", { action: "created", comment, repository: repository() });
  expect(await world.cli("routes", "test", id)).toContain("Filtered: Written from outside the repository by eve");
  await world.cli("events", "release", id);
  expect((await claude.nextEvent()).content).toContain("It crashes on start.");
});

describeWith("git", works("git", "--version"), "routing by repository", () => {
  test("each session gets only its own repository's events, and the same branch comes first", async () => {
    const world = await withSources();
    const git = (project, ...args) => execFileSync("git", args, { cwd: world.project(project), env: world.env });
    const open = (project, remote, branch) => {
      git(project, "init", "-q", "-b", branch);
      git(project, "remote", "add", "origin", remote);
      return world.session(project);
    };
    const sessions = [
      await open("api", "git@github.com:acme/api.git", "main"),
      await open("api-fix", "https://github.com/Acme/api", "fix"),
      await open("web", "https://github.com/acme/web.git", "main"),
    ];
    await expect.poll(async () => (await world.status()).sessions.flatMap((each) => each.repositories)).toHaveLength(3);
    const ids = [];
    for (const run of [{}, { head_branch: "fix" }, { repo: "acme/web" }, { repo: "acme/other" }])
      ids.push((await deliver(world, "workflow_run", workflowRun(run))).id);
    await expect
      .poll(() => sessions.map((session) => eventsOf(session).map(({ meta }) => meta.event_id)))
      .toEqual(ids.slice(0, 3).map((id) => [id]));
    expect((await sessions[2].callTool("inbox", { take: true })).text).toMatch(/^1 open event/);

    git("web", "remote", "add", "upstream", "https://github.com/acme/other");
    await expect.poll(() => world.stateOf(ids[3])).toBe("pushed");
  });
});

test("source add makes a secret that works, and keeps the config's comments", async () => {
  const world = await createWorld();
  writeFileSync(world.home.config, `{\n  // mine\n  "http": { "port": ${world.port} }\n}`);
  writeFileSync(world.home.secrets, "OTHER=1");
  const advice = await world.cli("source", "add", "github", "ci");
  expect(advice).toMatch(/membership is private.*"authors"/s);
  const secret = /Secret: (\S+)/.exec(advice)[1];
  expect((await deliver(world, "workflow_run", workflowRun(), { secret })).status).toBe(200);
  expect((await world.run(["source", "add", "stripe", "CI"])).stderr).toContain("already a source");
  expect((await world.run(["source", "add", "stripe", "a/b", "--token", "x"])).code).toBe(1);
  expect(readFileSync(world.home.secrets, "utf8")).toBe(`OTHER=1\nCI_WEBHOOK_SECRET=${secret}\n`);
  await world.cli("source", "remove", "ci");
  expect((await deliver(world, "workflow_run", workflowRun(), { secret })).status).toBe(404);
  expect(readFileSync(world.home.config, "utf8")).toContain("// mine");
});

describeWith("prometheus-alertmanager", works("prometheus-alertmanager", "--version"), "a real Alertmanager", () => {
  test("fires and resolves an alert, with the config that source add prints", async () => {
    const world = await createWorld();
    const printed = (await world.cli("source", "add", "alertmanager"))
      .split("\n")
      .filter((line) => line.startsWith("  "));
    const config = join(world.root, "alertmanager.yml");
    writeFileSync(
      config,
      `route: { receiver: switchboard, group_wait: 0s, group_interval: 1s }\n${printed.map((line) => line.slice(2)).join("\n")}`,
    );
    const address = `127.0.0.1:${await freePort()}`;
    startAlertmanager(world, config, address);
    const claude = await world.session();
    const post = (more) =>
      fetch(`http://${address}/api/v2/alerts`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify([
          { labels: { alertname: "DiskFull", host: "db1" }, annotations: { summary: "97% used" }, ...more },
        ]),
      });

    await expect.poll(async () => (await post()).status).toBe(200);
    expect((await claude.nextEvent()).content).toMatch(/^Alert firing: DiskFull\n97% used\nLabels: host=db1/);
    await post({ endsAt: new Date().toJSON() });
    expect((await claude.nextEvent()).content).toMatch(/^Alert resolved: DiskFull/);
  });
});
