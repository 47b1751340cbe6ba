import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { git } from "../../support/git.ts";

export const TOKEN = "the-forge-token-for-tests";

/**
 * Serves a bare repository as alice/app through git's own HTTP backend, with Gitea's calls for pull requests.
 * `fault` may give a status for a request such as "POST /api/v1/repos/alice/app/pulls".
 */
export async function startFakeForge(remote) {
  const forge = { pulls: [], ci: [], pushes: 0, fault: () => undefined };
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    const [input, { pathname, search }] = [Buffer.concat(await request.toArray()), new URL(request.url, "http://x")];
    const [scheme, value = ""] = headers.authorization?.split(" ") ?? [];
    const isKnown = (scheme === "Basic" ? atob(value) : value).endsWith(TOKEN);
    const status = isKnown ? await forge.fault(`${method} ${request.url}`) : 401;
    if (status) return response.writeHead(status).end();
    if (pathname.startsWith("/api/")) return response.end(JSON.stringify(answer(method, pathname, input)));

    if (pathname.endsWith("/git-receive-pack")) forge.pushes++;
    const env = {
      ...{ PATH: process.env.PATH, GIT_PROJECT_ROOT: remote, GIT_HTTP_EXPORT_ALL: "1", REMOTE_USER: "alice" },
      ...{ REQUEST_METHOD: method, PATH_INFO: pathname.replace("/alice/app.git", ""), QUERY_STRING: search.slice(1) },
      ...{ CONTENT_TYPE: headers["content-type"], GIT_PROTOCOL: headers["git-protocol"] },
    };
    const { stdout } = spawnSync("git", ["http-backend"], { input, env });
    if (forge.losesAnswer && pathname.endsWith("/git-receive-pack")) return response.writeHead(403).end();
    response.setHeader("content-type", /Content-Type: (.*)/.exec(stdout)[1]);
    response.end(stdout.subarray(stdout.indexOf("\r\n\r\n") + 4));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  const site = `http://127.0.0.1:${server.address().port}`;

  function answer(method, path, input) {
    const side = (ref) => ({
      ref,
      sha: git(remote, "for-each-ref", "--format=%(objectname)", ref.includes("refs/") ? ref : `refs/heads/${ref}`),
      repo: { id: 1 },
    });
    if (method === "POST") forge.pulls.push(JSON.parse(input));
    const all = forge.pulls.map((pull, i) => ({
      ...{ number: i + 1, html_url: `${site}/alice/app/pulls/${i + 1}`, state: "open" },
      ...{ ...pull, head: side(pull.head), base: side(pull.base) },
    }));
    if (method === "POST") return all.at(-1);
    if (path.endsWith("/status")) return { statuses: forge.ci.map((status) => ({ status })) };
    return path.endsWith("/pulls") ? all.filter(({ state }) => state === "open") : all[path.split("/").at(-1) - 1];
  }
  const source = { type: "gitea", secretEnv: "S", mention: "@claude", replyTokenEnv: "T", apiRoot: `${site}/api/v1` };
  return Object.assign(forge, { source, url: `${site}/alice/app.git` });
}
