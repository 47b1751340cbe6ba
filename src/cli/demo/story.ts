import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Refusal } from "../../base/errors.ts";
import { writeText } from "../../base/files.ts";
import { SECOND } from "../../base/units.ts";
import type { Home } from "../../config/home.ts";
import { CLI_PATH } from "../../link/connect.ts";
import { withHub } from "../client.ts";
import { print } from "../output.ts";
import type { Sender } from "./sender.ts";

const PROJECT = "shop";
const SECRET = randomUUID();
/** Time to read a step, for someone who watches. */
const READING_MS = 2 * SECOND;

const ALERT = {
  status: "firing",
  groupKey: "demo",
  groupLabels: { alertname: "DiskFull" },
  commonLabels: { alertname: "DiskFull" },
  alerts: [
    {
      status: "firing",
      labels: { alertname: "DiskFull", instance: "shop-1" },
      annotations: { summary: "The disk is 97% full" },
    },
  ],
};

/** Gives the demo's home a source of alerts, and a project in which the hub starts the scripted stand-in for them. */
export function prepareStory(home: Home): void {
  const path = join(home.root, PROJECT);
  mkdirSync(path);
  const config = {
    http: { port: 0 },
    // The stand-in runs nothing and has no sandbox, so the demo is the same on every machine.
    projects: { [PROJECT]: { path, confine: false } },
    hosting: { command: [process.execPath, join(dirname(CLI_PATH), "stand-in-worker.js")] },
    sources: { alerts: { type: "alertmanager", secretEnv: "DEMO_ALERTS_SECRET" } },
    routes: [{ source: "alerts", to: PROJECT }],
  };
  writeText(home.config, JSON.stringify(config));
  writeText(home.secrets, `DEMO_ALERTS_SECRET=${SECRET}\n`);
}

/** Follows one alert to its report. All that is shown under a step comes from the hub. */
export async function tellStory(home: Home, sender: Sender, signal: AbortSignal): Promise<void> {
  const show = async (step: string, text: string): Promise<void> => {
    print(step, ...text.split("\n").map((line) => `     ${line}`.trimEnd()), "");
    if (process.stdout.isTTY) await delay(READING_MS, undefined, { signal });
  };
  const nextMessage = async (): Promise<{ text: string; request_id?: string }> => {
    const { value } = await sender.messages.next();
    if (!value) throw new Refusal("unavailable", "The demo's hub stopped in the middle of the story. Run it again.");
    return value;
  };

  const headers = { authorization: `Bearer ${SECRET}`, "content-type": "application/json" };
  await fetch(`${sender.url}/hooks/alerts`, { method: "POST", headers, body: JSON.stringify(ALERT), signal });
  const prompt = await nextMessage();
  if (!prompt.request_id) throw new Refusal("unavailable", `The demo's session did not start. ${prompt.text}`);
  const { alert, pid } = await withHub(async (hub) => {
    const [event] = await hub.call("listEvents", { source: "alerts", limit: 1 });
    const { projects } = await hub.call("status", {});
    return { alert: await hub.call("showEvent", { id: event?.id ?? "" }), pid: projects[0]?.conversations[0]?.pid };
  }, home);

  await show("1. An alert arrives by webhook, and the hub stores it.", alert.content);
  await show(
    `2. No session is open in the project "${PROJECT}", so the hub starts one.`,
    `Process ${pid} is a scripted stand-in for Claude Code. It is not Claude, and it runs nothing.`,
  );
  await show("3. The session asks to run a command. You would get this in your chat.", prompt.text);
  const verdict = `yes ${prompt.request_id}`;
  await sender.post(verdict);
  await show(`4. The demo approves for you, by answering "${verdict}".`, (await nextMessage()).text);
  await show("5. The session finishes, and you get a report.", (await nextMessage()).text);
}
