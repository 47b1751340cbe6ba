import { existsSync, unwatchFile, watchFile } from "node:fs";
import * as z from "zod";
import { DAY, maskCredentials, maskKnown, messageOf, Refusal, readText, writeText } from "../../base/index.ts";
import type { Home } from "../../config/home.ts";
import { type LoadedConfig, loadConfig } from "../../config/load.ts";
import { unknownRouteSources } from "../../config/routes.ts";
import { type Config, configSchema } from "../../config/schema.ts";
import { readSecrets } from "../../config/secrets.ts";

const WATCH_MS = 500;

/** The config and the secrets as they are now. */
export class Settings {
  config: Config = configSchema.parse({});
  /** False while the config is broken and has never been good. Nothing may listen or connect then. */
  usable = false;
  onChange: () => void | Promise<void> = () => {};
  #loaded?: LoadedConfig;
  #fileFaults: string[] = [];
  readonly #processFaults = new Map<string, string>();
  #fileSecrets: Record<string, string> = {};
  /** The variables that were in use when the file was emptied, and that it has not named since. */
  #lostVariables: string[] = [];
  readonly #secretVariables = new Set<string>();
  readonly #toMask = new Set<string>();

  constructor(private readonly home: Home) {
    this.#read();
  }

  /** What is wrong with the config, the secrets, or the process that runs with them. */
  get faults(): string[] {
    return [...this.#fileFaults, ...this.#processFaults.values()];
  }

  /** Shows a fault of the process, in place of the last one on that topic. Returns whether it is news. */
  setProcessFault(topic: string, fault: string): boolean {
    const [before, masked] = [this.#processFaults.get(topic), this.mask(fault)];
    this.#processFaults.set(topic, masked);
    return masked !== before;
  }

  /** How long settled things are kept. */
  get keepMs(): number {
    return this.config.limits.keepDays * DAY;
  }

  /** The name of the console's chat in the config, if it has one. */
  get webSource(): string | undefined {
    return Object.keys(this.config.sources).find((name) => this.config.sources[name]?.type === "web");
  }

  /** The config's entry for the source of this name. */
  sourceEntry(name: string): Config["sources"][string] | undefined {
    return Object.hasOwn(this.config.sources, name) ? this.config.sources[name] : undefined;
  }

  watch(): void {
    this.#keep(this.home.configSchema, JSON.stringify(z.toJSONSchema(configSchema, { io: "input" }), null, 2));
    // Polled, since a watch on the folder would wake for each database write and miss edits behind a symlink.
    for (const path of [this.home.config, this.home.secrets])
      watchFile(path, { interval: WATCH_MS, persistent: false }, () => void this.reload());
  }

  close(): void {
    for (const path of [this.home.config, this.home.secrets]) unwatchFile(path);
  }

  async reload(): Promise<void> {
    this.#read();
    await this.onChange();
  }

  /** The real environment wins over the file. */
  peek(variable: string): string | undefined {
    return (process.env[variable] || this.#fileSecrets[variable])?.trim() || undefined;
  }

  secret(variable: string): string {
    const value = this.peek(variable);
    this.#secretVariables.add(variable);
    if (!value)
      throw new Refusal("unauthenticated", `${variable} is not set. Add ${variable}=... to ${this.home.secrets}`);
    this.#toMask.add(value);
    return value;
  }

  /** The variables that hold secrets of ours, and the secrets themselves, to keep from programs that the hub starts. */
  isSecret(variable: string, value: string): boolean {
    return this.#secretVariables.has(variable) || this.#toMask.has(value.trim());
  }

  /** Hides the hub's own secrets. For text that must otherwise stay exact. */
  readonly maskOurs = (text: string): string => maskKnown(text, this.#toMask);

  /** Also hides whatever looks like a credential. */
  readonly mask = (text: string): string => maskCredentials(this.maskOurs(text));

  #read(): void {
    this.#loaded = loadConfig(this.home, this.#loaded);
    const { config, text, fault } = this.#loaded;
    this.config = config;
    this.usable = text !== undefined;
    this.#fileFaults = fault ? [fault] : unknownRouteSources(config);
    if (text && !fault) this.#keep(this.home.lastGoodConfig, text);
    try {
      this.#readSecrets();
    } catch (error) {
      this.#fileFaults.push(messageOf(error));
    }
  }

  /** Lost secrets are kept in memory only, so that no second file holds them. */
  #readSecrets(): void {
    const [before, found] = [this.#fileSecrets, readSecrets(this.home)];
    const atRisk = Object.keys(found).length === 0 ? [...this.#secretVariables] : this.#lostVariables;
    this.#lostVariables = atRisk.filter((variable) => before[variable] && !(variable in found));
    this.#fileSecrets = found;
    for (const variable of this.#lostVariables) found[variable] = before[variable] ?? "";
    const [first] = this.#lostVariables;
    if (first)
      this.#fileFaults.push(
        `${this.home.secrets} was emptied or removed, and lacks ${this.#lostVariables.join(", ")}. ` +
          `The last values stay in use until the hub stops. Put them back, or withdraw one with a line such as: ${first}=`,
      );
  }

  #keep(path: string, text: string): void {
    // Writing would make a deleted home again.
    if (!existsSync(this.home.root)) return;
    try {
      if (readText(path) !== text) writeText(path, text);
    } catch (error) {
      this.#fileFaults.push(`${path} could not be written: ${messageOf(error)}`);
    }
  }
}
