import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MINUTE } from "../../../src/base/units.ts";
import { startChatBench } from "../../support/chat-bench.ts";
import { texts } from "../../support/in-process.ts";
import { tempFolder } from "../../support/world.ts";

test("a slow file holds up only its own chat, keeps that chat's order, and is fetched after a restart", async () => {
  const bench = await startChatBench({ options: { transcribe: [process.execPath, "-p", "'spoken words'"] } });
  bench.platform.download = () => new Promise(() => {});
  const client = await bench.join("app");
  await bench.say("bob", "", { attachments: [{ id: "v", kind: "voice" }] });
  await bench.say("bob", "after the voice note");
  await bench.say("ann", "another chat");
  expect(texts(client)).toEqual(["another chat"]);
  bench.platform.download = async () => Buffer.from("sound");
  await bench.restartWhole();
  await bench.rejoin(client);
  await bench.until(() => texts(client).slice(1)).toEqual(["(Voice transcript) spoken words", "after the voice note"]);
  expect(client.events[1].meta.file_path).toMatch(/-voice.ogg$/);
});

test("120 strangers make 30 pairing codes and 30 audit rows in a minute", async () => {
  const bench = await startChatBench();
  for (let i = 0; i < 120; i++) await bench.say(`stranger ${i}`, "hello");
  await bench.drained();
  const refusals = (await bench.control("audit", { limit: 999 })).filter(({ kind }) => kind === "refusal");
  expect([bench.platform.sent.length, (await bench.control("listAccess")).pairings.length, refusals.length]).toEqual([
    30, 30, 30,
  ]);
  await bench.pass(MINUTE);
  await bench.say("stranger 119", "hello");
  await bench.sees("stranger 119", "switchboard pair");
});

test("in a thread where Claude has just answered someone, only that person's next message needs no mention", async () => {
  const bench = await startChatBench();
  await bench.control("allowGroup", { source: "c", id: "team", requireMention: true });
  const client = await bench.join("app");
  const say = (person, text, more) => bench.say(person, text, { group: "team", thread: "t", ...more });
  await say("bob", "question", { mentioned: true });
  await bench.tool(client, "reply", { chat_id: "c:#team/t", text: "answer" });
  await say("ann", "an aside");
  await say("bob", "follow-up");
  await say("bob", "chatter");
  expect(texts(client)).toEqual(["question", "follow-up"]);
});

test("an edit goes to the session that got the original, and a quote follows the folder and not the name", async () => {
  const bench = await startChatBench();
  const [first, second] = [await bench.join("app"), await bench.join("app", { project: "/other/app" })];
  await bench.say("bob", "/use app-2");
  await bench.say("bob", "original", { id: "m" });
  const { text } = await bench.tool(second, "reply", { chat_id: "c:bob", text: "from the second" });
  await bench.say("bob", "/use app");
  await bench.say("bob", "edited", { id: "m", revision: "1" });
  expect([texts(first), texts(second)]).toEqual([[], ["original", "edited"]]);

  await bench.tool(second, "ack", { event_ids: [second.events[1].meta.event_id] });
  await bench.leave(second);
  const [usurper, successor] = [
    await bench.join("app", { project: "/third/app" }),
    await bench.join("app", { project: "/other/app" }),
  ];
  await bench.say("bob", "quoting", { quote: { id: /id: (\d+)/.exec(text)[1] } });
  expect([usurper.session.name, texts(usurper), texts(successor)]).toEqual(["app-2", [], ["quoting"]]);
});

test("a reply that quotes an unknown id says so, and a file keeps its name", async () => {
  const bench = await startChatBench();
  const project = tempFolder();
  writeFileSync(join(project, "C++ notes (v2).txt"), "notes");
  const client = await bench.join("app", { project });
  const { text } = await bench.tool(client, "reply", {
    chat_id: "c:bob",
    text: "here",
    reply_to: "999",
    files: ["C++ notes (v2).txt"],
  });
  expect(text).toMatch(/^sent[\s\S]*no message 999/);
  expect(bench.platform.sent).toMatchObject([{ replyTo: undefined }, { file: { name: "C++ notes (v2).txt" } }]);
});

test("someone who is limited to some sessions reaches and sees no others", async () => {
  const bench = await startChatBench();
  const { db, access } = bench.hub;
  await db.write((tx) =>
    access.allow(
      tx,
      { source: "c", id: "bob", name: null, role: "member", sessions: ["web"] },
      { kind: "owner", via: "cli" },
    ),
  );
  const infra = await bench.join("infra");
  for (const text of ["hello", "/use infra"]) await bench.say("bob", text);
  await bench.say("bob", "directly", { to: "infra" });
  await bench.sees("bob", "You may talk only to: web");
  expect((await bench.tool(infra, "inbox", { take: true })).text).toBe("No open events.");
  expect([texts(await bench.join("web")), bench.shown("bob").join().includes("infra:")]).toEqual([["hello"], false]);
});
