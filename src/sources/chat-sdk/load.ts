import { codeOf, invalid, isContainer, messageOf } from "../../base/index.ts";
import { importFromHome } from "../import-from-home.ts";
import { type Adapter, sentenceOf } from "./adapter.ts";
import type { ChatSdkOptions } from "./manifest.ts";
import { platformOf } from "./platforms.ts";

type Settings = Record<string, unknown>;

/** Makes the adapter from its settings, and connects to nothing. */
export type AdapterFactory = (secret: (variable: string) => string, logger: object) => Adapter;

export function installCommand(name: string, home: string): string {
  return `npm install --prefix "${home}" --ignore-scripts ${name}`;
}

export async function loadFactory(entry: ChatSdkOptions, home: string): Promise<AdapterFactory> {
  const exported = await importAdapter(entry.package, home);
  const name = chooseExport(entry, exported);
  return (secret, logger) => {
    const settings = Object.entries(entry.secretsEnv ?? {}).reduce(
      (all, [key, variable]) => withSetting(all, key, secret(variable)),
      entry.options ?? {},
    );
    try {
      const adapter = (exported[name] as (settings: Settings) => Adapter | undefined)({ ...settings, logger });
      if (typeof adapter?.initialize !== "function" || typeof adapter.postMessage !== "function")
        throw new Error(`${name} does not make a Chat SDK adapter. Name the export that does in "factory".`);
      const missing = platformOf(adapter).required?.filter((key) => !settings[key]) ?? [];
      if (missing.length > 0) throw new Error(`It needs ${missing.join(" and ")}.`);
      return adapter;
    } catch (error) {
      const advice = 'Its settings go in "options", and the variables for its secrets in "secretsEnv".';
      throw invalid(`${entry.package} could not be set up: ${sentenceOf(error)} ${advice}`);
    }
  };
}

async function importAdapter(name: string, home: string): Promise<Record<string, unknown>> {
  try {
    return await importFromHome(name, home);
  } catch (error) {
    const failure = messageOf(error).split("\n")[0];
    const isMissing = codeOf(error) === "ERR_MODULE_NOT_FOUND" && failure?.includes(`package '${name}'`);
    if (isMissing) throw invalid(`${name} is not installed. Run: ${installCommand(name, home)} && switchboard restart`);
    throw invalid(`${name} could not be loaded: ${failure}. Repair or reinstall it, then run: switchboard restart`);
  }
}

function chooseExport({ package: name, factory }: ChatSdkOptions, exported: Record<string, unknown>): string {
  const functions = Object.keys(exported).filter((key) => typeof exported[key] === "function");
  const usual = functions.filter((key) => /^create\w*Adapter$/.test(key));
  const [chosen, rival] = factory ? functions.filter((key) => key === factory) : usual;
  if (chosen && !rival) return chosen;
  const choices = (usual.length > 0 ? usual : functions).join(", ");
  if (!choices) throw invalid(`${name} is not a Chat SDK adapter. Correct "package".`);
  const failure = factory ? `has no function named ${factory}` : "does not have exactly one create…Adapter function";
  throw invalid(`${name} ${failure}. Set "factory" to one of: ${choices}`);
}

/** A key such as `credentials.private_key` names a nested setting. */
export function withSetting(settings: Settings, key: string, value: unknown): Settings {
  const [first = "", ...rest] = key.split(".");
  const inner = isContainer(settings[first]) ? settings[first] : {};
  return { ...settings, [first]: rest.length > 0 ? withSetting(inner, rest.join("."), value) : value };
}
