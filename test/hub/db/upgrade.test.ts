import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import * as z from "zod";
import { serveLink } from "../../../src/hub/api/link-server.ts";
import { FORMAT_1 } from "../../../src/hub/db/migrations/format-1.ts";
import { openSqlite } from "../../../src/hub/db/sqlite.ts";
import { federationFor } from "../../../src/hub/federation/federation.ts";
import { SourceState } from "../../../src/hub/sources/source-state.ts";
import { connectIfRunning } from "../../../src/link/connect.ts";
import { Peer } from "../../../src/link/peer.ts";
import { Bench } from "../../support/in-process.ts";

/** test/hub/db/first-release holds a home that the first release wrote, and what a session of that release sent to rejoin it. */

const [FORWARDED, PUSHED] = ["my46xvwr3830a33820", "my46y4l8616d38b0a8"];
const COOKIE = "swb_HzrOUS037Xw6iN_HyM8boXsA6u-oAmKr";

function openReleasedHome() {
  const bench = new Bench({ sources: { chat: { type: "module", module: "./chat.mjs" } } }, (home) => {
    const file = openSqlite(home.database);
    file.exec(
      `begin; ${FORMAT_1}; ${readFileSync("test/hub/db/first-release/rows.sql", "utf8")}; pragma user_version = 1`,
    );
    file.exec(`update sessions set pid = ${process.pid}; commit`);
    file.close();
  });
  onTestFinished(() => bench.close());
  bench.time = 1798275750000;
  bench.restart();
  return bench;
}

const federationOf = ({ hub }, source) => federationFor({ canWork: () => true, ...hub }, source);

test("a home of the first release opens whole", async () => {
  const bench = openReleasedHome();
  const { access, db, outbox, people, signIns } = bench.hub;
  expect(await bench.control("status")).toMatchObject({
    events: { queued: 1, pushed: 2, parked: 1, forwarded: 1, done: 2, filtered: 1 },
    outbox: { pending: 7 },
    approvers: 2,
    openPrompts: 1,
    away: true,
    faults: [],
  });
  expect([people.idWithToken("dev"), signIns.identify(COOKIE), signIns.list()]).toMatchObject([
    "dev",
    { id: "b6dab965", account: "owner" },
    [{ browser: "Firefox" }],
  ]);
  expect([access.policyOf("chat"), access.admitsChat("chat:#-1"), access.admitsChat("chat:#-2")]).toEqual([
    "allowlist",
    true,
    false,
  ]);
  expect(new SourceState(db).load("chat", "cursor")).toEqual({ offset: 42 });
  expect(db.all("select source, account from chat_accounts")).toEqual([{ source: "chat", account: "12345" }]);
  expect(bench.told("http:dev")).toContain("an unread reply");
  expect(outbox.pending("chat:ann", 9)).toMatchObject([
    { kind: "closing", body: { replaces: "prompt 1 chat:ann" } },
    { kind: "reply", body: { passages: [{ markdown: "an unsent reply" }] } },
    { kind: "prompt" },
  ]);
  expect(outbox.oldestUnsent(), "what waits in a mailbox is not unsent").toBe(1798275734139);

  const worker = federationOf(bench, "fleet");
  expect(worker.tickets()).toMatchObject([{ ack: expect.stringContaining("$JS.ACK.in"), results: "in.results.edge" }]);
  expect(worker.replyRoute({ id: "edge", thread: "http:bob" })).toMatchObject({ eventId: "claimed" });
  expect([await federationOf(bench, "Out").finish(FORWARDED, "done"), bench.state(FORWARDED)]).toEqual([true, "done"]);
  expect((await bench.join("later")).events.map(({ content }) => content)).toEqual(["queued"]);
});

test("a session of the first release is refused, and told what to do", async () => {
  const bench = openReleasedHome();
  const server = await serveLink(bench.hub, {});
  const heard = [];
  const hear = { params: z.unknown(), run: (params) => void heard.push(params) };
  const peer = new Peer(await connectIfRunning(bench.home), { push: hear, verdict: hear, stopping: hear });
  onTestFinished(() => bench.hub.stop().then(server.close));
  const [greet, join] = JSON.parse(readFileSync("test/hub/db/first-release/session.json", "utf8"));
  join.params.session.pid = process.pid;
  await peer.call("greet", greet.params);
  const advice = /this client 0\.1\.0.*restart Claude Code sessions/;
  await expect(peer.call("join", join.params)).rejects.toThrow(advice);
  expect(heard).toMatchObject([{ events: [{ content: expect.stringMatching(advice) }] }]);
  expect(bench.state(PUSHED)).toBe("pushed");
});
