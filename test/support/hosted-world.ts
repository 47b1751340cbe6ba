import { expect, onTestFinished } from "vitest";
import { editJsonc } from "../../src/base/jsonc.ts";
import { FakeTelegram, TOKEN } from "./fake-telegram.ts";

export const bash = (command) => ({ tool: "Bash", input: { command } });
export const ourTool = (name, input) => ({ tool: `mcp__switchboard__${name}`, input });

/**
 * A hub with the project "app", a fake Telegram whose person 1 approves and 2 may talk, and the HTTP member "dev".
 * `createWorld` is `createClaudeWorld` for the real client, or `createStandInWorld`.
 * With `serve`, the hub runs in the test's process, whose environment its sessions inherit.
 * Never use it with the real client.
 */
export async function startHostedWorld(createWorld, { serve, env, project = {}, sources, secrets, ...config } = {}) {
  const telegram = await FakeTelegram.start();
  onTestFinished(() => telegram.close());
  const tg = { type: "telegram", apiRoot: telegram.apiRoot };
  const made = await createWorld({ ...config, sources: { tg, ...sources } }, { TELEGRAM_BOT_TOKEN: TOKEN, ...secrets });
  const { world } = made;
  Object.assign(world.env, env);
  const folder = world.project("app");
  editJsonc(world.home.config, ["projects", "app"], { path: folder, confine: false, ...project });
  await (serve ? world.serve() : world.startHub());
  await world.sender("dev");
  await world.call("allow", { source: "tg", id: "1", role: "approver" });
  await world.call("allow", { source: "tg", id: "2", role: "member" });

  const shown = (chat) =>
    telegram
      .sentTo(chat)
      .map((message) => message.shown)
      .join("\n---\n");
  const sees = (chat, text) => expect.poll(() => shown(chat), { timeout: 30_000 }).toContain(text);
  return {
    ...made,
    telegram,
    folder,
    shown,
    sees,
    /** Posts over HTTP, and resolves with the answer. */
    ask: async (text) => (await world.post(text, { path: "/?wait=40" })).reply,
    /** Resolves with the id of the approver's latest prompt, once one shows `text`. */
    async promptId(text) {
      await sees(1, text);
      return [...shown(1).matchAll(/\(id ([a-z]{5})\)/g)].at(-1)[1];
    },
    childPids: async () =>
      (await world.status()).projects.flatMap(({ conversations }) => conversations.flatMap(({ pid }) => pid || [])),
  };
}
