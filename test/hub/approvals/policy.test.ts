import fc from "fast-check";
import { expect, test } from "vitest";
import { HOUR } from "../../../src/base/units.ts";
import { permissionsSchema } from "../../../src/config/permissions.ts";
import { decide } from "../../../src/hub/approvals/policy.ts";
import { demandOf, ruleFaults } from "../../../src/hub/approvals/rules.ts";

const parse = (rules) => permissionsSchema.parse({ rules }).rules;

test("nothing is allowed without enough distinct, entitled people, or a current approval of that exact input", () => {
  const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 3 });
  const [person, id] = [fc.constantFrom("ann", "bob", "cy"), fc.constantFrom("1", "2", "3", "4")];
  const account = id.map((each) => `tg:${each}`);
  const [name, digest] = [fc.constantFrom("api", "api", "web"), fc.constantFrom("d1", "d1", "d2")];
  const list = (item, maxLength) => fc.array(item, { maxLength, size: "max" });
  const rule = fc.record({
    session: maybe(fc.tuple(name)),
    quorum: fc.constantFrom(1, 2, 2, 3),
    people: fc.oneof(fc.constant(undefined), fc.subarray(["ann", "bob", "cy"], { minLength: 1 })),
    deny: fc.constantFrom(false, false, false, true),
  });
  const approver = fc.record({ source: fc.constant("tg"), id, person: maybe(person), sessions: maybe(fc.tuple(name)) });
  const scene = fc.record({
    rules: list(rule, 2),
    approvers: fc.uniqueArray(approver, { selector: (each) => each.id }),
    votes: list(fc.record({ account, person, behavior: fc.constantFrom(...Array(9).fill("allow"), "deny") }), 8),
    grants: list(fc.record({ session: name, digest, account, grantedAt: fc.integer({ min: -9, max: 1 }) }), 4),
    digest: maybe(digest),
  });

  const met = { single: 0, quorum: 0, remembered: 0 };
  const property = fc.property(fc.noBias(scene), ({ digest, ...facts }) => {
    const request = { session: "api", sessionName: "api", toolName: "Bash", input: "{}", digest, openedAt: 0 };
    const grants = facts.grants.map((grant) => ({ ...grant, grantedAt: grant.grantedAt * HOUR }));
    const { ruling } = decide({ ...request, hasTerminal: true }, { ...facts, grants, now: 0 });

    const { quorum = 1, people, deny } = facts.rules.find(({ session }) => !session || session[0] === "api") ?? {};
    const entitled = facts.approvers.filter(
      (each) => (each.sessions?.[0] ?? "api") === "api" && (!people || people.includes(each.person)),
    );
    const voter = ({ account }) => entitled.find((each) => `tg:${each.id}` === account);
    const votes = facts.votes.filter(voter);
    const humans = new Set(votes.filter((vote) => voter(vote).person === vote.person).map((vote) => vote.person));
    const isVoted = quorum === 1 ? votes.length > 0 : humans.size >= quorum;
    const isRemembered =
      quorum === 1 &&
      !people &&
      facts.grants.some(
        (grant) =>
          voter(grant) &&
          grant.session === "api" &&
          grant.digest === digest &&
          grant.grantedAt > -8 &&
          grant.grantedAt <= 0,
      );
    const isDenied = deny || votes.some(({ behavior }) => behavior === "deny");
    expect(ruling?.behavior).toBe(isDenied ? "deny" : isVoted || isRemembered ? "allow" : undefined);
    if (ruling?.behavior === "allow") met[isVoted ? (quorum > 1 ? "quorum" : "single") : "remembered"]++;
  });
  fc.assert(property, { seed: 17, numRuns: 5000 });
  expect(Math.min(...Object.values(met))).toBeGreaterThan(5);
});

const call = (command, more) => ({
  sessionName: "infra",
  toolName: "Bash",
  input: JSON.stringify({ command }),
  ...more,
});

test.each([
  [{ input: "*terraform*" }, call("cd x && TERRAFORM apply"), true],
  [{ input: "git push*" }, call("git  push\n--force"), true],
  [{ input: '*-m "wip"*' }, call('git commit -m "wip"'), true],
  [{ input: "git push*" }, call("git pull"), false],
  [{ tool: ["Write", "mcp__*"] }, call("", { toolName: "mcp__db__drop" }), true],
  [{ tool: "bash", session: "web" }, call("ls"), false],
  [{ input: "*terraform*" }, call("a ⋯ 9 code points elided ⋯ b", { isPreview: true }), true],
  [{ input: "*terraform*" }, call("a [REDACTED] b", { isPreview: true }), true],
  [{ input: "*terraform*" }, call("a [REDACTED] b"), false],
  [{ input: "*terraform*" }, call("ls", { isPreview: true }), false],
  [{ input: "rm *" }, call("", { input: '{ "command": "rm -rf "a b"" }', isPreview: true }), true],
  [{ input: "rm *" }, call("", { input: '{ "command": "ls "a b"" }', isPreview: true }), false],
  [{ input: "rm *" }, call("", { input: `{"command":"rm x","deep":${"[".repeat(101)}${"]".repeat(101)}}` }), true],
])("the rule %j on %j: %s", (rule, given, matches) => {
  expect(demandOf(parse({ ...rule, deny: true }), given).deny).toBe(matches);
});

test("the first rule applies, but a cut preview cannot hide behind a mild one", () => {
  const rules = parse([
    { input: "ls*", denyAfterMinutes: "0.5" },
    { tool: "Bash", quorum: "2", people: "Ann" },
    { deny: true },
  ]);
  expect(demandOf(rules, call("ls"))).toEqual({ deny: false, quorum: 1, denyAfterMinutes: 0.5 });
  expect(demandOf(rules, call("a ⋯ 9 code points elided ⋯", { isPreview: true }))).toEqual({
    deny: false,
    quorum: 2,
    people: ["ann"],
    denyAfterMinutes: 0.5,
  });
});

test.each([{ quorum: 0 }, { people: [] }, { allow: true }])("the rule %j is refused", (rule) =>
  expect(() => parse([rule])).toThrow(),
);

test.each([
  ["15m", "give a number"],
  ["", "give a number"],
  [721, "at most 720 minutes"],
])("denyAfterMinutes of %j is refused with the fix", (denyAfterMinutes, fix) =>
  expect(() => parse([{ denyAfterMinutes }])).toThrow(fix),
);

test.each([
  [{ quorum: 2 }, false],
  [{ quorum: 3 }, true],
  [{ quorum: 3, deny: true }, false],
  [{ quorum: 2, people: ["Ann", "cy"] }, true],
  [{ people: ["cy"] }, true],
  [{ quorum: 2, session: "api" }, true],
  [{ quorum: 2, session: "web" }, false],
])("the rule %j can never be met: %s", (rule, isFault) => {
  const approvers = [{ person: "ann" }, { person: "ann" }, { person: "bob", sessions: ["web"] }, {}];
  expect(ruleFaults(parse([rule]), approvers)).toEqual(isFault ? [expect.stringContaining("rules[0]")] : []);
});
