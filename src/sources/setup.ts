import { invalid, maskKnown, messageOf } from "../base/index.ts";

/** What `switchboard source add` and a platform's set-up say to each other. */

/** The command's flags: those that every type has, and those that the manifest names. */
export type SetupFlags<Own = unknown> = Own & {
  /** A secret or token that the service issued. */
  token?: string;
  apiRoot?: string;
};

/** The user's terminal. When nobody sits at one, each question gets an empty answer. */
export interface Terminal {
  isInteractive: boolean;
  print(...lines: string[]): void;
  ask(question: string): Promise<string>;
  askSecret(question: string): Promise<string>;
  /** From `given`, the environment, `.env` or the user, in that order. */
  findToken(given: string | undefined, variable: string, howToGet: string): Promise<string>;
}

export interface SetupRequest<Own = unknown> {
  type: string;
  name: string;
  flags: SetupFlags<Own>;
  /** Paths in the hub's home. */
  home: { root: string; config: string; secrets: string };
  terminal: Terminal;
  /** What is set up already. */
  current: {
    /** The source of this name, for a set-up that may be run again. */
    entry?: object;
    secrets: Record<string, string | undefined>;
    publicUrl?: string;
    /** The project that the command runs in. It refuses unless that can publish. */
    project(): { name: string; folder: string };
  };
}

/** What `source add` writes and says for one source. */
export interface Plan {
  entry: Record<string, unknown>;
  /** Variables for `.env`. */
  secrets?: Record<string, string>;
  /** These go first, unless one has a prompt for this source already. */
  routes?: object[];
  /** Runs once the hub has the source. */
  finish?(): Promise<void>;
  /** Shown once the source is saved. */
  advice(hubUrl: string): string[];
  /** For --json. */
  facts?: Record<string, string | undefined>;
  /** Once the source runs, ask the user for their pairing code. */
  pairs?: boolean;
}

/** A method, so that a set-up may name the flags that its own manifest declares. */
export type Setup<Own = unknown> = { run(request: SetupRequest<Own>): Promise<Plan> }["run"];

export function variableFor(name: string, suffix: string): string {
  return `${name.toUpperCase().replace(/\W/g, "_").replace(/^\d/, "_$&")}_${suffix}`;
}

/** Waits for a call that tests the user's input. Its failure is worded for them, with the tokens masked. */
export async function checked<Result>(check: Promise<Result>, ...tokens: string[]): Promise<Result> {
  try {
    return await check;
  } catch (error) {
    const failure = maskKnown(messageOf(error), tokens);
    throw invalid(`${failure} Nothing was saved, so run this command again.`);
  }
}

export function pairingAdvice(bot: string): string[] {
  return [`Send ${bot} a direct message. It answers with a code, for: switchboard pair CODE`];
}

/** Besides the source's own variable, this tries the platform's usual one, such as SLACK_BOT_TOKEN. */
export function findBotToken({ type, name, flags, terminal }: SetupRequest, howToGet: string): Promise<string> {
  const variable = variableFor(name, "BOT_TOKEN");
  const given = flags.token || process.env[variable] || process.env[variableFor(type, "BOT_TOKEN")];
  return terminal.findToken(given, variable, howToGet);
}

/** The plan for a bot whose token has been tested. */
export function botPlan(request: SetupRequest, token: string, bot: string | undefined, advice: string[]): Plan {
  const { type, name, flags } = request;
  const tokenEnv = variableFor(name, "BOT_TOKEN");
  const entry = { type, tokenEnv, apiRoot: flags.apiRoot };
  return { entry, secrets: { [tokenEnv]: token }, facts: { bot }, advice: () => advice, pairs: true };
}
