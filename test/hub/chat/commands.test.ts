import { expect, test } from "vitest";
import { sayAs, startChatBench } from "../../support/chat-bench.ts";
import { startHostedBench } from "../../support/hosted-bench.ts";
import { texts } from "../../support/in-process.ts";

const file = (name, kind = "document") => ({ id: name, name, kind });

/** Bob's conversation has heard "otter", and is idle. */
async function startTalking() {
  const hosted = await startHostedBench();
  const { bench, model } = hosted;
  let turns = 0;
  const turn = async (text, more) => {
    model.script.push(`answer ${++turns}`);
    await bench.say("bob", text, more);
    await bench.sees("bob", `answer ${turns}`);
    return model.requests.at(-1);
  };
  await turn("otter");
  return { ...hosted, turn };
}

test.each([
  ["a few words", "/new heron", {}],
  ["many lines", `/NEW\n${"long ".repeat(99)}\nheron`, {}],
  ["a file", "/new", { attachments: [file("heron.pdf")] }],
  ["words and a quote of the old conversation", "/new heron", { quote: { id: "1001" } }],
])("/new with %s starts the new conversation with them", async (_what, text, more) => {
  const { turn } = await startTalking();
  const request = await turn(text, more);
  expect(request).toContain("heron");
  expect(request).not.toMatch(/otter|\/new/i);
});

test("an edit of /new and its words stays in the conversation that they began", async () => {
  const { turn } = await startTalking();
  await turn("/new heron", { id: "m" });
  expect(await turn("/new egret", { id: "m", revision: "1" })).toMatch(/heron.*egret/s);
});

test("/new and its words need no mention in a group, and a forward of them starts nothing", async () => {
  const { bench, model, turn } = await startTalking();
  expect(await turn("/new heron", { forwarded: true })).toMatch(/otter.*\/new heron/s);
  await bench.control("allowGroup", { source: "c", id: "team", requireMention: true });
  model.script.push("in the group");
  await bench.say("bob", "/new egret", { group: "team" });
  await bench.sees("team", "in the group");
});

test("when /new is refused, its sender is told that the words did not run", async () => {
  const { bench, held, called, model } = await startTalking();
  const release = held("done");
  await bench.say("bob", "work");
  await called(2);
  await bench.say("bob", "/new heron");
  await bench.sees("bob", "and then /new.\nThe rest of your message did not go to Claude");
  release();
  await bench.sees("bob", "done");
  expect(model.requests.join()).not.toContain("heron");
});

test("a command says so if it does not use its words, or if it went to Claude", async () => {
  const bench = await startChatBench();
  const client = await bench.join("app");
  for (const name of ["status", "sessions", "help", "start", "cost", "compact", "prompts", "clear"]) {
    await bench.say("ann", `/${name} and fix the build`);
    await bench.sees("ann", `The words after /${name} were not used`);
  }
  await bench.control("addSender", { name: "guest" });
  expect(await sayAs(bench, "guest", "/new heron")).toMatch(/terminal session.*did not go to Claude/s);
  for (const text of ["/use app", "/status", "/new"])
    expect(await sayAs(bench, "guest", text)).not.toContain("go to Claude");
  expect(texts(client)).toEqual([]);

  await bench.say("bob", "/stop", { attachments: [file("log.txt")] });
  await bench.say("bob", "/status of\nthe build");
  for (const name of ["stop", "status"]) await bench.sees("bob", `went to Claude as a message. To run /${name},`);
  expect(texts(client)).toEqual(["/stop", "/status of\nthe build"]);
  expect(client.events[0].meta.attachment_name).toBe("log.txt");
});

test("an edit keeps the quote and the files of the message that it replaces, and adds its uploads", async () => {
  const bench = await startChatBench();
  bench.platform.download = async ({ name }) => Buffer.from(name);
  const quote = { id: "q", senderId: "bob", text: "the plan" };
  await bench.say("bob", "first", { id: "m", quote, attachments: [file("a.txt", "upload")] });
  await bench.say("bob", "second", { id: "m", revision: "1", attachments: [file("b.txt", "upload")] });
  await bench.say("bob", "third", { id: "m", revision: "2" });
  const client = await bench.join("app");
  expect(texts(client)).toEqual(["third"]);
  expect(client.events[0].meta).toMatchObject({
    reply_to: "q",
    reply_to_text: "the plan",
    attachments: expect.stringMatching(/a\.txt; .*b\.txt$/),
  });
  expect(bench.hub.history.find("c:bob", "m").replyTo).toBe("q");
});
