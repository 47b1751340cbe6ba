import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { addSecrets } from "../../../src/config/secrets.ts";
import { FakeGoogleChat } from "../../support/chat-sdk/google-chat.ts";
import { ADAPTERS } from "../../support/chat-sdk/stand-in.ts";
import { FakeTeams } from "../../support/chat-sdk/teams.ts";
import { FakeWhatsApp } from "../../support/chat-sdk/whatsapp.ts";
import { describeWith } from "../../support/needs.ts";
import { createWorld, textsOf } from "../../support/world.ts";

const NEED = "SWITCHBOARD_TEST_ADAPTERS (see scripts/install-adapters)";

/** A hub with the source "chat", its approver, and a session. */
async function start(Fake, setUp) {
  const platform = await Fake.start();
  onTestFinished(() => platform.close());
  const world = await createWorld({ sources: setUp ? {} : { chat: platform.entry }, delivery: { window: 0 } });
  platform.prepareHome(world.home.root);
  platform.hook = { url: `${world.url}/hooks/chat` };
  if (setUp) await setUp(world, platform);
  else addSecrets(world.home, platform.secrets);
  const { approver } = platform.people;
  await world.cli("access", "allow", "chat", approver, "--approver");
  const claude = await world.session();
  return {
    platform,
    world,
    claude,
    approver,
    /** Resolves with the event that the webhook makes. */
    async hear(payload) {
      expect(await platform.post(payload)).toBe(200);
      return claude.nextEvent();
    },
    reply: async (chat_id, text, more) => (await claude.callTool("reply", { chat_id, text, ...more })).text,
  };
}

