import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { startFakeForge, TOKEN } from "../../support/fake-forge.ts";
import { hmac, SECRET } from "../../support/github.ts";
import { startHostedBench } from "../../support/hosted-bench.ts";

test.each([
  ["a mention", { replyTokenEnv: "T" }],
  ["an event", {}],
])("%s from a forge's login reaches only the sessions that are open to it", async (_, more) => {
  const { access, site } = await startFakeForge("github");
  const { bench, model, called } = await startHostedBench({ app: {} }, { routes: [{ source: "forge", to: "app" }] });
  writeFileSync(bench.home.secrets, `S="${SECRET}"\nT=${TOKEN}\n`);
  const source = { type: "github", apiRoot: access.apiRoot, secretEnv: "S", mention: "@claude", ...more };
  await bench.configure(["sources", "forge"], source);
  await bench.control("allow", { source: "forge", id: "7", role: "member", sessions: ["other-*"] });
  await bench.control("allow", { source: "forge", id: "8", role: "member", sessions: ["app"] });
  await bench.hub.sources.loaded();
  const comment = (id) => {
    const user = { id, login: `user${id}` };
    const written = { id, user, author_association: "MEMBER" };
    const body = JSON.stringify({
      action: "created",
      sender: user,
      repository: { full_name: "alice/app", html_url: `${site}/alice/app` },
      issue: { ...written, number: id, title: "Hello" },
      comment: { ...written, body: `@claude words-of-${id}` },
    });
    const headers = new Headers({ "x-github-event": "issue_comment", "x-hub-signature-256": `sha256=${hmac(body)}` });
    const request = { method: "POST", url: "http://localhost/hooks/forge", headers, body: Buffer.from(body) };
    return bench.hub.sources.get("forge").source.receive(request);
  };
  model.script.push("Seen.", "Seen.");
  const kept = await comment(7);
  await comment(8);
  await called(1);
  await bench.settle();
  expect(bench.state(kept.id)).toBe("queued");
  expect(model.requests.join()).not.toContain("words-of-7");
  expect(model.requests[0]).toContain("words-of-8");
});
