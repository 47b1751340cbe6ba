import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import type { Simulator } from "./simulator.ts";
import { eventually, TestHub } from "./test-hub.ts";

/** Plays a chat platform's part. Everything here is about direct messages. */
export interface PlatformDriver {
  /** The source's entry in the config, pointing at your fake. */
  entry: Record<string, unknown>;
  /** For `.env`. */
  secrets?: Record<string, string>;
  /** Three people's ids. A platform for one person gives only the first. */
  people: { approver: string; member?: string; stranger?: string };
  /** Called once, before the hub first starts, to put files or packages in its home. */
  prepareHome?(home: string): void | Promise<void>;
  /** Called after each start of the hub. Its `url` changes each time. */
  hubStarted?(hub: { home: string; source: string; url: string }): void | Promise<void>;
  /** The person writes to the bot. */
  say(person: string, text: string): void | Promise<void>;
  /** What the bot has sent them, oldest first, as they see it now. */
  sentTo(person: string): SentMessage[] | Promise<SentMessage[]>;
  /** After `successes` more sends, the platform fails one in a way that calls for a retry. */
  failSend?(successes: number): void;
  /** False if `say` cannot work while the hub is down. */
  keepsMessages?: boolean;
  /** False if the platform cannot take the buttons off a message. */
  removesButtons?: boolean;
  close(): void | Promise<void>;
}

/** A message that the bot has sent, as a person sees it. */
export interface SentMessage {
  /** With no markup. */
  text: string;
  /** By label, what presses each button as that person. */
  buttons?: Record<string, (person: string) => void | Promise<void>>;
}

/** One test, which throws if the source fails it. */
export interface ContractCase {
  name: string;
  run(): Promise<void>;
}

interface Scene {
  hub: TestHub;
  driver: PlatformDriver;
  claude: Simulator;
  approver: string;
  /** Kills the hub, runs `meanwhile`, and starts it again. */
  crash(meanwhile?: () => Promise<void>): Promise<void>;
  sees(person: string, text: string): Promise<SentMessage>;
}

const SOURCE = "chat";
const KILLS = 3;
/** Said last. Messages keep their order, so once this one has arrived, an echo or a repeat would have too. */
const LAST = "that is all";
const numbered = (n: number): string[] => Array.from({ length: n }, (_, i) => `message ${i}`);
const heard = (claude: Simulator): string[] =>
  claude.events.filter(({ meta }) => meta.event_id).map(({ content }) => content);

