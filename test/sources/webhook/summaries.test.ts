import fc from "fast-check";
import { expect, test } from "vitest";
import { matchesGlob } from "../../../src/base/glob.ts";
import { jsonOrText } from "../../../src/base/json.ts";
import { repositoryKey } from "../../../src/base/repository.ts";
import { PROVIDERS } from "../../../src/sources/webhook/interpret.ts";
import { repository } from "../../support/github.ts";
import { describeWith } from "../../support/needs.ts";
import { hasMisread, hasSamples, misread, webhookSamples } from "../../support/samples.mjs";
import { eventFor } from "../../support/webhook-source.ts";

const JUNK = /undefined|\[object Object\]|\bnull\b|NaN/;

describeWith("the sample payloads", hasSamples, "real payloads", () => {
  const options = (type) => ({ type, events: ["*"], authors: ["gordon", "example", "root", "user1", "jsmith"] });

  test("each gives a short summary with a link or an id", () => {
    const sizes = [];
    for (const { path, type, event, raw } of webhookSamples().filter(({ event }) => event !== "ping")) {
      const { text, filtered, kind } = eventFor(options(type), JSON.parse(raw), event);
      expect([path, filtered]).toEqual([path, undefined]);
      expect(text, path).not.toMatch(JUNK);
      expect(text, path).toMatch(/https?:\/\/|issue \S+ \d+/);
      expect(eventFor(options(type), JSON.parse(raw), "").kind, "the kind can be told with no header").toBe(kind);
      sizes.push(Buffer.byteLength(text));
    }
    expect(sizes.sort((a, b) => a - b)[sizes.length >> 1]).toBeLessThan(400);
  });

  test("with fields missing or of the wrong type, there is still a clean line", () => {
    const damage = (value, next) => {
      const roll = next();
      if (roll < 4) return [null, {}, [], 7][roll];
      if (typeof value !== "object" || !value) return value;
      return Array.isArray(value)
        ? value.map((item) => damage(item, next))
        : Object.fromEntries(Object.entries(value).map(([key, item]) => [key, damage(item, next)]));
    };
    const property = fc.property(
      fc.constantFrom(...webhookSamples()),
      fc.array(fc.nat(20), { minLength: 37, maxLength: 97 }),
      ({ type, event, raw }, rolls) => {
        let at = 0;
        const result = eventFor(
          options(type),
          damage(JSON.parse(raw), () => rolls[at++ % rolls.length]),
          event,
        );
        if (result) expect(result.text).toMatch(/\w/);
        expect(result?.text ?? "").not.toMatch(JUNK);
      },
    );
    fc.assert(property, { seed: 5, numRuns: 600 });
  });
});

test.each(Object.keys(PROVIDERS))("%s gives a line for an unknown kind with no fields", (type) => {
  const { text } = eventFor({ type, events: ["*"] }, {}, "brand_new");
  expect(text).toMatch(/\w{4}/);
  expect(text).not.toMatch(JUNK);
});

