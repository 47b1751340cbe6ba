import { createHmac } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { verifyRequest } from "../../../src/sources/webhook/request/receive.ts";
import { describeWith } from "../../support/needs.ts";
import { hasSamples, sample } from "../../support/samples.mjs";

const TIME = 1700000000;
const BODY = "51426af50a41dd7ff2cd3f116594734766d4018d15d6fb07169aee5d2959adf5";
const DOT = "38877139021993b830af32feea6e18a8da83eb2f6e49ee50bd9e4cf4ca4d3789";
const COLON = "a01211299ae4a56ab463721af0c83d7e78e334efcca4312b4ca7b87a56081f93";
const FORM = "payload=%7B%22a%22%3A1%7D";
const LINEAR = `{"webhookTimestamp":${TIME}000}`;

const standard = (prefix) => ({
  secret: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
  body: '{"test": 2432232314}',
  time: 1614265330,
  headers: {
    [`${prefix}-id`]: "msg_p5jXN8AQM9LWM0D4loKWxJek",
    [`${prefix}-timestamp`]: "1614265330",
    [`${prefix}-signature`]: "v1a,AAAA v1,old= v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
  },
});
const circleci = (secret, body, digest) => ({
  type: "webhook",
  options: { header: "circleci-signature" },
  secret,
  body,
  headers: { "circleci-signature": `v1=${digest}` },
});

const VECTORS = [
  // Published by the services.
  {
    type: "github",
    secret: "It's a Secret to Everybody",
    body: "Hello, World!",
    headers: { "x-hub-signature-256": "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17" },
  },
  { type: "standard", ...standard("webhook") },
  { type: "standard", ...standard("svix") },
  { type: "gitlab", ...standard("webhook") },
  circleci("secret", "hello world", "734cc62f32841568f45715aeb9f4d7891324e6d948e4c6c60c0621cdac48623a"),
  circleci("another-secret", "lalala", "daa220016c8f29a8b214fbfc3671aeec2145cfb1e6790184ffb38b6d0425fa00"),
  circleci(
    "hunter123",
    "an-important-request-payload",
    "9be2242094a9a8c00c64306f382a7f9d691de910b4a266f67bd314ef18ac49fa",
  ),
  circleci("secret", "foo", "773ba44693c7553d6ee20f61ea5d2757a9a4f4a44d2841ae4e95b52e4cd62db4"),
  // Computed from their documented schemes.
  {
    type: "github",
    body: FORM,
    headers: { "x-hub-signature-256": "sha256=bfac35dc8b9c0c02cdc880d09364b45b83d5c9e61db615dcf7a34d4d1354035a" },
  },
  { type: "gitea", headers: { "x-gitea-signature": BODY } },
  { type: "forgejo", body: FORM, headers: { "x-forgejo-signature": BODY } },
  { type: "sentry", headers: { "sentry-hook-signature": BODY } },
  { type: "pagerduty", headers: { "x-pagerduty-signature": `v1=${DOT}, v1=${BODY}` } },
  { type: "grafana", headers: { "x-grafana-alerting-signature": BODY } },
  {
    type: "grafana",
    options: { timestampHeader: "x-time" },
    time: TIME,
    headers: { "x-grafana-alerting-signature": COLON, "x-time": `${TIME}` },
  },
  { type: "stripe", time: TIME, headers: { "stripe-signature": `t=${TIME},v1=${BODY},v1=${DOT},v0=0` } },
  {
    type: "linear",
    time: TIME,
    body: LINEAR,
    headers: { "linear-signature": createHmac("sha256", "whsec_test").update(LINEAR).digest("hex") },
  },
  {
    type: "webhook",
    options: { header: "X-Buildkite-Signature" },
    time: TIME,
    headers: { "x-buildkite-signature": `timestamp=${TIME},signature=${DOT}` },
  },
  { type: "webhook", options: { header: "x-sig" }, headers: { "x-sig": Buffer.from(BODY, "hex").toString("base64") } },
];

/** A body of null has not arrived yet. */
function verdictOn({ type, options, secret = "whsec_test", body = '{"a":1}', time = 0, headers }) {
  const request = { headers: new Headers(headers), body: body === null ? undefined : Buffer.from(body) };
  return verifyRequest({ type, ...options }, ["the secret before", secret], request, time * 1000);
}

const verifies = (vector) => verdictOn(vector) === "verified";

function checkVector(vector) {
  expect(verifies(vector)).toBe(true);
  expect(verdictOn({ ...vector, body: null })).toBe("needs-body");
  expect(verdictOn({ ...vector, body: null, headers: {} })).toBe("missing");
  const changed = Buffer.from(vector.body ?? '{"a":1}');
  changed[changed.length - 2] ^= 1;
  expect(verifies({ ...vector, body: changed })).toBe(false);
  expect(verifies({ ...vector, secret: "whsec_b3RoZXIgc2VjcmV0" })).toBe(false);
  for (const name of Object.keys(vector.headers))
    expect(verifies({ ...vector, headers: { ...vector.headers, [name]: "" } }), name).toBe(false);
  for (const skew of vector.time ? [301, -301] : [])
    expect(verdictOn({ ...vector, time: vector.time + skew })).toBe("stale");
}

test.each(VECTORS)(
  "$type (%#) verifies, but not with a changed byte, another secret, a missing header or a stale time",
  checkVector,
);

describeWith("the sample payloads", hasSamples, "PagerDuty's published vector", () => {
  test("verifies", () =>
    checkVector({
      type: "pagerduty",
      secret: "lDQHScfUeXUKaQRNF+8XIiDKZ7XX3itBAYzwU0TARw8lJqRnkKl2iB1anSb0Z+IK",
      body: sample("pagerduty/incident.priority_updated.signed.json"),
      headers: { "x-pagerduty-signature": "v1=0c0b9495b893a39e70d1fea2fe11fbe0a825f88b9f67846f6cc07dd2bc5476cd" },
    }));
});

test.each([
  ["alertmanager", { authorization: "Bearer whsec_test" }, true],
  ["grafana", { authorization: `Basic ${btoa("anyone:whsec_test")}` }, true],
  ["gitlab", { "x-gitlab-token": "whsec_test" }, true],
  ["webhook", { authorization: `Basic ${btoa("whsec_test:")}` }, false],
  ["github", { authorization: "Bearer whsec_test" }, false],
  ["github", { "x-hub-signature-256": "sha256=00" }, false],
  ["webhook", { "x-token": "whsec_test" }, true, { header: "X-Token" }],
  ["webhook", { "x-token": "whsec_tesT" }, false, { header: "X-Token" }],
  ["webhook", { authorization: "Bearer whsec_test" }, false, { header: "X-Token" }],
])("the headers alone decide for %s with %j: %s", (type, headers, expected, options) => {
  expect(verdictOn({ type, headers, options, body: null })).toMatch(expected ? "verified" : /wrong|missing/);
});

test("no made-up header verifies or crashes", () => {
  const piece = fc.constantFrom(
    "v1=",
    "v1,",
    "t=",
    "sha256=",
    ",",
    " ",
    "=",
    "Basic ",
    "Bearer ",
    "00",
    `${TIME}`,
    BODY.slice(1),
    "NaN",
  );
  const property = fc.property(fc.constantFrom(...VECTORS), fc.array(piece), (vector, pieces) => {
    const headers = Object.fromEntries(
      [...Object.keys(vector.headers), "authorization"].map((name) => [name, pieces.join("")]),
    );
    expect(verifies({ ...vector, headers })).toBe(false);
  });
  fc.assert(property, { seed: 3, numRuns: 1000 });
});
