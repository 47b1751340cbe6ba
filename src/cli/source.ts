import { Refusal } from "../base/errors.ts";
import { oneOf } from "../base/fields.ts";
import { readText, writeText } from "../base/files.ts";
import { withValue } from "../base/jsonc.ts";
import { validate } from "../base/validate.ts";
import { createHome, findHome, type Home } from "../config/home.ts";
import { loadConfig, parseConfig } from "../config/load.ts";
import { addSecrets, readSecrets } from "../config/secrets.ts";
import { findSourceName } from "../config/sources.ts";
import { CATALOG, type SourceTypeName } from "../sources/catalog.ts";
import { apiRoot } from "../sources/options.ts";
import { withHub, withRunningHub } from "./client.ts";
import { isInteractive, print, report } from "./output.ts";
import type { Setup, SetupOptions } from "./setup/setup.ts";
import { setUpWebhook } from "./setup/webhook.ts";

const SETUPS: Partial<Record<SourceTypeName, () => Promise<{ setUp: Setup }>>> = {
  telegram: () => import("./setup/telegram.ts"),
  discord: () => import("./setup/discord.ts"),
  slack: () => import("./setup/slack.ts"),
  nats: () => import("./setup/nats.ts"),
  imessage: () => import("./setup/imessage.ts"),
};

export async function add(givenType: string, givenName: string | undefined, options: SetupOptions): Promise<void> {
  const home = findHome();
  const type = readType(givenType, home);
  const name = givenName ?? type;
  if (options.poll && type !== "github") throw new Refusal("invalid", "--poll is for github only.");
  checkNameIsFree(home, name);
  const setUp = (await SETUPS[type]?.())?.setUp ?? setUpWebhook;
  const plan = await setUp({
    type,
    name,
    home,
    options: { ...options, apiRoot: validate(apiRoot.optional(), options.apiRoot, "--api-root") },
  });
  saveSource(home, name, plan.entry, plan.secrets);

  await withHub(async (hub) => {
    await hub.call("reload", {});
    const { url = "http://localhost:8788" } = (await hub.call("status", {})).http;
    report(options, { name, type, ...plan.facts }, () => [
      `Added the source "${name}" to ${home.config}.`,
      ...plan.advice(url),
    ]);
    if (!options.json && isInteractive()) await plan.guide?.(hub);
  });
}

function readType(given: string, home: Home): SourceTypeName {
  const otherwise = new Map([
    ["web", "The web chat needs no set-up. Run: switchboard console"],
    ["module", `Add a module to ${home.config} by hand: see docs/writing-a-channel.md.`],
  ]);
  const advice = otherwise.get(given.toLowerCase());
  if (advice) throw new Refusal("invalid", advice);
  const types = Object.keys(CATALOG).filter((type) => !otherwise.has(type)) as [SourceTypeName];
  return validate(oneOf(...types), given, `"${given}" is not a type of source`);
}

export async function remove(given: string): Promise<void> {
  const home = findHome();
  const text = readConfigText(home);
  const name = findSourceName(parseConfig(text, home.config).sources, given);
  if (!name) throw new Refusal("not-found", `There is no source named ${given}. See them with: switchboard status`);
  const rest = withValue(text, ["sources", name], undefined);
  // A route may still forward to it.
  parseConfig(rest, home.config);
  writeText(home.config, rest);
  await withRunningHub((hub) => hub.call("reload", {}));
  print(`Removed the source "${name}". Its events are kept, and any secret stays in ${home.secrets}.`);
}

export function checkNameIsFree(home: Home, name: string): void {
  if (findSourceName(parseConfig(readConfigText(home), home.config).sources, name)) {
    throw new Refusal(
      "conflict",
      `There is already a source named ${name}. Give another name, or first run: switchboard source remove ${name}`,
    );
  }
}

/** Changes nothing unless the result is a valid config. */
export function saveSource(home: Home, name: string, entry: object, secrets: Record<string, string> = {}): void {
  const text = withValue(readConfigText(home), ["sources", name], entry);
  parseConfig(text, home.config);
  checkSecrets(home, secrets);
  createHome(home);
  addSecrets(home, secrets);
  writeText(home.config, text);
}

function readConfigText(home: Home): string {
  return readText(home.config) || "{}\n";
}

function checkSecrets(home: Home, secrets: Record<string, string>): void {
  const known = { ...readSecrets(home), ...process.env };
  const bots = Object.entries(loadConfig(home).config.sources).filter(([, { type }]) => CATALOG[type].tools);
  for (const [variable, value] of Object.entries(secrets)) {
    if (process.env[variable] && process.env[variable].trim() !== value) {
      throw new Refusal(
        "conflict",
        `${variable} is set to something else in your environment, which would win. Unset it first.`,
      );
    }
    const [rival] =
      bots.find(([, entry]) =>
        CATALOG[entry.type]
          .secrets(entry)
          .flat()
          .some((each) => known[each] === value),
      ) ?? [];
    if (rival)
      throw new Refusal("conflict", `The source "${rival}" already uses that token. Give another bot's with --token.`);
  }
}
