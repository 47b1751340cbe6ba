import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { findApiRoot } from "../../src/forges/find-api.ts";
import { fixCiRoutes } from "../../src/sources/webhook/setup-fix-ci.ts";
import { git } from "../support/git.ts";
import { hasGitea, startGitea } from "../support/gitea.ts";
import { describeWith } from "../support/needs.ts";
import { createWorld } from "../support/world.ts";

async function start(remote, config) {
  const world = await createWorld();
  const cwd = world.project("app");
  git(cwd, "init", "-q");
  if (remote) git(cwd, "remote", "add", "origin", remote);
  world.writeConfig({ projects: { app: { path: cwd } }, hosting: { command: ["false"] }, ...config });
  const run = async (...args) => Object.values(await world.run(args, { cwd })).join(" ");
  const saved = () => [world.home.config, world.home.secrets].map((path) => readFileSync(path, "utf8"));
  return { world, cwd, run, saved, add: (...flags) => run("source", "add", "gitea", "--fix-ci", ...flags) };
}

test.each([
  ["gitea", "/git/ann/app.git", "/git/api/v1", "version"],
  ["github", "/ann/app", "/api/v3", "meta"],
  ["gitlab", "/team/ann/app.git", "/api/v4", "version"],
  ["gitlab", "/git/team/ann/app.git/", "/git/api/v4", "version"],
])("%s's API is found from a remote at %s, with no credential", async (type, path, api, page) => {
  const credentials = [];
  const server = createServer(({ url, headers }, response) => {
    credentials.push(headers.authorization);
    const isApi = url === `${api}/${page}`;
    response.writeHead(isApi ? 401 : 200, { "content-type": isApi ? "application/json" : "text/html" }).end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  const host = `127.0.0.1:${server.address().port}`;
  const remote = `http://ann:password@${host}${path}`;
  expect(await findApiRoot(type, [remote])).toBe(`http://${host}${api}`);
  expect(await findApiRoot(type === "gitea" ? "github" : "gitea", [remote])).toBeUndefined();
  expect(await findApiRoot(type, [remote, "git@localhost:ann/app.git"])).toBeUndefined();
  expect(credentials.filter(Boolean)).toEqual([]);
});

test("what --fix-ci cannot tell is refused with the next step, and nothing is saved", async () => {
  const { world, cwd, run, add, saved } = await start();
  const before = saved();
  expect((await world.run(["source", "add", "gitea", "--fix-ci"])).stderr).toContain("switchboard project add");
  expect(await run("source", "add", "sentry", "--fix-ci")).toContain("is for github");
  expect(await add()).toContain("git remote add");
  git(cwd, "remote", "add", "origin", "git@localhost:alice/app.git");
  expect(await add("--token", "t")).toContain("--api-root https://HOST/api/v1");
  expect(await add("--token", "t", "--api-root", "http://127.0.0.1:1/api/v1")).toContain("none is a repository at");
  expect(saved()).toEqual(before);
});

test("removing the source removes the routes that --fix-ci wrote, and no others", async () => {
  const others = [{ source: "ci", prompt: "Mine." }, ...fixCiRoutes("other", "app")];
  const sources = { ci: { type: "gitea", secretEnv: "S" } };
  const { run, world } = await start(undefined, { sources, routes: [...fixCiRoutes("ci", "app"), ...others] });
  expect(await run("source", "remove", "CI")).toContain("Removed");
  expect(JSON.parse(readFileSync(world.home.config, "utf8")).routes).toEqual(others);
});

describeWith("gitea", hasGitea, "--fix-ci on a real Gitea", () => {
  test("checks the token, may be run again, and admits people by login", async () => {
    const gitea = await startGitea();
    const { world, run, add, saved } = await start(gitea.remote, { routes: [{ to: "elsewhere" }] });
    const before = saved();
    expect(await add()).toMatch(/A token is needed.*write:repository/);
    expect(await add("--token", "wrong")).toContain("wrong or has expired");
    expect(await add("--token", gitea.mallory.token)).toContain("the token may not push");
    expect(saved()).toEqual(before);

    const [, secret] = /found by polling.*\/hooks\/gitea\s+Secret: (\w+)/s.exec(
      await add("--token", gitea.alice.token),
    );
    const first = saved();
    expect(await add("--public-url", world.url)).toContain("has been created");
    expect(await add("--public-url", `${world.url}/hooks/gitea/`)).toContain("has been updated");
    expect(saved()).toEqual(first);
    expect(first[1]).toContain(secret);
    expect(JSON.parse(first[0]).routes.map(({ to }) => to)).toEqual([undefined, "app", "elsewhere"]);
    expect(await gitea.alice.call("GET", "/repos/alice/app/hooks")).toHaveLength(1);

    const reaches = async (who, body, repository = "app") => {
      const known = (await world.call("listEvents", { limit: 50 })).length;
      await who.call("POST", `/repos/alice/${repository}/issues`, { title: "Hello", body });
      await expect.poll(() => world.call("listEvents", { limit: 50 })).toHaveLength(known + 1);
      const events = await world.call("listEvents", { limit: 50 });
      return events.toSorted((a, b) => a.id.localeCompare(b.id)).at(-1).state !== "filtered";
    };
    expect(await reaches(gitea.alice, "@claude look")).toBe(true);
    expect(await reaches(gitea.alice, "for people")).toBe(false);
    expect(await reaches(gitea.mallory, "@claude look")).toBe(false);
    expect(await run("access", "allow", "gitea", "mallory", "--approver")).toContain("Nobody approves from a forge");
    expect(await run("access", "allow", "gitea", "nobody")).toContain("has no user nobody");
    await run("access", "allow", "gitea", "@Mallory", "--person", "mal", "--sessions", "app");
    expect(await run("access", "list")).toMatch(/gitea +member +\d+ +mallory; person mal; only in app/);
    expect(await reaches(gitea.mallory, "@claude look")).toBe(true);
    await run("access", "remove", "gitea", "mallory");
    expect(await reaches(gitea.mallory, "@claude look")).toBe(false);

    await gitea.alice.call("POST", "/user/repos", { name: "other" });
    const config = { url: `${world.url}/hooks/gitea`, secret, content_type: "json" };
    await gitea.alice.call("POST", "/repos/alice/other/hooks", {
      type: "gitea",
      active: true,
      events: ["issues"],
      config,
    });
    expect(await reaches(gitea.alice, "@claude look", "other")).toBe(false);

    await gitea.alice.call("PUT", "/repos/alice/app/collaborators/mallory", { permission: "write" });
    expect(await add("--token", gitea.mallory.token, "--public-url", world.url)).toMatch(
      /as mallory.*NOTHING ARRIVES.*may not make webhooks/s,
    );
  });
});
