import { attempt, invalid, messageOf, type Refusal, readText, validate } from "../base/index.ts";
import { isBlank, parseJsonc } from "../base/jsonc.ts";
import type { Home } from "./home.ts";
import { type Config, configSchema } from "./schema.ts";

export interface LoadedConfig {
  config: Config;
  /** The text that `config` came from: "" if there has never been a file, and undefined if it was never good. */
  text?: string;
  fault?: string;
}

/** For a command to edit. An emptied file is refused, since the edit would replace the last good config. */
export function readForEditing(home: Home): { text: string; config: Config } {
  let text = readText(home.config);
  if (!text || isBlank(text)) {
    if (loadLastGood(home)) throw emptied(home, text);
    text = text?.trim() ? `${text.trimEnd()}\n{}\n` : "{}\n";
  }
  return { text, config: parseConfig(text, home.config) };
}

export const parseConfig = (text: string, path: string): Config => validate(configSchema, parseJsonc(text, path), path);

/**
 * Never throws. A broken, emptied or vanished file gives the last good config and a fault.
 * `inUse` comes before the copy on disk, which a full disk leaves out of date.
 */
export function loadConfig(home: Home, inUse?: LoadedConfig): LoadedConfig {
  try {
    const text = readText(home.config);
    if (text && !isBlank(text)) return { config: parseConfig(text, home.config), text };
    if (text !== undefined || inUse?.text || loadLastGood(home)) throw emptied(home, text);
    return { config: configSchema.parse({}), text: "" };
  } catch (error) {
    const cause = messageOf(error).replace(/\.?$/, ".");
    const lastGood = inUse?.text === undefined ? loadLastGood(home) : inUse;
    if (lastGood) return { ...lastGood, fault: `${cause} The last good config stays in use until this is fixed.` };
    // The defaults could open what the file meant to close.
    const config = configSchema.parse({ permissions: { relay: false } });
    return { config, fault: `${cause} The HTTP port, sources and permission relay stay off until this is fixed.` };
  }
}

function emptied(home: Home, text: string | undefined): Refusal {
  const state = text === undefined ? "is missing" : text.trim() ? "holds only comments" : "is empty";
  const fix = loadLastGood(home) ? `Copy ${home.lastGoodConfig} to it` : "Save your settings in it";
  return invalid(`${home.config} ${state}. ${fix}, or write {} there for the defaults.`);
}

function loadLastGood(home: Home): LoadedConfig | undefined {
  return attempt(() => {
    const text = readText(home.lastGoodConfig);
    return text && !isBlank(text) ? { config: parseConfig(text, home.lastGoodConfig), text } : undefined;
  });
}
