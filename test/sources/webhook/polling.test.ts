import { readFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { RunPoller } from "../../../src/sources/webhook/forges/github/poll.ts";
import { deliver, repository, SECRET, workflowRun } from "../../support/github.ts";
import { serve, webhookSource } from "../../support/webhook-source.ts";
import { createWorld } from "../../support/world.ts";

const at = (minute) => new Date(Date.UTC(2030, 0, 1, 0, minute)).toJSON();

/** GitHub's list of completed runs: by when they began, newest first. */
async function fakeRuns() {
  const api = { runs: [], answers: [], sent: 0, logsRead: 0, total: undefined, limited: false };
  api.finish = (began, ended, more) => {
    const run = { ...workflowRun(more).workflow_run, run_attempt: 1, created_at: at(began), updated_at: at(ended) };
    api.runs = [run, ...api.runs].sort((a, b) => b.created_at.localeCompare(a.created_at));
    return run;
  };
  api.root = await serve((request, response) => {
    if (request.url === "/repos/acme/api") return response.end(JSON.stringify({ visibility: api.visibility }));
    if (request.url.includes("/jobs?")) return response.end('{"jobs":[{"id":1,"name":"unit","status":"failure"}]}');
    if (request.url.endsWith("/logs")) return response.end(`not ok ${++api.logsRead}`);
    if (request.url.includes("/pulls?")) return response.end("[]");
    const query = new URL(request.url, "http://localhost").searchParams;
    const [page, size] = ["page", "per_page"].map((key) => Number(query.get(key)));
    const workflow_runs = api.runs.slice((page - 1) * size, page * size);
    const total_count = api.total ?? api.runs.length;
    const etag = `"${total_count} ${workflow_runs.map(({ id }) => id)}"`;
    const isKnown = request.headers.authorization === "Bearer a-token";
    const status = !isKnown ? 401 : api.limited ? 403 : request.headers["if-none-match"] === etag ? 304 : 200;
    api.answers.push(status);
    if (status === 200) api.sent += workflow_runs.length;
    response.writeHead(status, {
      etag,
      link: page * size < api.runs.length ? '<http://localhost/elsewhere>; rel="next"' : "",
      ...(api.limited && { "x-ratelimit-remaining": "0", "x-ratelimit-reset": Math.ceil(Date.now() / 1000) + 60 }),
    });
    response.end(JSON.stringify({ total_count, workflow_runs }));
  });
  return api;
}

/** A day of 450 runs, which has been polled once. `poll` gives the links of the failures that it found. */
async function busyRepository() {
  const api = await fakeRuns();
  for (let i = 0; i < 450; i++) api.finish(i * 3, i * 3 + 2);
  const options = { type: "github", poll: true, repo: "acme/api", apiRoot: api.root, tokenEnv: "T" };
  const hook = webhookSource(options);
  const poll = async () => {
    api.sent = 0;
    await new RunPoller(options, hook.context, new AbortController().signal).poll();
    return hook.events.splice(0).flatMap(({ link, filtered }) => (filtered ? [] : link));
  };
  expect(await poll(), "history is skipped").toEqual([]);
  return { api, hook, poll };
}

test("a poll reads one small page for a new run, and nothing when nothing has changed", async () => {
  const { api, poll } = await busyRepository();
  const run = api.finish(1350, 1352);
  expect([await poll(), api.sent]).toEqual([[run.html_url], 20]);
  expect([await poll(), api.answers.at(-1)]).toEqual([[], 304]);
});

test("a long run is found at once by the total, or within the hour where the total has stopped growing", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const { api, poll } = await busyRepository();
  const long = api.finish(1000, 1352);
  expect(await poll()).toContain(long.html_url);

  api.total = api.runs.length;
  const unseen = api.finish(700, 1355);
  api.finish(1400, 1402, { conclusion: "success" });
  expect(await poll()).not.toContain(unseen.html_url);
  vi.setSystemTime(Date.now() + 3_600_000);
  expect(await poll()).toContain(unseen.html_url);
});