describeWith(NEED, ADAPTERS, "the published adapters", () => {
  test("WhatsApp: set-up, signatures, pairing, formatting, forwards and files", async () => {
    let verifyToken;
    const { platform, world, claude, approver, hear, reply } = await start(FakeWhatsApp, async (world, fake) => {
      const args = `source add chat-sdk chat --package WhatsApp --json --setting apiUrl=${fake.url}`.split(" ");
      expect((await world.run(args)).stderr).toContain("--setting phoneNumberId=VALUE");
      const env = { CHAT_ACCESS_TOKEN: fake.secrets.WA_TOKEN, CHAT_APP_SECRET: fake.secrets.WA_SECRET };
      ({ verifyToken } = JSON.parse((await world.run([...args, "phoneNumberId=100200"], { env })).stdout));
    });
    const challenge = (token) => world.get(`/hooks/chat?hub.mode=subscribe&hub.challenge=42&hub.verify_token=${token}`);
    expect([(await challenge(verifyToken)).text, (await challenge("guess")).status]).toEqual(["42", 403]);
    const unsigned = platform.message(approver, "with another secret");
    expect(await platform.post(unsigned, platform.headersFor(JSON.stringify(unsigned), "wrong"))).toBe(401);
    expect(await platform.post(platform.message(approver, "for another number", {}, "999"))).toBe(200);

    await platform.post(platform.message(platform.people.stranger, "hello"));
    await expect.poll(() => platform.sentTo(platform.people.stranger)[0]?.text).toContain("switchboard pair");
    expect(await world.cli("access", "allow", "chat", "+1 (555) 000-0002")).toContain("15550000002 may now talk");

    const { meta } = await hear(platform.message(approver, "hello"));
    await expect
      .poll(() => platform.requests.find(({ body }) => body.typing_indicator)?.body.message_id)
      .toBe(meta.message_id);
    writeFileSync(join(world.project("app"), "notes.txt"), "the notes");
    const files = [join(world.project("app"), "notes.txt")];
    await reply(meta.chat_id, "**Done**: `ls **/a **/b` in snake_case", { files, reply_to: meta.message_id });
    expect(platform.sent.slice(-2).map(({ text }) => text)).toEqual([
      "*Done*: `ls **/a **/b` in snake_case",
      "notes.txt",
    ]);
    expect(platform.requests.find(({ path }) => path.endsWith("/media")).body).toContain("the notes");
    expect(platform.requests.find(({ body }) => body.context).body.context.message_id).toBe(meta.message_id);
    await expect.poll(() => platform.requests.find(({ body }) => body.reaction)?.body.reaction.emoji).toBe("👀");

    // A card's text is cut at 1,024 characters.
    const { requestId } = claude.requestPermission({ preview: `${"x".repeat(1500)} the end` });
    await expect.poll(() => platform.sentTo(approver).at(-1).buttons).toBeDefined();
    expect(platform.sentTo(approver).at(-1).text).toContain("the end");
    await hear(platform.message(approver, `yes ${requestId}`, { context: { forwarded: true } }));
    expect([textsOf(claude), claude.verdicts]).toEqual([["hello", `yes ${requestId}`], []]);

    const image = { type: "image", image: { id: "gone", mime_type: "image/jpeg", caption: "look" } };
    expect((await hear(platform.message(approver, "", image))).content).toMatch(/^look\n.*could not be fetched/);

    for (const [type, value, expected] of [
      ["contacts", [{ name: { formatted_name: "Bo" } }], '(contacts: [{"name":{"formatted_name":"Bo"}}])'],
      ["order", { text: "two of these" }, '(order: {"text":"two of these"})'],
      ["unsupported", undefined, "(unsupported)"],
      ["video", { id: "v", caption: "it hangs here" }, "it hangs here"],
    ]) {
      const payload = platform.message(approver, "", { type, text: undefined, [type]: value });
      expect(await platform.post(payload, platform.headersFor(JSON.stringify(payload), "wrong"))).toBe(401);
      expect(await hear(payload)).toMatchObject({ content: expected, meta: { user_id: approver } });
    }
    const card = { type: "contacts", contacts: [] };
    await platform.post(platform.message(platform.people.stranger, "", card));
    await platform.post(platform.message(approver, "", card, "999"));
    await platform.post(platform.message(approver, "", { type: "request_welcome" }));
    expect((await hear(platform.message(approver, "the end"))).content).toBe("the end");
  });

  test("WhatsApp: a file over its type's limit is refused before anything is sent, and a rate limit passes", async () => {
    const { platform, world, approver, reply } = await start(FakeWhatsApp);
    const send = (name, mib) => {
      writeFileSync(join(world.project("app"), name), Buffer.alloc(mib * 2 ** 20 + 1));
      return reply(`chat:${approver}`, "here", { files: [name] });
    };
    expect([await send("a.PNG", 5), await send("a.mp4", 16), platform.sent]).toEqual([
      expect.stringContaining("5 MiB"),
      expect.stringContaining("16 MiB"),
      [],
    ]);
    platform.failure = { successes: 0, answer: [400, { error: { code: 131056, message: "Pair rate limit hit" } }] };
    await send("a.pdf", 5);
    await expect.poll(() => platform.sent.map(({ text }) => text)).toEqual(["here", "a.pdf"]);
  });

  test("WhatsApp: the 24-hour limit is reported, however it shows", async () => {
    const { platform, world, approver, hear, reply } = await start(FakeWhatsApp);
    const chat = `chat:${approver}`;
    const closed = /^failed: .*only within 24 hours.*must write first/;
    platform.failure = { successes: 0, answer: [400, { error: { code: 131047, message: "Re-engagement message" } }] };
    expect(await reply(chat, "refused at once")).toMatch(closed);

    const errors = [{ code: 131047, title: "Re-engagement message" }];
    await platform.post(platform.change({ statuses: [{ id: "w", status: "failed", recipient_id: approver, errors }] }));
    expect((await world.status()).sources[0].fault).toMatch(/did not deliver a message to 15550000001.*24 hours/);

    const yesterday = { timestamp: String(Math.floor(Date.now() / 1000) - 25 * 3600) };
    await hear(platform.message(approver, "long ago", yesterday));
    expect(await reply(chat, "not even tried")).toMatch(closed);
    await platform.post(platform.press(approver, "an old button", "Allow"));
    await hear(platform.message(approver, "delivered late", yesterday));
    expect(await reply(chat, "in time")).toMatch(/^sent/);
    expect(platform.sent.map(({ text }) => text)).toEqual([expect.stringContaining("button"), "in time"]);
  });

  test.each([
    {
      name: "Teams",
      Fake: FakeTeams,
      inThread: (fake, person) =>
        fake.message(person, "<at>Claude</at> ask <at>Bob</at> about *this*", {
          conversation: { id: "19:room@thread.tacv2;messageid=5", conversationType: "channel" },
          entities: [{ type: "mention", mentioned: fake.bot, text: "<at>Claude</at>" }],
        }),
      thread: { chat: "19:room@thread.tacv2;messageid=5" },
      file: (fake) => ({ attachments: [{ contentType: "text/plain", contentUrl: `${fake.url}/v3/attachments/1` }] }),
      everyone: "\\<users/all>",
      forward: (fake, person, text) => {
        const content = `<blockquote itemtype="http://schema.skype.com/Forward"><p>${text}</p></blockquote>`;
        return fake.message(person, text, { attachments: [{ contentType: "text/html", content }] });
      },
      quote: (fake, person, messageId) =>
        fake.message(person, `<quoted messageId="${messageId}"/> why?`, {
          entities: [{ type: "quotedReply", quotedReply: { messageId } }],
        }),
    },
    {
      name: "Google Chat",
      Fake: FakeGoogleChat,
      inThread: (fake, person) =>
        fake.message(
          person,
          "@Claude ask @Bob about *this*",
          { argumentText: " ask @Bob about *this*", thread: { name: "spaces/room/threads/5" } },
          { name: "spaces/room", spaceType: "SPACE" },
        ),
      thread: { chat: "spaces/room", thread: "spaces/room/threads/5" },
      file: () => ({ attachment: [{ contentType: "text/plain", attachmentDataRef: { resourceName: "file1" } }] }),
      everyone: "<\u200busers/all>",
      forward: (fake, person, text) =>
        fake.message(person, "", { quotedMessageMetadata: { quoteType: "FORWARD", quotedMessageSnapshot: { text } } }),
      quote: (fake, person, name) => fake.message(person, "why?", { quotedMessageMetadata: { name } }),
    },
  ])(
    "$name: tokens, a group's thread, edits, forwards, quotes, and a file after SIGKILL",
    async ({ Fake, ...expected }) => {
      const { platform, world, claude, approver, hear, reply } = await start(Fake);
      for (const headers of [{}, platform.headersFor("", "another-app")])
        expect(await platform.post(platform.message(approver, "not for us"), headers)).toBe(401);

      await platform.post(expected.inThread(platform, approver));
      const findGroup = async () => /in the group (\S+),/.exec(await world.cli("audit"))?.[1];
      await expect.poll(findGroup).toBeDefined();
      await world.cli("access", "group", "add", "chat", await findGroup(), "--allow", approver);
      const { content, meta } = await hear(expected.inThread(platform, approver));
      expect(content).toBe("ask @Bob about *this*");
      const [, id] = /id: (.+?)\)/.exec(await reply(meta.chat_id, "Hello <users/all>"));
      expect(platform.sent).toMatchObject([{ ...expected.thread, text: `Hello ${expected.everyone}` }]);
      await claude.callTool("edit_message", { chat_id: meta.chat_id, message_id: id, text: "Edited" });
      expect(platform.sent).toMatchObject([{ id, text: "Edited" }]);

      const forward = await hear(expected.forward(platform, approver, "/status"));
      expect(forward).toMatchObject({ content: "/status", meta: { forwarded: "true" } });
      const quoting = await hear(expected.quote(platform, approver, forward.meta.message_id));
      expect(quoting).toMatchObject({ content: "why?", meta: { reply_to_text: "/status" } });

      const file_id = (await hear(platform.message(approver, "a file", expected.file(platform)))).meta
        .attachment_file_id;
      await world.end(claude);
      await world.killHub();
      await world.cli("restart");
      await expect.poll(async () => (await world.status()).sources[0].detail).toContain("/hooks/chat");
      const { text } = await (await world.session()).callTool("download_attachment", { file_id });
      expect(readFileSync(text, "utf8")).toBe("the file's bytes");
    },
  );

  test("source add sets up Teams and Google Chat", async () => {
    const world = await createWorld();
    new FakeWhatsApp().prepareHome(world.home.root);
    const key = { client_email: "bot@example.com", private_key: new FakeGoogleChat().secrets.GCHAT_KEY };
    writeFileSync(join(world.root, "key.json"), `\ufeff${JSON.stringify(key)}`);
    const add = (args) =>
      world.run(`source add chat-sdk ${args}`.split(" "), { env: { TEAMS_APP_PASSWORD: "a-secret" } });
    const gchat = "gchat --setting endpointUrl=https://example.com/hooks/gchat workspaceAddOnServiceAccountEmail=a@b.c";

    expect((await add("teams --setting appId=app appTenantId=tenant")).stdout).toContain("messaging endpoint");
    expect((await add(`${gchat} --key-file nowhere.json`)).stderr).toContain("nowhere.json holds no key");
    expect((await add(`${gchat} --key-file key.json`)).stdout).toContain("Workspace add-on");
    await expect
      .poll(async () => (await world.status()).sources.map(({ fault, detail }) => fault ?? detail))
      .toEqual(["teams, at /hooks/teams", "gchat, at /hooks/gchat"]);
    expect(readFileSync(world.home.config, "utf8")).not.toMatch(/PRIVATE KEY|a-secret/);
  });
});
