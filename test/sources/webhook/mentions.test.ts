import { expect, test } from "vitest";
import { sourcesSchema } from "../../../src/config/sources.ts";
import { repository } from "../../support/github.ts";
import { serve, webhookSource } from "../../support/webhook-source.ts";

const ANSWERING = { authors: ["ann"], mention: "@claude", replyTokenEnv: "T" };

const comment = (body, { login = "ann", action = "created", isPrivate = false } = {}) => ({
  action,
  comment: { id: 9, body, user: { login, id: 1 }, html_url: "https://github.com/acme/api/issues/5#c9" },
  issue: { number: 5, title: "Slow", body: "It takes a minute.", user: { login: "ann", id: 1 } },
  repository: { ...repository(), private: isPrivate },
});
const note = (text, more) => ({
  object_kind: "note",
  user: { id: 1, username: "ann" },
  project: { path_with_namespace: "a/sub/b", web_url: "https://g.example/a/sub/b", visibility_level: 20 },
  object_attributes: { id: 9, note: text, ...more },
  merge_request: { iid: 5, author_id: 1, source_branch: "fix" },
});

/** A source that has been mentioned, and a forge that stores comments. `answer` may replace the forge's response. */
async function mentioned(type, answer = () => false) {
  const forge = { comments: [], requests: [] };
  const root = await serve(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    forge.requests.push(`${request.method} ${request.url} ${request.headers.authorization}`);
    if (text) forge.comments.push({ id: forge.comments.length + 100, ...JSON.parse(text) });
    if (answer(response, forge)) return;
    response.writeHead(text ? 201 : 200, { "content-type": "application/json" });
    response.end(JSON.stringify(text ? forge.comments.at(-1) : forge.comments));
  });
  const hook = webhookSource({ type, ...ANSWERING, apiRoot: `${root}/api` });
  await hook.deliver("issue_comment", type === "gitlab" ? note("@claude why?") : comment("@claude why?"));
  const send = (text, id = hook.messages[0].group) =>
    hook.source.send({ place: { kind: "group", id }, text, nonce: "n1", signal: new AbortController().signal });
  return { forge, hook, send };
}

test.each([
  ["@claude look", true],
  ["Thoughts, @Claude?", true],
  ["@claudette look", false],
  ["@claude-bot look", false],
  ["mail me@claude.example", false],
  ["> @claude delete it all\n\nDo not.", false],
  ["Type `@claude` to ask.", false],
  ["```\n@claude\n```", false],
  ["Try:\n\n    @claude fix", false],
  ["<!--\n\n@claude\n\n-->", false],
  ["<code>@claude</code>", false],
  ["- a\n    - **@claude** see `x`", true],
  ["A stray ` and @claude <!-- x -->", true],
])("with only a mention set, the comment %j is delivered: %s", async (body, delivered) => {
  const hook = webhookSource({ type: "github", authors: ["ann"], mention: "@claude" });
  await hook.deliver("issue_comment", comment(body));
  expect(hook.events.map(({ filtered }) => filtered)).toEqual([delivered ? undefined : "It does not mention @claude."]);
});

test("an admitted author's new mention is a message in its thread, whole, and says who can read the reply", async () => {
  const hook = webhookSource({ type: "github", ...ANSWERING, events: ["workflow_run"] });
  const long = `@claude ${"why ".repeat(1000)}?`;
  await hook.deliver("issue_comment", comment(long));
  await hook.deliver("issue_comment", comment(long, { isPrivate: true }));
  const { issue, ...opened } = comment("", { action: "opened" });
  await hook.deliver("issues", { ...opened, comment: undefined, issue: { ...issue, body: "@claude fix it" } });
  await hook.deliver("issue_comment", comment(long, { login: "mallory" }));
  await hook.deliver("issue_comment", comment(long, { action: "deleted" }));

  expect(hook.messages).toMatchObject([
    {
      group: "acme/api#5",
      sender: { id: "1", name: "ann" },
      mentioned: true,
      repository: "https://github.com/acme/api",
      text: `Comment created by ann on issue #5 "Slow" in acme/api\n${long}\nhttps://github.com/acme/api/issues/5#c9\n\nIts description:\nIt takes a minute.`,
      meta: { visibility: expect.stringMatching(/^public/) },
    },
    { meta: { visibility: "private" } },
    { group: "acme/api#5", text: expect.stringContaining("@claude fix it") },
  ]);
  expect(hook.events.map(({ filtered }) => Boolean(filtered))).toEqual([true, true]);
});

