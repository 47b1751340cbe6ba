import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import spawn from "cross-spawn";
import * as z from "zod";
import { expandPath, invalid, jsonOrText, readText, unavailable } from "../../base/index.ts";
import { checked, pairingAdvice, type Setup, type SetupRequest, variableFor } from "../setup.ts";
import { GUIDES, type Guide, NO_GUIDE } from "./guides.ts";
import { AdapterLog } from "./host.ts";
import { installCommand, loadFactory, withSetting } from "./load.ts";
import { platformOf } from "./platforms.ts";

interface Flags {
  package?: string;
  install?: boolean;
  factory?: string;
  setting?: string[];
  secretSetting?: string[];
  keyFile?: string;
}

type Request = SetupRequest<Flags>;

const RIGHTS = "It runs inside the hub, with the hub's rights: it can read your secrets, messages and files.";
const keyFileSchema = z.object({ client_email: z.string(), private_key: z.string() });

export const setUp: Setup<Flags> = async (request) => {
  const { name, flags, home } = request;
  const packageName = await choosePackage(request);
  const guide = GUIDES[packageName] ?? NO_GUIDE;
  if (!existsSync(join(home.root, "node_modules", packageName))) await install(request, packageName, guide);

  const options = await askForSettings(request, guide);
  const secrets = await askForSecrets(request, guide);
  if (packageName === "@chat-adapter/gchat") Object.assign(secrets, await readKeyFile(request));
  if (packageName === "@chat-adapter/whatsapp") secrets.verifyToken ??= randomBytes(16).toString("hex");

  const secretsEnv = Object.fromEntries(Object.keys(secrets).map((key) => [key, variableOf(name, key)]));
  const variables = Object.fromEntries(Object.entries(secrets).map(([key, value]) => [variableOf(name, key), value]));
  const entry = { type: "chat-sdk", package: packageName, factory: flags.factory, options, secretsEnv };
  const adapter = await checked(
    loadFactory(entry, home.root).then((factory) => factory((variable) => variables[variable] ?? "", new AdapterLog())),
    ...Object.values(secrets),
  );
  // Meta's form asks for it, and it only answers Meta's first call.
  const verifyToken = adapter.name === "whatsapp" ? secrets.verifyToken : undefined;
  return {
    entry,
    secrets: variables,
    facts: { path: `/hooks/${name}`, verifyToken },
    advice: (hubUrl) => [
      `The adapter is ${packageName}. ${RIGHTS}`,
      `The platform must reach ${hubUrl}/hooks/${name} at a public HTTPS address: see docs/webhooks.md for a tunnel.`,
      guide.lastStep,
      ...(verifyToken ? [`Verify token: ${verifyToken}`] : []),
      ...(platformOf(adapter).trustSenders ? [] : ['Nobody can approve from it until you set "trustSenders": true.']),
      ...pairingAdvice("the bot"),
    ],
    pairs: true,
  };
};

function variableOf(name: string, key: string): string {
  const words = key.replace(/([a-z])([A-Z])/g, "$1_$2").replace(/\W/g, "_");
  return variableFor(name, words.toUpperCase());
}

async function choosePackage({ name, flags, terminal }: Request): Promise<string> {
  const guided = (short: string): string | undefined =>
    Object.keys(GUIDES).find((each) => each === `@chat-adapter/${short.trim().toLowerCase()}`);
  const choices = "whatsapp, teams, gchat, or the name of an adapter's package";
  const given = flags.package ?? guided(name) ?? (await terminal.ask(`Which adapter (${choices})? `));
  const packageName = guided(given) ?? given.trim();
  // npm would also take a flag, a path or an address here.
  if (/^(?:@[a-z\d][\w.-]*\/)?[a-z\d][\w.-]*$/.test(packageName)) return packageName;
  throw invalid(`With --package, give ${choices}, with no version.`);
}

async function install({ flags, home, terminal }: Request, packageName: string, { version }: Guide): Promise<void> {
  const wanted = version ? `${packageName}@${version}` : packageName;
  const command = installCommand(wanted, home.root);
  const notice = `${packageName} is not installed. ${RIGHTS}`;
  if (!flags.install && !/^\s*y/i.test(await terminal.ask(`${notice}\nInstall it in ${home.root}? [y/N] `)))
    throw invalid(`${notice} To install it, add --install, or run: ${command}`);

  mkdirSync(home.root, { recursive: true, mode: 0o700 });
  const args = ["install", "--prefix", home.root, "--ignore-scripts", "--save-exact", wanted];
  // npm's output goes to stderr, which keeps stdout clean for --json.
  const { status } = spawn.sync("npm", args, { cwd: home.root, stdio: ["ignore", 2, 2] });
  if (status !== 0) throw unavailable(`The install failed, and nothing was saved. Try it with: ${command}`);
}

async function askForSettings({ flags, terminal }: Request, guide: Guide): Promise<Record<string, unknown>> {
  let settings: Record<string, unknown> = {};
  for (const pair of flags.setting ?? []) {
    const [, key, value] = /^([\w.]+)=(.*)$/s.exec(pair) ?? [];
    if (!key) throw invalid("Write each --setting as key=value, after the source's name.");
    // Digits stay text, since they are nearly always an id.
    settings = withSetting(settings, key, value === "true" || value === "false" ? value === "true" : value);
  }
  for (const [key, what] of Object.entries(guide.settings)) {
    settings[key] ||= (await terminal.ask(`Give ${what}: `)).trim();
    if (!settings[key]) throw invalid(`With --setting ${key}=VALUE, give ${what}.`);
  }
  return settings;
}

async function askForSecrets({ name, flags, terminal }: Request, guide: Guide): Promise<Record<string, string>> {
  const secrets: Record<string, string> = {};
  for (const key of new Set([...Object.keys(guide.secrets), ...(flags.secretSetting ?? [])])) {
    if (!/^[\w.]+$/.test(key)) throw invalid("With --secret-setting, give only the setting's name.");
    const howToGet = guide.secrets[key] ?? `The adapter's documentation says where to get its ${key}.`;
    secrets[key] = await terminal.findToken(undefined, variableOf(name, key), howToGet);
  }
  return secrets;
}

async function readKeyFile({ flags, terminal }: Request): Promise<Record<string, string>> {
  const what = "the JSON key file of a service account in the Chat app's Google Cloud project";
  const path = flags.keyFile ?? (await terminal.ask(`Give the path of ${what}: `)).trim();
  const key = keyFileSchema.safeParse(jsonOrText((path && readText(expandPath(path))) ?? "")).data;
  if (!key) throw invalid(`${path && `${path} holds no key. `}With --key-file, give ${what}.`);
  return { "credentials.client_email": key.client_email, "credentials.private_key": key.private_key };
}
