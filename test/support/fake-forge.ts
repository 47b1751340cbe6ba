import { createHash } from "node:crypto";
import { serve } from "./webhook-source.ts";

export const TOKEN = "a-token-that-may-write";
export const READ_TOKEN = "a-token-that-may-read";

const USERS = [
  { id: 1, login: "alice" },
  { id: 7, login: "bot" },
];
const DIFF = "@@ -1,2 +1,2 @@\n one\n-two\n+2";
const API = { github: "/api/v3", gitlab: "/api/v4", forgejo: "/api/v1" };
/** Small, so that every list has pages. */
const PAGE = 2;

/**
 * A GitHub, GitLab or Forgejo under a sub-path on loopback, until the test ends. It has the repository alice/app and the
 * users alice and bot, whose tokens these are. It serves no git. `exchanges` records each call, and `intercept` may
 * answer one in its place.
 *
 * @example
 * const fake = await startFakeForge("github");
 * const run = fake.failRun(fake.addBranch("fix"), "not ok 1");
 * await createForge(fake.access).failedLogs("alice/app", run);
 */
export async function startFakeForge(type) {
  const state = { branches: new Map(), pulls: [], runs: [], statuses: [], comments: [], hooks: [], nextId: 100 };
  const fake = { ...state, exchanges: [], downloads: [], intercept: undefined };
  const add = (list, item) => list[list.push({ id: state.nextId++, ...item }) - 1];
  const storage = await serve(({ url, headers }, response) => {
    fake.downloads.push(headers);
    response.end(state.runs.find(({ id }) => url === `/${id}`).log);
  });
  const origin = await serve(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const { pathname, searchParams } = new URL(request.url, site);
    const { method, headers } = request;
    if (pathname === "/forge/alice/app.git/info/refs")
      return response.writeHead(atob(headers.authorization.slice(6)).endsWith(`:${TOKEN}`) ? 200 : 403).end();
    const path = pathname.replace(`/forge${API[type]}`, "");
    const call = { method, path, query: Object.fromEntries(searchParams), json: text ? JSON.parse(text) : undefined };
    const [status, reply, more] = (await fake.intercept?.(call)) ?? answer(call, headers.authorization?.slice(7));
    fake.exchanges.push({ ...call, status, reply });
    const isText = typeof reply === "string";
    response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...more });
    response.end(isText ? reply : JSON.stringify(reply));
  });
  const site = `${origin}/forge`;
  const routes = (type === "gitlab" ? gitLabRoutes : gitHubRoutes)({
    ...state,
    type,
    add,
    storage,
    url: `${site}/alice/app`,
  });

  function answer(call, token) {
    if (![TOKEN, READ_TOKEN].includes(token)) return [401, { message: "Bad credentials" }];
    if (token === READ_TOKEN && (call.method !== "GET" || call.path.endsWith("/hooks")))
      return [403, { message: "Forbidden" }];
    const line = `${call.method} ${call.path.replace(type === "gitlab" ? "/projects/alice%2Fapp" : "/repos/alice/app", "~")}`;
    const page = (items, wrap = (each) => each) => {
      const end = Number(call.query.page ?? 1) * PAGE;
      return [200, wrap(items.slice(end - PAGE, end)), end < items.length && { link: `<${site}>; rel="next"` }];
    };
    for (const [pattern, handle] of Object.entries(routes)) {
      const match = new RegExp(`^${pattern.replaceAll("*", "([^/]+)")}$`).exec(line);
      const result = match && handle({ ...call, page }, ...match.slice(1));
      if (result) return result;
    }
    return [404, { message: "Not Found" }];
  }

  return Object.assign(fake, {
    access: { type, apiRoot: site + API[type], token: TOKEN },
    site,
    readToken: READ_TOKEN,
    login: "bot",
    /** Gives its head. */
    addBranch: (name) => state.branches.set(name, createHash("sha1").update(name).digest("hex")).get(name),
    addForkPull: (branch) =>
      state.pulls.push({ number: state.pulls.length + 1, branch, sha: "f".repeat(40), state: "open", from: 2 }),
    endPull: (number, how) => Object.assign(state.pulls[number - 1], { state: how }),
    readPull: (number) => state.pulls[number - 1],
    /** `outcome` is "pending", "success" or "failure". */
    setStatus(sha, context, outcome) {
      const known = state.statuses.find((each) => each.sha === sha && each.context === context);
      Object.assign(known ?? add(state.statuses, { sha, context }), { outcome });
    },
    /** A run in which the job "unit" fails. Gives its id. */
    failRun: (sha, log) => add(state.runs, { sha, log }).id,
    /** As alice, on line 2 of a.txt. Gives the ids of the comment and of its thread. */
    commentOnLine(number, body) {
      const { id } = add(state.comments, { number, body, user: USERS[0], thread: state.nextId });
      return { id: String(id), thread: String(id) };
    },
    /** What the token's account has posted. */
    posted: (number) =>
      state.comments
        .filter((each) => each.number === number && each.user.login === "bot")
        .map(({ body, thread }) => ({ body, isInThread: Boolean(thread) })),
    hookUrls: () => state.hooks.map(({ url }) => url),
  });
}