test("it catches up after sleep, oldest first", async () => {
  const { api, poll } = await busyRepository();
  const missed = [api.finish(1351, 1352)];
  for (let minute = 1353; minute < 1600; minute++) api.finish(minute, minute, { conclusion: "success" });
  missed.push(api.finish(1600, 1601));
  expect(await poll()).toEqual(missed.map(({ html_url }) => html_url));
});

test.each([
  ["private", true],
  ["internal", false],
])("a stranger's fork run in a repository that is %s is delivered: %s", async (visibility, delivered) => {
  const { api, poll } = await busyRepository();
  api.visibility = visibility;
  const run = api.finish(1350, 1352, {
    event: "pull_request",
    head_repository: { full_name: "mallory/api", owner: { login: "mallory", id: 66 } },
    repository: { ...repository(), private: true },
  });
  expect(await poll()).toEqual(delivered ? [run.html_url] : []);
});

test("a rate limit is waited out, and a good webhook does not hide it", async () => {
  const { api, hook } = await busyRepository();
  api.limited = true;
  const error = await hook.source.run(new AbortController().signal).catch((thrown) => thrown);
  expect(error.next).toBeGreaterThan(30_000);
  await hook.deliver("ping", {});
  expect(hook.status.fault).toContain("rate limit");
});

test("a source that both polls and receives stores each run once", async () => {
  const api = await fakeRuns();
  const world = await createWorld({}, { S: SECRET });
  await world.serve();
  await world.cli(
    "source",
    "add",
    "github",
    "ci",
    "--repo",
    "acme/api",
    "--poll",
    "--token",
    "a-token",
    "--api-root",
    api.root,
  );
  const { ci } = JSON.parse(readFileSync(world.home.config, "utf8")).sources;
  await world.configure({ sources: { ci: { ...ci, pollSeconds: 1, secretEnv: "S" } } });
  await expect.poll(() => api.answers).toContain(304);

  const asWebhook = (run) => deliver(world, "workflow_run", { ...workflowRun(), workflow_run: run });
  await asWebhook(api.finish(1, 2));
  const missed = api.finish(3, 4);
  await expect.poll(async () => (await world.status()).events.queued).toBe(2);
  expect(await asWebhook(missed)).toMatchObject({ duplicate: true });
  expect(await world.json("events")).toHaveLength(2);
});

test("a run that took a month is found within the hour, though no other has ended", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const { api, poll } = await busyRepository();
  for (let i = 0; i < 200; i++) api.finish(-3000 - i, -2999 - i);
  const long = api.finish(-30 * 1440, 1352);
  await poll();
  vi.setSystemTime(Date.now() + 3_600_000);
  expect(await poll()).toEqual([long.html_url]);
});

test("a polled failure carries its log, which is fetched once", async () => {
  const { api, hook, poll } = await busyRepository();
  api.finish(1350, 1352);
  const options = { type: "github", poll: true, repo: "acme/api", apiRoot: api.root, tokenEnv: "T" };
  await new RunPoller(options, hook.context, new AbortController().signal).poll();
  expect(hook.events.splice(0)).toMatchObject([{ text: expect.stringMatching(/\| not ok 1$/) }]);
  api.finish(1351, 1353, { conclusion: "success" });
  expect([await poll(), api.logsRead]).toEqual([[], 1]);
});

test("on Gitea, a run of our own that was filtered while the token's account was unknown is offered again", async () => {
  const runs = [];
  const apiRoot = await serve(({ url }, response) =>
    response.end(JSON.stringify(url.includes("/actions/runs?") ? { workflow_runs: runs } : [])),
  );
  const options = { type: "gitea", poll: true, repo: "acme/api", apiRoot, replyTokenEnv: "T" };
  const hook = webhookSource(options);
  const poll = (ownId) => new RunPoller({ ...options, ownId }, hook.context, new AbortController().signal).poll();
  await poll();
  const ours = { event: "pull_request", head_repository: undefined, actor: { id: 7, login: "bot" }, updated_at: at(1) };
  runs.push(workflowRun(ours).workflow_run);
  await poll();
  await poll("7");
  expect(hook.events.map(({ filtered }) => Boolean(filtered))).toEqual([true, false]);
});
