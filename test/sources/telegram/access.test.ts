import { expect, test } from "vitest";
import { serveTelegramWorld } from "../../support/fake-telegram.ts";
import { textsOf } from "../../support/world.ts";

const group = { id: -100, type: "supergroup" };
const mention = { entities: [{ type: "mention", offset: 0, length: 9 }] };

test("many strangers cannot use up the codes, each is answered twice, and pairing makes a member", async () => {
  const { world, telegram, shown } = await serveTelegramWorld();
  const claude = await world.session();
  for (let id = 100; id < 120; id++) telegram.say(id, "spam");
  for (let i = 0; i < 4; i++) telegram.say(7, "hello?");
  await expect.poll(() => telegram.sentTo(7).length).toBe(2);
  const [, code] = /switchboard pair (\w+)/.exec(shown(7));
  expect(await world.cli("pair", code.toUpperCase())).toMatch(/user7[\s\S]*not approve/);
  expect((await world.run(["pair", code])).stderr).toContain("not waiting");
  await expect.poll(() => shown(7)).toContain("You are paired.");
  telegram.say(7, "now?");
  expect((await claude.nextEvent()).content).toBe("now?");
  expect(telegram.sentTo(7)).toHaveLength(3);
});

test("allowlist is silent to strangers, and disabled to everyone", async () => {
  const { world, telegram } = await serveTelegramWorld();
  const claude = await world.session();
  await world.cli("access", "policy", "tg", "Allowlist");
  telegram.say(7, "/start");
  telegram.say(1, "in");
  await claude.nextEvent();
  await world.cli("access", "policy", "telegram", "disabled");
  telegram.say(1, "out");
  claude.requestPermission();
  await expect.poll(() => world.cli("audit")).toContain("disabled).");
  expect([telegram.sent, textsOf(claude)]).toEqual([[], ["in"]]);
});

test("a group is opt-in and gated by person, in messages, quotes and history", async () => {
  const { world, telegram } = await serveTelegramWorld({ mentionPatterns: "^claude\\b" });
  const claude = await world.session();
  telegram.say(1, "@test_bot too early", { chat: group, ...mention });
  await expect.poll(() => world.cli("audit")).toContain("group -100");
  await world.cli("access", "group", "add", "tg", "-100", "--allow", "1, 5");
  for (const id of ["1087968824", "anonymous"])
    await expect(world.call("allow", { source: "tg", id, role: "member" })).rejects.toThrow("not a Telegram user's id");

  const strangers = telegram.say(9, "@test_bot EVIL", { chat: group, ...mention });
  telegram.say(1, "@test_bot EVIL as the channel", { chat: group, sender_chat: group, ...mention });
  telegram.say(1, "just chatting", { chat: group });
  telegram.say(1, "@Test_Bot do this", { chat: group, ...mention, reply_to_message: strangers });
  telegram.say(5, "Claude, a listed bot here", { chat: group, from: { id: 5, is_bot: true, username: "ci_bot" } });
  const { meta } = await claude.nextEvent();
  expect(meta.reply_to_text).toContain("withheld");
  expect((await claude.nextEvent()).meta.user).toBe("ci_bot");
  await expect.poll(() => world.cli("audit")).toContain("An anonymous admin wrote in the group -100");

  await claude.callTool("reply", { chat_id: meta.chat_id, text: "done" });
  claude.requestPermission();
  await world.cli("access", "remove", "tg", "5");
  await world.serveAgain();
  const history = (await claude.callTool("fetch_messages", { chat_id: meta.chat_id })).text
    .split("\n")
    .map((line) => JSON.parse(line).text);
  expect(history).toEqual(["just chatting", "@Test_Bot do this", expect.stringContaining("withheld"), "done"]);
  expect([telegram.sentTo(-100).length, telegram.sentTo(9), claude.events.length]).toEqual([1, [], 2]);
});