function open({ pulls, branches }, branch, base, more) {
  if (
    branch === base ||
    !branches.has(branch) ||
    pulls.some((each) => each.branch === branch && each.state === "open" && each.from === 1)
  )
    return undefined;
  return pulls[
    pulls.push({ number: pulls.length + 1, branch, sha: branches.get(branch), state: "open", from: 1, ...more }) - 1
  ];
}

const removeHook = (hooks) => (_call, id) =>
  hooks.splice(
    hooks.findIndex((each) => each.id === Number(id)),
    1,
  ) && [204, ""];

function gitHubRoutes(state) {
  const { type, pulls, runs, statuses, comments, hooks, add, storage, url } = state;
  const pull = ({ number, branch, sha, state, from }) => ({
    number,
    html_url: `${url}/pull/${number}`,
    state: state === "open" ? "open" : "closed",
    merged_at: state === "merged" ? "2026-01-01T00:00:00Z" : null,
    head: { ref: branch, label: `alice:${branch}`, sha, repo: { id: from } },
    base: { ref: "main", label: "alice:main", sha: "0".repeat(40), repo: { id: 1 } },
  });
  const plain = ({ id, body, user }) => ({ id, body, user, html_url: `${url}#${id}`, created_at: new Date().toJSON() });
  const onLine = (each) => ({
    ...plain(each),
    path: "a.txt",
    diff_hunk: DIFF,
    ...(type === "github" ? { line: 2 } : { position: 2, original_position: 0 }),
  });
  const on = (number, isLine) =>
    comments.filter((each) => each.number === Number(number) && Boolean(each.thread) === isLine);
  const post = (number, { body }, thread) => add(comments, { number: Number(number), body, user: USERS[1], thread });
  const found = (item, view = (each) => each) => item && [200, view(item)];
  const runOf = (id) => runs.find((each) => each.id === Number(id));
  const shared = {
    "GET /user": () => [200, USERS[1]],
    "GET /users/*": (_call, login) => found(USERS.find((each) => each.login === login.toLowerCase())),
    "GET ~": () => [200, { default_branch: "main" }],
    "GET ~/pulls": ({ page, query }) =>
      page(
        pulls
          .filter(
            (each) =>
              each.state === query.state && (!query.head || (query.head === `alice:${each.branch}` && each.from === 1)),
          )
          .map(pull),
      ),
    "GET ~/pulls/*": (_call, number) => found(pulls[number - 1], pull),
    "POST ~/pulls": ({ json }) => {
      const isDraft = type === "github" ? json.draft : json.title.startsWith("WIP:");
      const made = open(state, json.head, json.base, { body: json.body, isDraft });
      return made ? [201, pull(made)] : [422, { message: "Validation Failed" }];
    },
    "GET ~/issues/*/comments": ({ page }, number) => page(on(number, false).map(plain)),
    "POST ~/issues/*/comments": ({ json }, number) => [201, plain(post(number, json))],
    "GET ~/actions/runs": ({ page, query }) =>
      page(
        runs
          .filter(({ sha }) => sha === query.head_sha)
          .map(({ id }) => ({ id, workflow_id: 1, event: "push", conclusion: "failure" })),
        (workflow_runs) => ({ workflow_runs }),
      ),
    "GET ~/hooks": ({ page }) => page(hooks.map(({ id, url }) => ({ id, config: { url } }))),
    "POST ~/hooks": ({ json }) => [201, { id: add(hooks, json.config).id }],
    "PATCH ~/hooks/*": (_call, id) => [200, { id: Number(id) }],
    "DELETE ~/hooks/*": removeHook(hooks),
  };
  if (type === "forgejo")
    return {
      ...shared,
      "GET ~/actions/runs/*/jobs": (_call, id) =>
        found(runOf(id), () => [
          { id: 1, name: "lint", status: "success" },
          { id: Number(id), name: "unit", status: "failure" },
        ]),
      "GET ~/actions/jobs/*/logs": (_call, id) => found(runOf(id)?.log),
      "GET ~/commits/*/status": ({ page }, sha) =>
        page(
          [...statuses, ...runs]
            .filter((each) => each.sha === sha)
            .map(({ outcome = "failure" }) => ({ status: outcome })),
          (statuses) => ({ statuses }),
        ),
      "GET ~/pulls/*/reviews": ({ page }, number) =>
        page(
          on(number, true).map(({ id }) => ({
            id,
            state: "COMMENT",
            comments_count: 1,
            updated_at: new Date().toJSON(),
          })),
        ),
      "GET ~/pulls/*/reviews/*/comments": (_call, number, id) => [
        200,
        on(number, true)
          .filter((each) => each.id === Number(id))
          .map(onLine),
      ],
    };
  const job = (id, name, conclusion) => ({ id, name, status: "completed", conclusion });
  return {
    ...shared,
    "GET ~/actions/runs/*/jobs": ({ page }, id) =>
      runOf(id) &&
      page([job(1, "lint", "success"), job(2, "docs", "skipped"), job(Number(id), "unit", "failure")], (jobs) => ({
        jobs,
      })),
    "GET ~/actions/jobs/*/logs": (_call, id) => runOf(id)?.log && [302, "", { location: `${storage}/${id}` }],
    "GET ~/commits/*/check-runs": () => [200, { check_runs: [] }],
    "GET ~/commits/*/status": ({ page }, sha) =>
      page(
        statuses.filter((each) => each.sha === sha).map(({ outcome }) => ({ state: outcome })),
        (statuses) => ({ statuses }),
      ),
    "GET ~/pulls/*/comments": ({ page }, number) => page(on(number, true).map(onLine)),
    "POST ~/pulls/*/comments/*/replies": ({ json }, number, id) =>
      on(number, true).some(({ thread }) => thread === Number(id)) && [201, onLine(post(number, json, Number(id)))],
  };
}

