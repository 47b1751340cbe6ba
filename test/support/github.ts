import { createHmac, randomUUID } from "node:crypto";

export const SECRET = "a secret for tests";
export const hmac = (text, secret = SECRET) => createHmac("sha256", secret).update(text).digest("hex");

export const repository = (name = "acme/api") => ({
  id: 1,
  full_name: name,
  html_url: `https://github.com/${name}`,
  private: false,
});

let nextId = 1000;

export function workflowRun({ repo = "acme/api", sender = "alice", ...run } = {}) {
  const id = nextId++;
  const head_repository = { full_name: repo, owner: { login: "acme" } };
  const defaults = {
    id,
    name: "CI",
    event: "push",
    conclusion: "failure",
    head_branch: "main",
    head_sha: "a".repeat(40),
    head_repository,
  };
  return {
    action: "completed",
    workflow_run: {
      ...defaults,
      html_url: `https://github.com/${repo}/actions/runs/${id}`,
      actor: { login: sender },
      ...run,
    },
    repository: repository(repo),
    sender: { login: sender },
  };
}

export function deliver(world, event, payload, { id = randomUUID(), secret = SECRET, headers } = {}) {
  const body = typeof payload === "string" ? payload : JSON.stringify(payload);
  const signed = {
    "x-github-event": event,
    "x-github-delivery": id,
    "x-hub-signature-256": `sha256=${hmac(body, secret)}`,
  };
  return world.http("POST", "/hooks/ci", { body, headers: { ...signed, ...headers } });
}