describeWith("the sample payloads", hasMisread, "payloads that were once misread", () => {
  const alice = { authors: ["alice"] };
  test.each([
    ["gitea.workflow_run.own-pr-failed", alice, /^Workflow "CI" .*: failure\n.*PR #1\n.*\/actions\/runs\/2$/s],
    ["gitea.status.failure", {}, /^Status CI \/ test \(push\) .*: failure\n/],
    ["gitea.workflow_job.failed", {}, /^Job "test" on main .*: failure\nFailed steps: Unit tests/],
    ["forgejo.action_run_failure", {}, /^Workflow "ci.yml" on main in alice\/app .*\/actions\/runs\/7$/s],
    ["github.dependabot_alert.created", { events: ["*"] }, /\[medium\].*Package: semver < 7.5.2.*dependabot\/20$/s],
    ["gitlab.work_item.incident", alice, /^Incident #2 "Testing".*\nZulip Test\n.*\/issues\/2$/s],
  ])("%s", (name, options, text) => {
    const [type, header] = name.split(".");
    const event = eventFor(
      { type, ...(/^gitea\.(?:status|workflow_job)/.test(name) && { events: ["*"] }), ...options },
      misread(name),
      header,
    );
    expect(event).toMatchObject({ filtered: undefined, text: expect.stringMatching(text) });
    expect(event.link.startsWith(`${event.repository}/`)).toBe(true);
  });

  test("a job's late start ranks below its failure", () => {
    const [failed, late] = ["failed", "queued-late"].map((name) =>
      eventFor({ type: "gitea" }, misread(`gitea.workflow_job.${name}`), "workflow_job"),
    );
    expect(late.supersedes).toBe(failed.supersedes);
    expect(late.order).toBeLessThan(failed.order);
  });

  test("CircleCI, as the generic type", () => {
    expect(eventFor({ type: "webhook" }, misread("circleci.job-completed"))).toMatchObject({
      kind: "job-completed",
      text: expect.stringContaining("job.name: build-and-test\njob.status: success\n"),
    });
  });
});

test("a template fills in fields, and names the missing ones", () => {
  const template = "{{ job.name }} took {{times[1]}}s: {{why}} {{job}} {{id}}";
  const payload = jsonOrText('{"job":{"name":"a\\nb {{why}}"},"times":[1,2.50],"id":1234567890123456789}');
  expect(eventFor({ type: "webhook", template }, payload).text).toBe(
    'a\nb {{why}} took 2.50s: (no why) {"name":"a\\nb {{why}}"} 1234567890123456789',
  );
});

test("a small payload of unknown shape is shown whole, and a large one by the fields that matter", () => {
  const textOf = (payload) => eventFor({ type: "webhook" }, payload).text;
  expect(textOf(jsonOrText('{"build_id":1234567890123456789,"log":"a\\nstatus: fine","token":"hush"}'))).toBe(
    "Webhook: build_id: 1234567890123456789, log: a status: fine\nbuild_id: 1234567890123456789\nlog: a\n  status: fine",
  );

  const text = textOf({
    eventType: "build.done",
    actor: { login: "ann", avatar_url: "https://ci.example/a.png", url: "https://ci.example/ann" },
    settings: Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`option${i}`, `value ${i}`])),
    build: {
      id: 987654,
      url: "https://api.ci.example/1",
      webUrl: "https://ci.example/1",
      title: "Nightly",
      state: "red",
    },
  });
  expect(text).toMatch(
    /^Webhook build.done: Nightly \(red\)\nactor: ann\n.*build.title: Nightly\nbuild.state: red\nhttps:\/\/ci.example\/1$/s,
  );
  expect(text).not.toMatch(/a\.png|api\.|987654/);
  expect(text.length).toBeLessThan(600);
});

test("the generic summary finds the thing among its surroundings", () => {
  const links = (path) => ({ avatar: { href: "https://x.example/pic" }, html: { href: `https://x.example/${path}` } });
  const filler = (n) => Object.fromEntries(Array.from({ length: n }, (_, i) => [`part${i}`, { name: `Part ${i}` }]));
  const { text, link } = eventFor(
    { type: "webhook" },
    {
      repository: { links: links("repo"), ...filler(20) },
      ticket: { links: links("ticket"), fields: { ...filler(20), status: { name: "Blocked" }, summary: "No login" } },
    },
  );
  expect(text).toContain("ticket.fields.summary: No login");
  expect(text).toContain("ticket.fields.status.name: Blocked");
  expect(link).toBe("https://x.example/ticket");
});

const member = { login: "ann", id: 1 };
const suggestion = "Try:\n```suggestion\n  if (a)\n    b();\n```";
const frame = (filename, in_app) => ({ filename, lineno: 3, in_app });
const charge = (more) => ({ object: "charge", amount: 10000, currency: "usd", ...more });

