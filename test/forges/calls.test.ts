import { expect, test } from "vitest";
import { repositoryKey } from "../../src/base/repository.ts";
import { hunkAt } from "../../src/forges/gitlab/gitlab.ts";
import { createForge } from "../../src/forges/index.ts";
import { readLogEnd } from "../../src/forges/logs.ts";
import { Forges } from "../../src/hub/sources/forges.ts";
import { startFakeForge } from "../support/fake-forge.ts";

const SELF_HOSTED = { type: "gitlab", apiRoot: "https://git.example:8443/lab/api/v4", token: "t" };

test.each([
  ["https://me@git.example:8443/lab/Group/sub/app.git/", "Group/sub/app"],
  ["ssh://git@git.example:2222/group/app.git", "group/app"],
  ["git@GIT.example:group/app", "group/app"],
  ["work:group/app.git", "group/app"],
  ["https://git.example:8443/group/app.git", undefined],
  ["https://git.example/lab/group/app.git", undefined],
  ["git@other.example:group/app.git", undefined],
  ["git@git.example:group/../app.git", undefined],
  ["/srv/group/app.git", undefined],
  ["C:/group/app", undefined],
  ["file:///group/app", undefined],
])("the remote %s is %s", (remote, repository) => {
  expect(createForge(SELF_HOSTED).repositoryAt(remote)).toBe(repository);
});

test.each([
  ["no source names it", [{ port: 1 }], undefined],
  ["one source names it", [{ port: 1 }, { port: 2, repos: ["a/b"] }], "1"],
  ["two sources of one forge name it", [1, 1].map((port) => ({ port, repos: ["a/b"] })), "0"],
  ["two forges name it", [1, 2].map((port) => ({ port, repos: ["a/b"] })), undefined],
])("the source for a remote with an SSH alias, where %s", (_, entries, source) => {
  const sources = entries.map(({ port, repos }) => ({
    type: "gitea",
    apiRoot: `http://127.0.0.1:${port}/api/v1`,
    replyTokenEnv: "T",
    repos,
  }));
  const settings = { config: { sources }, sourceEntry: (name) => sources[name], peek: () => "t", secret: () => "t" };
  const url = "work:a/b.git";
  expect(new Forges(settings).find({ url, key: repositoryKey(url) })?.source).toBe(source);
});

test.each(["github", "gitlab", "forgejo"])("on %s, a webhook stays if its successor is refused", async (type) => {
  const fake = await startFakeForge(type);
  const ensure = () => createForge(fake.access).ensureWebhook("alice/app", `${fake.site}/hook`, "secret");
  await ensure();
  fake.intercept = ({ method }) => (["POST", "PATCH"].includes(method) ? [503, {}] : undefined);
  await expect(ensure()).rejects.toThrow("503");
  expect(await fake.hookUrls()).toHaveLength(1);
});

test("git gets the token for one address, which is built from apiRoot", () => {
  const url = "https://git.example:8443/lab/a/b.git";
  expect(createForge(SELF_HOSTED).gitAccess("a/b").config).toEqual([
    ["credential.helper", ""],
    [`http.${url}.followRedirects`, "false"],
    [`http.${url}.extraHeader`, ""],
    [`http.${url}.extraHeader`, `Authorization: Basic ${btoa("x-access-token:t")}`],
  ]);
  expect(createForge({ type: "github" }).gitAccess("a/b")).toEqual({ url: "https://github.com/a/b.git", config: [] });
  expect([createForge({ type: "sentry" }), createForge({ type: "gitea" })]).toEqual([undefined, undefined]);
});

test("a log's redirect is followed without the token", async () => {
  const fake = await startFakeForge("github");
  expect(await createForge(fake.access).failedLogs("alice/app", fake.failRun("a", "no"))).toEqual([
    { job: "unit", log: "no" },
  ]);
  expect(fake.downloads.map(({ authorization }) => authorization)).toEqual([undefined]);
});

test.each([
  [403, "You have exceeded a secondary rate limit.", 61_000],
  [403, "Resource not accessible by personal access token", undefined],
  [503, "", 10_000],
])("after %s %j the wait is %s", async (status, message, retryMs) => {
  const fake = await startFakeForge("github");
  fake.intercept = () => [status, { message }, { "x-ratelimit-remaining": "9", "x-ratelimit-reset": "9999999999" }];
  await expect(createForge(fake.access).pullRequest("alice/app", 1)).rejects.toMatchObject({ status, retryMs });
});

test("where a plan has no drafts, the pull request is an ordinary one", async () => {
  const fake = await startFakeForge("github");
  fake.addBranch("fix");
  fake.intercept = ({ json }) =>
    json?.draft ? [422, { message: "Draft pull requests are not supported" }] : undefined;
  await createForge(fake.access).openPullRequest("alice/app", { branch: "fix", base: "main", title: "A", body: "" });
  expect(fake.pulls).toMatchObject([{ isDraft: undefined }]);
});

test.each([
  ["\ufeff2026-01-01T00:00:00.1234567Z a\r\n2026-01-01T00:00:01.0000000Z   b\r\n", "a\n  b"],
  ["section_start:1:step[collapsed=true]\r\u001b[0K\u001b[32;1m$ test\u001b[0;m\n", "$ test"],
  ["2026-01-01T00:00:00.123456Z 01O 10%\r100%\n", "100%"],
])("the log %j reads %j", async (raw, log) => {
  expect(await readLogEnd([Buffer.from(raw)])).toBe(log);
});

test("a huge log keeps whole lines of its end", async () => {
  const log = await readLogEnd([...Array(100).fill(Buffer.from("a whole line\n".repeat(5000))), Buffer.from("end")]);
  expect([new Set(log.split("\n")), Math.ceil(log.length / 1024)]).toEqual([new Set(["a whole line", "end"]), 64]);
});

test("a hunk ends at its line, on either side", () => {
  const diff = "@@ -1 +1 @@\n-a\n+b\n@@ -9,2 +9,2 @@\n c\n-d\n+e\n";
  expect([hunkAt(diff, 10, "old"), hunkAt(diff, 1, "new"), hunkAt(diff, 5, "new")]).toEqual([
    "@@ -9,2 +9,2 @@\n c\n-d",
    "@@ -1 +1 @@\n-a\n+b",
    "",
  ]);
});