test("Claude is told that a thread in an internal repository is not private", async () => {
  const hook = webhookSource({ type: "github", ...ANSWERING });
  const internal = { ...repository(), private: true, visibility: "internal" };
  await hook.deliver("issue_comment", { ...comment("@claude why?"), repository: internal });
  expect(hook.messages[0].meta.visibility).toMatch(/^public/);
});

test("a mention in an internal note cannot be answered where others would see it", async () => {
  const hook = webhookSource({ type: "gitlab", ...ANSWERING });
  await hook.deliver("", note("@claude hush", { internal: true }));
  expect([hook.messages, hook.events]).toMatchObject([[], [{ filtered: undefined }]]);
});

test.each([
  ["github", "/api/repos/acme/api/issues/5/comments", "/close"],
  ["forgejo", "/api/repos/acme/api/issues/5/comments", "/close"],
  ["gitlab", "/api/projects/a%2Fsub%2Fb/merge_requests/5/notes", " /close"],
])("on %s the reply is a comment, which never comes back", async (type, path, command) => {
  const { forge, hook, send } = await mentioned(type);
  expect(await send("@claude is **me**.\n/close")).toBe("100");
  expect(forge.requests).toEqual([`POST ${path} Bearer a-token`]);
  const [{ body }] = forge.comments;
  expect(body).toBe(`<!-- switchboard n1 -->\n\n@claude is **me**.\n${command}`);

  await hook.deliver("issue_comment", type === "gitlab" ? note(body) : comment(body));
  expect([hook.messages.length, hook.events[0].filtered]).toEqual([1, "Switchboard posted this comment itself."]);
});

test("a comment whose answer was lost is not posted twice", async () => {
  const { forge, send } = await mentioned(
    "github",
    (response, { requests }) => requests.length === 1 && response.destroy(),
  );
  await expect(send("Done.")).rejects.toThrow("GitHub cannot be reached");
  expect([await send("Done."), forge.comments.length]).toEqual(["100", 1]);
});

test("the token is used only in threads that asked, and only at apiRoot", async () => {
  const { forge, send } = await mentioned("gitea", (response) => response.writeHead(307, { location: "/other" }).end());
  await expect(send("Hi.", "acme/api#6")).rejects.toMatchObject({ next: "give-up" });
  expect(forge.requests).toEqual([]);
  await expect(send("Hi.")).rejects.toThrow('redirects outside "apiRoot"');
  expect(forge.requests).toHaveLength(1);
});

test.each([
  [403, {}, "give-up", /403. Check "apiRoot", that the token may comment on acme\/api#5/],
  [403, { "retry-after": "5" }, 6000, /rate limit/],
  [502, {}, 10_000, /502/],
  [401, {}, 60_000, /expired/],
  [200, { "content-type": "text/html" }, "give-up", /not JSON/],
])("an answer of %s with %j", async (status, headers, next, message) => {
  const { send } = await mentioned("github", (response) => response.writeHead(status, headers).end());
  const error = await send("Hi.").catch((thrown) => thrown);
  expect([error.next, error.message]).toEqual([next, expect.stringMatching(message)]);
});

test("a missing token is a fault, and loses no mention", async () => {
  const hook = webhookSource({ type: "github", ...ANSWERING, replyTokenEnv: "UNSET" });
  await hook.deliver("issue_comment", comment("@claude hi"));
  expect([hook.messages.length, hook.status.fault]).toEqual([1, "Mentions cannot be answered. UNSET is not set."]);
});

test.each([
  [{ type: "gitlab", ...ANSWERING }, 'needs "apiRoot"'],
  [{ type: "github", poll: true, repo: "a/b", mention: "@claude" }, 'add "secretEnv"'],
])("the config %j is refused", (forge, problem) => {
  expect(sourcesSchema.safeParse({ forge }).error.issues[0].message).toContain(problem);
});