test.each([
  [
    "a suggestion keeps its lines",
    ["github", "pull_request_review_comment"],
    { comment: { user: member, body: suggestion.replaceAll("\n", "\r\n") }, pull_request: { user: member } },
    suggestion,
  ],
  [
    "a Gitea review says what it lacks",
    ["gitea", "pull_request_rejected"],
    {
      action: "reviewed",
      review: { type: "pull_request_review_rejected", content: "No." },
      pull_request: { number: 4, user: member },
      sender: member,
    },
    /^Review \(changes requested\) submitted by ann .*\nIts comments on lines, if any, were not fetched\.\nNo\./,
  ],
  [
    "a kind with no summary of its own",
    ["github", "milestone"],
    { action: "closed", milestone: { id: 5, title: "v2", state: "closed", html_url: "https://github.com/m/5" } },
    "Event milestone.closed in acme/api\nmilestone.title: v2\nmilestone.state: closed\nhttps://github.com/m/5",
  ],
  [
    "a GitLab vulnerability, which has no user",
    ["gitlab"],
    {
      object_kind: "vulnerability",
      object_attributes: { title: "DoS", severity: "high", url: "https://g.example/a/b/-/v/1" },
    },
    /in a\/b\n.*title: DoS\n.*severity: high\nhttps:/,
  ],
  [
    "jobs that may fail are not blamed",
    ["gitlab"],
    {
      object_kind: "pipeline",
      builds: [
        { name: "lint", status: "failed", allow_failure: true },
        { name: "unit", status: "failed", allow_failure: false },
      ],
    },
    /Failed jobs: unit$/,
  ],
  [
    "severity leads any number of labels",
    ["alertmanager"],
    { commonLabels: { ...Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`k${i}`, "v"])), severity: "page" } },
    /Labels: severity=page, k0=v.*k28=v and 11 more/,
  ],
  [
    "Sentry points to the project's own code",
    ["sentry", "error"],
    {
      data: { error: { exception: { values: [{ stacktrace: { frames: [frame("a", true), frame("lib", false)] } }] } } },
    },
    "At a:3",
  ],
  [
    "a part refund",
    ["stripe"],
    { type: "charge.refunded", data: { object: charge({ amount_refunded: 500 }) } },
    "refunded 5.00 USD of 100.00 USD",
  ],
  [
    "a second refund",
    ["stripe"],
    {
      type: "charge.refunded",
      data: { object: charge({ amount_refunded: 700 }), previous_attributes: { amount_refunded: 500 } },
    },
    "2.00 USD of 100.00 USD (7.00 USD in all)",
  ],
  [
    "a Stripe object with no amount",
    ["stripe"],
    { type: "product.created", data: { object: { name: "Hat" } } },
    "name: Hat",
  ],
  [
    "a PagerDuty status update",
    ["pagerduty"],
    { event: { event_type: "incident.status_update_published", data: { incident: { id: "P1" }, message: "Mended" } } },
    "message: Mended",
  ],
  [
    "a Linear cycle",
    ["linear"],
    { type: "Cycle", action: "create", data: { number: 7 } },
    "Linear Cycle created\nnumber: 7",
  ],
])("%s", (_name, [type, header], payload, expected) => {
  const forge = /^git(?:hub|ea)$/.test(type) && { repository: repository() };
  expect(eventFor({ type, authors: ["ann"] }, { ...forge, ...payload }, header).text).toMatch(expected);
});

test("every spelling of a remote is the same repository", () => {
  for (const url of [
    "git@github.com:Acme/API.git",
    "https://me:pw@github.com/acme/api/",
    "ssh://git@ssh.github.com:443/acme/api.git",
  ]) {
    expect(repositoryKey(url)).toBe("github.com/acme/api");
  }
  expect(["git@github.com-work:acme/api", "work:acme/api", "/srv/api.git"].map(repositoryKey)).toEqual([
    "*/acme/api",
    "*/acme/api",
    undefined,
  ]);
});

test("only * is special in a glob", () => {
  const cases = [
    ["dependabot[bot]", "dependabot[bot]"],
    ["release/*", "Release/1/2"],
    ["a*b*b", "abb"],
    ["a*a", "a"],
    ["a.c", "abc"],
  ];
  expect(cases.map(([pattern, text]) => matchesGlob(pattern, text))).toEqual([true, true, true, false, false]);
});