/** @internal They also pass on a hub that earlier cases have used, once its events are settled. */
export const CASES: Record<string, (scene: Scene) => Promise<void>> = {
  async "a message arrives as written, and the reply settles it"({ driver, claude, approver, hub, sees }) {
    const done = async (): Promise<number> => (await hub.call("status", {})).events.done;
    const doneBefore = await done();
    const text = "a<b && c>d, snake_case_name, 1.5, 日本語 😀";
    await driver.say(approver, text);
    const { content, meta } = await claude.nextEvent();
    assert.equal(content, text);
    assert.deepEqual([meta.via, meta.user_id, meta.next], [SOURCE, approver, "reply"]);
    assert.ok(meta.message_id && meta.user && meta.ts);
    assert.match((await claude.callTool("reply", { chat_id: meta.chat_id, text: `re: ${text}` })).text, /^sent/);
    await sees(approver, `re: ${text}`);
    await driver.say(approver, LAST);
    await eventually("the last message", () => heard(claude).includes(LAST));
    assert.deepEqual(heard(claude), [text, LAST], "the reply must not come back as a message");
    await eventually("the reply to settle the event", async () => (await done()) === doneBefore + 1);
  },

  async "50 messages arrive in order, once each"({ driver, claude, approver }) {
    for (const text of numbered(50)) await driver.say(approver, text);
    await eventually("50 events", () => heard(claude).length >= 50);
    assert.deepEqual(heard(claude), numbered(50));
  },

  async "SIGKILL of the hub loses no message and stores none twice"({ driver, claude, approver, hub, crash }) {
    await driver.say(approver, "first");
    const { meta } = await claude.nextEvent();
    await claude.close();
    const texts = numbered(KILLS * (driver.keepsMessages === false ? 4 : 8));
    const waiting = [...texts];
    const sayFour = async (): Promise<void> => {
      for (const text of waiting.splice(0, 4)) await driver.say(approver, text);
    };
    for (let round = 0; waiting.length > 0; round++) {
      await sayFour();
      // Each round kills the hub at a different point in its work.
      await delay(round * 5);
      await crash(driver.keepsMessages === false ? undefined : sayFour);
    }
    const stored = async (): Promise<string[]> => {
      const events = (await hub.call("listEvents", { limit: 100 })).reverse();
      return events.slice(events.findIndex(({ id }) => id === meta.event_id)).map(({ summary }) => summary);
    };
    await eventually("every message", async () => (await stored()).length > texts.length);
    await driver.say(approver, LAST);
    await eventually("the last message", async () => (await stored()).includes(LAST));
    assert.deepEqual(await stored(), ["first", ...texts, LAST]);
  },

  async "a long reply arrives whole and in order, through a failed send"({ driver, claude, approver, sees }) {
    await driver.say(approver, "the file, please");
    const { meta } = await claude.nextEvent();
    const lines = Array.from({ length: 600 }, (_, i) => `const line${i} = a < b && "${i}";`);
    driver.failSend?.(1);
    const reply = { chat_id: meta.chat_id, text: ["```js", ...lines, "```"].join("\n") };
    assert.equal((await claude.callTool("reply", reply)).isError, false);
    await sees(approver, "line599 ");
    const got = (await driver.sentTo(approver))
      .flatMap(({ text }) => text.split("\n"))
      .filter((line) => line.startsWith("const"));
    assert.deepEqual(got, lines);
  },

  async "an approver sees a prompt, and a typed verdict settles it once"({ driver, claude, approver, sees }) {
    const command = "rm -rf *_old_* <x> && echo `id`";
    const { requestId, verdict } = claude.requestPermission({ preview: JSON.stringify({ command }) });
    assert.ok((await sees(approver, requestId)).text.includes(command));
    await driver.say(approver, `Yes ${requestId}`);
    assert.equal(await verdict, "allow");
    await sees(approver, "Allow sent");
    await driver.say(approver, `no ${requestId}`);
    await sees(approver, "is closed");
    assert.deepEqual([claude.verdicts.length, heard(claude)], [1, []]);
    if (driver.removesButtons === false) return;
    assert.ok((await driver.sentTo(approver)).every(({ buttons = {} }) => Object.keys(buttons).length === 0));
  },

  async "only approvers see prompts or answer them, by text or by button"({ driver, claude, approver, sees }) {
    const { member } = driver.people;
    const { requestId } = claude.requestPermission({ preview: "the-secret-plan" });
    const { buttons } = await sees(approver, requestId);
    if (member) {
      await buttons?.Allow?.(member);
      await driver.say(member, `yes ${requestId}`);
      await sees(member, "Only an approver");
      assert.ok((await driver.sentTo(member)).every(({ text }) => !text.includes("the-secret-plan")));
    }
    await (buttons?.Deny ? buttons.Deny(approver) : driver.say(approver, `n ${requestId}`));
    await sees(approver, "Deny sent");
    await eventually("the verdict", () => claude.verdicts.length > 0);
    assert.deepEqual([claude.verdicts, heard(claude)], [[{ requestId, behavior: "deny" }], []]);
  },

  async "a stranger reaches nothing, and cannot be written to"({ driver, claude, approver }) {
    const { stranger } = driver.people;
    if (stranger) await driver.say(stranger, "let me in");
    await driver.say(approver, "hello");
    await claude.nextEvent();
    await driver.say(approver, LAST);
    await eventually("the last message", () => heard(claude).includes(LAST));
    assert.deepEqual(heard(claude), ["hello", LAST]);
    assert.ok((await claude.callTool("reply", { chat_id: `${SOURCE}:${stranger ?? "nobody"}`, text: "hi" })).isError);
  },

  async "with no session, the sender is told once, and the hub answers commands"(scene) {
    const { driver, claude, approver, hub, sees } = scene;
    await claude.close();
    await eventually("the session's end", async () => (await hub.call("status", {})).sessions.length === 0);
    for (const text of ["one", "two", "/status"]) await driver.say(approver, text);
    const status = await sees(approver, "2 messages queued");
    // The answer to /status gives the reason too.
    const others = (await driver.sentTo(approver)).filter(({ text }) => text !== status.text);
    assert.equal(others.filter(({ text }) => text.includes("This is kept")).length, 1);
    const next = await hub.session();
    await eventually("both messages", () => heard(next).join() === "one,two");
  },
};

/**
 * What every chat source must do, as cases for any test runner:
 * `for (const { name, run } of sourceContract(startFake)) test(name, run)`. Allow each a minute.
 */
export function sourceContract(start: () => PlatformDriver | Promise<PlatformDriver>): ContractCase[] {
  return Object.entries(CASES).map(([name, check]) => ({
    name,
    async run() {
      const driver = await start();
      const hub = new TestHub(configFor(driver), driver.secrets);
      try {
        await check(await setScene(hub, driver));
      } finally {
        await hub.close();
        await driver.close();
      }
    },
  }));
}

/** @internal */
export function configFor({ entry }: PlatformDriver): object {
  return { sources: { [SOURCE]: entry }, delivery: { window: 0 } };
}

/** @internal Starts the hub, admits the people, and opens a session. */
export async function setScene(hub: TestHub, driver: PlatformDriver): Promise<Scene> {
  await driver.prepareHome?.(hub.home.root);
  const { approver, member } = driver.people;
  const started = async (): Promise<void> => {
    // The first try can still reach the hub that is dying.
    const askForUrl = async (): Promise<string | undefined> => (await hub.call("status", {})).http.url;
    const url = await eventually("the hub to start", () => askForUrl().catch(() => undefined));
    await driver.hubStarted?.({ home: hub.home.root, source: SOURCE, url });
  };
  await hub.call("allow", { source: SOURCE, id: approver, role: "approver" });
  if (member) await hub.call("allow", { source: SOURCE, id: member, role: "member" });
  await eventually("the source to call connected()", async () => {
    const [source] = (await hub.call("status", {})).sources;
    if (source?.fault) throw new Error(source.fault);
    return source?.detail;
  });
  await started();
  return {
    hub,
    driver,
    approver,
    claude: await hub.session(),
    async crash(meanwhile) {
      await hub.kill();
      await meanwhile?.();
      await started();
    },
    sees: (person, wanted) =>
      eventually(`${person} to be sent "${wanted}"`, async () =>
        (await driver.sentTo(person)).find(({ text }) => text.includes(wanted)),
      ),
  };
}
