import { expect, test } from "vitest";
import { repository, workflowRun } from "../../support/github.ts";
import { eventFor } from "../../support/webhook-source.ts";

const at = (minute) => new Date(Date.UTC(2030, 0, 1, 0, minute)).toJSON();
const github = (header, payload, type = "github") =>
  eventFor({ type }, { repository: repository(), ...payload }, header);
const gitlab = (payload) => eventFor({ type: "gitlab" }, { project: { web_url: "https://g.example/a/b" }, ...payload });

const run = (more, type) => github("workflow_run", workflowRun({ id: 1, ...more }), type);
const job = (more) =>
  github("workflow_job", { workflow_job: { id: 1, run_id: 1, run_attempt: 1, name: "unit", ...more } });
const check = (more) => github("check_run", { check_run: { name: "lint", check_suite: { id: 1 }, ...more } });
const status = (id, context = "ci") => github("status", { id, sha: "abc", context, branches: [] });
const pipeline = (attributes, builds) =>
  gitlab({ object_kind: "pipeline", object_attributes: { id: 1, ...attributes }, builds });
const build = (build_id, build_status, build_name = "unit") =>
  gitlab({ object_kind: "build", pipeline_id: 1, build_id, build_status, build_name });
const page = (type, minute) =>
  eventFor(
    { type: "pagerduty" },
    { event: { event_type: `incident.${type}`, occurred_at: at(minute), data: { id: "P1" } } },
  );
const sentry = (header, action, data) => eventFor({ type: "sentry" }, { action, data }, header);
const alerts = (list, externalURL = "http://am:9093") =>
  eventFor(
    { type: "alertmanager" },
    { groupKey: "{}:{}", externalURL, alerts: list.map(([labels, minute]) => ({ labels, startsAt: at(minute) })) },
  );

test.each(
  Object.entries({
    "a run that is run again": [
      run({ run_attempt: 1, conclusion: null, status: "queued", updated_at: at(1) }),
      run({ run_attempt: 1, conclusion: null, status: "in_progress", updated_at: at(1) }),
      run({ run_attempt: 1, updated_at: at(2) }),
      run({ run_attempt: 2, conclusion: "success", updated_at: at(9) }),
    ],
    "a Gitea run, which counts no attempts": [
      run({ conclusion: null, status: "queued", started_at: "1970-01-01T00:00:00Z" }, "gitea"),
      run({ completed_at: at(2) }, "gitea"),
      run({ conclusion: "success", completed_at: at(9) }, "gitea"),
    ],
    "a job, its namesake that passed, and its next attempt": [
      job({ status: "queued" }),
      job({ id: 2, conclusion: "success" }),
      job({ conclusion: "failure" }),
      job({ id: 3, run_attempt: 2, conclusion: "success" }),
    ],
    "a check": [
      check({ id: 1, status: "queued", started_at: at(1) }),
      check({ id: 1, conclusion: "failure", completed_at: at(2) }),
      check({ id: 2, conclusion: "success", completed_at: at(9) }),
    ],
    "a status": [status(1), status(2)],
    "a pipeline that is retried": [
      pipeline({ status: "running", created_at: "2030-01-01 00:01:00 UTC" }),
      pipeline({ status: "failed", finished_at: "2030-01-01 00:02:00 UTC" }),
      pipeline({ status: "running" }, [{ created_at: "2030-01-01 00:03:00 UTC" }]),
    ],
    "a GitLab job that is retried": [build(1, "running"), build(1, "failed"), build(2, "created"), build(2, "success")],
    "an incident": [page("triggered", 1), page("resolved", 2)],
    "a metric alert": ["critical", "resolved"].map((action) =>
      sentry("metric_alert", action, { metric_alert: { id: 1 } }),
    ),
    "an alert that fires again": [alerts([[{ a: 1 }, 1]]), alerts([[{ a: 1 }, 5]])],
  }),
)("each state outranks the one before: %s", (_name, events) => {
  for (const [i, event] of events.slice(1).entries()) {
    expect(event.supersedes).toBeTruthy();
    expect(event.supersedes).toBe(events[i].supersedes);
    expect(event.order).toBeGreaterThan(events[i].order);
    expect(Number.isSafeInteger(event.order)).toBe(true);
  }
});

test("a group of alerts is the same thing as it grows and shrinks", () => {
  const first = [{ host: "a" }, 1];
  const [alone, both] = [alerts([first]), alerts([[{ host: "b" }, 3], first])];
  expect([both.supersedes, both.order]).toEqual([alone.supersedes, alone.order]);
});

test.each(
  Object.entries({
    "two Alertmanagers": [alerts([[{ a: 1 }, 1]]), alerts([[{ a: 1 }, 1]], "http://staging:9093")],
    "two environments at one address": ["production", "staging"].map((env) => alerts([[{ env }, 1]])),
    "two comments": ["a", "b"].map((comment) => sentry("comment", "created", { comment, issue_id: 1 })),
    "two errors in one issue": [1, 2].map((event_id) =>
      sentry("error", "created", { error: { event_id, issue_id: 1 } }),
    ),
    "an issue and its assignment": ["created", "assigned"].map((action) =>
      sentry("issue", action, { issue: { id: 1 } }),
    ),
    "an incident and a note on it": [page("triggered", 1), page("annotated", 2)],
    "two jobs whose names are withheld": [job({}), job({ name: "lint" })],
    "two statuses whose names are withheld": [status(1), status(2, "other")],
    "two GitLab jobs": [build(1, "failed"), build(2, "success", "lint")],
    "a run, and one that the gate refused": [run({}), run({ head_repository: { full_name: "mallory/api" } })],
  }),
)("neither replaces the other: %s", (_name, [first, second]) => {
  expect(second.supersedes ?? "nothing").not.toBe(first.supersedes);
});

test("a pull request's comments and runs share a subject", () => {
  const comment = github("issue_comment", { comment: {}, issue: { number: 7 } });
  expect([comment.subject, run({ pull_requests: [{ number: 7 }] }).subject]).toEqual(
    Array(2).fill("https://github.com/acme/api#7"),
  );
});
