import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { setUp } from "../../../src/sources/webhook/setup.ts";
import { webhookSource } from "../../support/webhook-source.ts";

// These cases are about public services' addresses, so the network is replaced whole.
const requests = vi.hoisted(() => []);
vi.mock("../../../src/base/fetch.ts", () => ({
  dispatcher: undefined,
  describeNetworkError: String,
  async fetch(url, { headers }) {
    requests.push(`${url} ${headers.authorization}`);
    return Response.json({ id: 100 }, { status: 201 });
  },
}));

beforeEach(() => {
  requests.length = 0;
  for (const name of ["GH_HOST", "GITHUB_SERVER_URL", "GITHUB_API_URL"]) vi.stubEnv(name, "");
  for (const name of ["GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN"])
    vi.stubEnv(name, `from-${name}`);
});
afterEach(() => vi.unstubAllEnvs());

const answering = (type, apiRoot, saved) =>
  webhookSource({ type, apiRoot, authors: ["ann"], mention: "@claude", replyTokenEnv: "T" }, { saved });
const reply = (hook) =>
  hook.source.send({
    place: { kind: "group", id: "a/b#5" },
    text: "Hi.",
    nonce: "n",
    signal: new AbortController().signal,
  });

async function mentioned(type, apiRoot, site) {
  const hook = answering(type, apiRoot);
  const user = { id: 1, login: "ann", username: "ann" };
  const url = site && `${site}/a/b`;
  const gitlab = {
    object_kind: "note",
    user,
    project: { path_with_namespace: "a/b", web_url: url },
    object_attributes: { id: 9, note: "@claude why?" },
    issue: { iid: 5, author_id: 1 },
  };
  const github = {
    action: "created",
    comment: { id: 9, body: "@claude why?", user },
    issue: { number: 5, user },
    repository: { full_name: "a/b", html_url: url, url: "https://elsewhere.example/repos/a/b" },
  };
  await hook.deliver("issue_comment", type === "gitlab" ? gitlab : github);
  return hook;
}

test.each([
  ["github", undefined, "https://ghe.example"],
  ["github", undefined, "https://acme.ghe.com"],
  ["github", undefined, "https://github.com.example"],
  ["github", undefined, undefined],
  ["github", "https://api.github.com", "https://ghe.example"],
  ["gitlab", "https://gitlab.com/api/v4", "https://git.example"],
  ["forgejo", "https://codeberg.org/api/v1", "https://git.example"],
])("%s with the apiRoot %s sends nothing for a mention from %s, until it is corrected", async (type, apiRoot, site) => {
  const hook = await mentioned(type, apiRoot, site);
  await expect(reply(hook)).rejects.toMatchObject({ next: 60_000, message: expect.stringContaining('Set "apiRoot"') });
  expect([requests, hook.status.fault]).toEqual([[], expect.stringContaining('Set "apiRoot"')]);

  expect(await reply(answering(type, "https://own.example/api", hook.saved))).toBe("100");
  expect(requests).toEqual([expect.stringMatching(/^https:\/\/own\.example\/api\/\S+ Bearer a-token$/)]);
});

test("a mention from github.com is answered there, whatever API its payload names", async () => {
  await reply(await mentioned("github", undefined, "https://github.com"));
  expect(requests).toEqual(["https://api.github.com/repos/a/b/issues/5/comments Bearer a-token"]);
});

test("a thread that was stored without its forge is answered only at an API that the owner named", async () => {
  const saved = new Map([["thread a/b#5", true]]);
  await expect(reply(answering("github", undefined, saved))).rejects.toThrow('Set "apiRoot"');
  expect(requests).toEqual([]);
  expect(await reply(answering("github", "https://api.github.com", saved))).toBe("100");
});

const add = (type, flags) => setUp({ type, name: "ci", flags, home: {}, terminal: { askSecret: async () => "" } });
const POLL = { poll: true, repo: "a/b" };

test.each([
  ["github", undefined, { CI_POLL_TOKEN: "from-GITHUB_TOKEN" }],
  ["github", "https://api.github.com/", { CI_POLL_TOKEN: "from-GITHUB_TOKEN" }],
  ["github", "https://ghe.example/api/v3", {}],
  ["github", "https://api.github.com.example", {}],
  ["gitea", "https://git.example/api/v1", {}],
])("set-up of %s at %s takes from the environment %j", async (type, apiRoot, secrets) => {
  expect((await add(type, { ...POLL, apiRoot })).secrets).toEqual(secrets);
});

test.each([
  ["GH_HOST", "ghe.example"],
  ["GITHUB_SERVER_URL", "https://ghe.example"],
  ["GITHUB_API_URL", "https://ghe.example/api/v3"],
])("when %s is %s, set-up does not assume that a token is for github.com", async (name, value) => {
  vi.stubEnv(name, value);
  for (const flags of [POLL, { ...POLL, token: "t" }, { mention: "@claude", replyToken: "t" }])
    await expect(add("github", flags)).rejects.toThrow(/ghe\.example.*--api-root/);
  expect((await add("github", { ...POLL, apiRoot: "https://api.github.com" })).secrets).toEqual({});
});

test("set-up keeps --api-root for a token that is added later", async () => {
  const apiRoot = "https://ghe.example/api/v3";
  expect((await add("github", { apiRoot })).entry.apiRoot).toBe(apiRoot);
});