function gitLabRoutes(state) {
  const { pulls, runs, statuses, comments, hooks, add, url } = state;
  const user = ({ id, login }) => ({ id, username: login });
  const request = ({ number, branch, sha, state, from }) => ({
    iid: number,
    web_url: `${url}/-/merge_requests/${number}`,
    state: state === "open" ? "opened" : state,
    sha,
    source_branch: branch,
    source_project_id: from,
    target_project_id: 1,
  });
  const position = { base_sha: "a", head_sha: "b", new_path: "a.txt", new_line: 2, old_line: null };
  const note = (each) => ({
    id: each.id,
    body: each.body,
    author: user(each.user),
    created_at: new Date().toJSON(),
    ...(each.thread && { position }),
  });
  const on = (number) => comments.filter((each) => each.number === Number(number));
  const post = (number, { body }, thread) => [
    201,
    note(add(comments, { number: Number(number), body, user: USERS[1], thread })),
  ];
  const runOf = (id) => runs.find((each) => each.id === Number(id));
  return {
    "GET /user": () => [200, user(USERS[1])],
    "GET /users": ({ query }) => [200, USERS.filter(({ login }) => login === query.username.toLowerCase()).map(user)],
    "GET ~": () => [200, { default_branch: "main" }],
    "GET ~/merge_requests": ({ page, query }) =>
      page(
        pulls.map(request).filter((each) => each.state === query.state && each.source_branch === query.source_branch),
      ),
    "GET ~/merge_requests/*": (_call, number) => pulls[number - 1] && [200, request(pulls[number - 1])],
    "POST ~/merge_requests": ({ json }) => {
      const made = open(state, json.source_branch, json.target_branch, {
        body: json.description,
        isDraft: json.title.startsWith("Draft:"),
      });
      return made ? [201, request(made)] : [409, { message: ["Cannot create"] }];
    },
    "GET ~/merge_requests/*/notes": ({ page }, number) => page(on(number).map(note).reverse()),
    "POST ~/merge_requests/*/notes": ({ json }, number) => post(number, json),
    "GET ~/merge_requests/*/discussions": ({ page }, number) =>
      page(on(number).map((each) => ({ notes: [note(each)] }))),
    "POST ~/merge_requests/*/discussions/*/notes": ({ json }, number, id) =>
      on(number).some(({ thread }) => thread === Number(id)) && post(number, json, Number(id)),
    "GET ~/repository/compare": () => [200, { diffs: [{ new_path: "a.txt", diff: `${DIFF}\n three\n` }] }],
    "GET ~/repository/commits/*/merge_requests": () => [200, []],
    "GET ~/pipelines": ({ page, query: { sha } }) => {
      const outcomes = statuses
        .filter((each) => each.sha === sha)
        .map(({ outcome }) => outcome.replace("failure", "failed"));
      const status = ["pending", "failed", "success"].find((each) => outcomes.includes(each));
      const own = runs
        .filter((each) => each.sha === sha)
        .map(({ id }) => ({ id, sha, ref: "b", source: "push", status: "failed" }));
      return page([...own, ...(status ? [{ id: 1, sha, ref: "b", source: "external", status }] : [])]);
    },
    "GET ~/pipelines/*/jobs": ({ page }, id) =>
      runOf(id) &&
      page([
        { id: 1, name: "lint", allow_failure: true },
        { id: Number(id), name: "unit", allow_failure: false },
      ]),
    "GET ~/jobs": () => [200, []],
    "GET ~/jobs/*/trace": (_call, id) => [200, runOf(id)?.log ?? ""],
    "GET ~/hooks": ({ page }) => page(hooks.map(({ id, url }) => ({ id, url }))),
    "POST ~/hooks": ({ json }) => [201, { id: add(hooks, json).id }],
    "DELETE ~/hooks/*": removeHook(hooks),
  };
}
