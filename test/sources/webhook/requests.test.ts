import { expect, onTestFinished, test, vi } from "vitest";
import { hmac, SECRET, workflowRun } from "../../support/github.ts";
import { webhookSource } from "../../support/webhook-source.ts";

const bearer = { authorization: `Bearer ${SECRET}` };
const form = { ...bearer, "content-type": "application/x-www-form-urlencoded" };
const TOO_MUCH = `[${"{},".repeat(300_000)}{}]`;

test("a body is parsed only once it is verified, and then within limits", async () => {
  const hook = webhookSource({ type: "github" });
  expect((await hook.deliver("push", TOO_MUCH, "another secret")).status).toBe(401);
  await expect(hook.deliver("push", TOO_MUCH)).rejects.toMatchObject({ kind: "too-large" });
  expect(hook.status.fault).toContain("more than 300000 names and values");

  const generic = webhookSource({ type: "webhook" });
  await expect(generic.post(`a=1${"&a".repeat(1000)}`, form)).rejects.toThrow("more than 1000 fields");
  await expect(generic.post(`payload=${"&a".repeat(1000)}`, form)).rejects.toThrow("The body is empty.");
  expect([hook.events, generic.events]).toEqual([[], []]);
});

test("an object with as many fields as the limit allows is read", async () => {
  const hook = webhookSource({ type: "gitea" });
  await hook.deliver("brand_new", Object.fromEntries(Array.from({ length: 149_000 }, (_, i) => [`k${i}`, 1])));
  expect(hook.events[0].text.length).toBeLessThan(1000);
});

test("GitHub signs a form as sent, and Gitea signs the JSON in it", async () => {
  const json = JSON.stringify(workflowRun({ name: "é + 100% & more" }));
  const body = new URLSearchParams({ payload: json }).toString();
  for (const [type, headers] of [
    ["github", { "x-hub-signature-256": `sha256=${hmac(body)}` }],
    ["gitea", { "x-gitea-signature": hmac(json) }],
  ]) {
    const hook = webhookSource({ type });
    await hook.post(body, headers);
    expect(hook.events[0].payload).toEqual(JSON.parse(json));
  }
});

test.each([
  ["job%5Bname%5D=caf%C3%A9+1&n=1&n=2&off=50%", "{{job[name]}} {{n.1}} {{off}}", "café 1 2 50%"],
  ["job.name=disk full\n", "{{job.name}}!", "disk full!"],
  ['{"a":"b=c"}', "{{a}}", "b=c"],
  ["status=failed&job=a%3Db", undefined, "Webhook: status: failed, job: a=b\nstatus: failed\njob: a=b"],
  ['level=error msg="disk full"', undefined, 'level=error msg="disk full"'],
  ["build failed", "{{a}}", "build failed"],
])("what curl calls a form: %j", async (body, template, text) => {
  const hook = webhookSource({ type: "webhook", template });
  await hook.post(body, form);
  expect(hook.events[0].text).toBe(text);
});

test.each([
  [{}, { "x-event-key": "repo:push" }, {}, "repo:push"],
  [{}, { "ce-type": "dev.example.built" }, { type: "inner" }, "dev.example.built"],
  [{}, {}, { webhookEvent: "jira:issue_created" }, "jira:issue_created"],
  [{ kindHeader: "X-Topic" }, { "x-topic": "orders/paid", "ce-type": "other" }, {}, "orders/paid"],
  [{}, {}, { type: "ping" }, "ping.received"],
])("the kind, given %j, %j and %j", async (options, headers, payload, kind) => {
  const hook = webhookSource({ type: "webhook", ...options });
  await hook.post(JSON.stringify(payload), { ...bearer, ...headers });
  expect(hook.events[0].kind).toBe(kind);
});

test.each([
  [{ type: "alertmanager" }, true],
  [{ type: "grafana" }, true],
  [{ type: "webhook" }, true],
  [{ type: "webhook", header: "x-token" }, false],
  [{ type: "github" }, false],
])("%j refuses on the headers, and asks for a password: %s", (options, asks) => {
  const response = webhookSource(options).source.screen({ headers: new Headers() });
  expect([response.status, /^Basic realm=/.test(response.headers.get("www-authenticate"))]).toEqual([401, asks]);
});

test("refusals are a fault with a cause, except while good deliveries arrive", async () => {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.UTC(2030, 0, 1, 9) });
  onTestFinished(() => vi.useRealTimers());
  const hook = webhookSource({ type: "github" });
  expect(hook.status).toEqual({ detail: "POST /hooks/ci" });
  await hook.post("{}", {});
  expect(hook.status.fault).toMatch(/refused. They lack the X-Hub-Signature-256 header.*No good one has come yet/);
  await hook.deliver("ping", {}, "another secret");
  await hook.post("{}", {});
  expect(hook.status.fault).toContain("The secret does not match: give the service the value of S");

  await hook.deliver("ping", {});
  await hook.deliver("ping", {}, "a guess");
  expect(hook.status.detail).toMatch(/last good delivery 2030-01-01 09:00 UTC; 1 refused since. The secret/);

  vi.setSystemTime(Date.UTC(2030, 0, 2));
  const restarted = webhookSource({ type: "github" }, { saved: hook.saved });
  await restarted.post("{}", {});
  expect(restarted.status.fault, "a stray request is no sign of a broken hook").toBeUndefined();
  await restarted.deliver("ping", {}, "a new secret");
  expect(restarted.status.fault).toMatch(/does not match.*The last good one came at 2030-01-01 09:00 UTC/);

  const stripe = webhookSource({ type: "stripe" });
  await stripe.post("{}", { "stripe-signature": `t=1,v1=${hmac("1.{}")}` });
  expect(stripe.status.fault).toContain("clock");
});
